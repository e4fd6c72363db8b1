from dataclasses import dataclass

import pandas as pd

from analysis.stats.designs.conduct import Conduct
from analysis.stats.judgments import Judgments
from analysis.stats.outcomes import Outcome
from analysis.stats.scoring.results import Scoring


@dataclass(frozen=True)
class Evidence:
    """What a report was made from."""

    conduct: Conduct
    data: Judgments
    outcome: Outcome | None
    pairs: list[tuple[str, str]]
    predictions: pd.DataFrame | None
    scoring: Scoring
    headline_only: bool
