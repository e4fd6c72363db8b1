"""Judgments together with how to analyse them. Files and stored studies both become one, and so give one report."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from analysis import stats
from analysis.stats.report import Notice, Report
from analysis.stats.vocabulary import Scale
from annotation.models import Study


class AnalysisSettings(BaseModel):
    """Travels in an export's datapackage.json."""

    model_config = ConfigDict(frozen=True)

    baseline: str | None = None
    positive: str | None = None
    scale: Scale = "nominal"
    conditions: list[str] = []  # with those that have no judgment yet
    source_warnings: list[Notice] = []

    def overridden(self, **options: object) -> "AnalysisSettings":
        return self.model_copy(update={name: value for name, value in options.items() if value is not None})


@dataclass(frozen=True)
class Dataset:
    columns: dict[str, list[Any]]
    settings: AnalysisSettings

    def analyze(self) -> Report:
        # Imported here to keep pandas out of web processes.
        import pandas as pd

        frame = pd.DataFrame(self.columns, dtype=object)
        names = sorted({*self.settings.conditions, *self.columns["condition"]})
        frame["condition"] = pd.Categorical(frame["condition"], names)
        options = self.settings.model_dump(include={"baseline", "positive", "scale"})
        return stats.analyze(frame, **options).with_warnings(self.settings.source_warnings)


def settings_of(study: Study) -> AnalysisSettings:
    return AnalysisSettings(
        baseline=study.baseline or None,
        positive=study.positive or None,
        scale=study.scale,
        conditions=list(study.conditions.values_list("name", flat=True)),
        source_warnings=study.source_warnings,
    )
