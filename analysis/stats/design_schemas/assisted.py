from typing import Literal

from analysis.common.settings import REQUIRED, SettingGroup, setting
from analysis.common.vocabulary import Method
from analysis.stats.schemas import Interval, Result

# With fewer judged queries, a judge's weight cannot be learnt.
FEWEST_SAMPLED = 10


class AssistedRule(SettingGroup):
    queries: int = setting(
        REQUIRED,
        "Queries that people judge",
        f"At least {FEWEST_SAMPLED}, and fewer than the study has.",
        ge=FEWEST_SAMPLED,
    )
    judge: str = setting(
        "", "Judge (optional)", "The model's name. If empty, every judge gets its own estimates.", max_length=200
    )


class AssistedRecord(Result):
    """What the analysis must know of the collection. It travels in datapackage.json."""

    # No default, since nothing in the data can show it.
    random_sample: Literal[True]
    judge: str = ""
    sample: list[str] | None = None  # by default, the judged queries
    population: list[str] | None = None  # by default, those and the predicted ones


class AssistedEstimate(Result):
    se: float | None = None
    df: float | None = None
    ci: Interval | None = None
    weight: float  # PPI++'s lambda; at 0 the estimate is that of people alone
    judgments: int
    judgments_saved: int  # how many more people alone would need for this precision


class AssistedRate(AssistedEstimate):
    rate: float


class AssistedDifference(AssistedEstimate):
    a: str
    b: str
    difference: float
    p: float | None = None
    p_adjusted: float | None = None


class JudgeEstimates(Result):
    name: str
    method: Method
    answered: int
    abstained: int
    conditions: dict[str, AssistedRate]
    comparisons: list[AssistedDifference]

    @property
    def title(self) -> str:
        """The judge's name with its method."""
        return f"{self.name} ({self.method})"


class AssistedResult(Result):
    """Its part of the report. `estimates` has the named judge alone, or else every judge."""

    sampled_queries: int | None = None
    queries: int | None = None
    judge: str | None = None
    estimates: list[JudgeEstimates] | None = None
