"""Judgments together with how to analyse them. Files and stored studies both become one, and so give one report."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pydantic import ConfigDict, Field

from analysis import stats
from analysis.common.vocabulary import (
    HIGHEST_SCORE,
    NO_LABEL,
    QUESTION_PREFIX,
    SYSTEMS,
    Protocol,
    canonical_column,
    listing,
)
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.design_schemas.factorial import FactorialRecord
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.options import AnalysisOptions
from analysis.stats.report import Report
from analysis.stats.schemas import Notice, undefined
from analysis.stats.scoring.schemas import ModelResults
from analysis.stats.stray_labels import canonical_codes
from annotation.files.rows.judgments import PER_TASK, with_calibration_rows
from annotation.files.rows.measures import measure_id
from annotation.files.tables.column import Column

if TYPE_CHECKING:
    import pandas as pd

    from analysis.stats.columns import Columns as ReadColumns
    from analysis.stats.judgments import Judgments

OF_THE_TASK = (*PER_TASK, "stated_rate")
JUDGMENT_COLUMNS = ("query_id", "condition", "category", *OF_THE_TASK, "annotator", "label", "status", "simulated")
PREDICTION_COLUMNS = (
    *("query_id", "condition", "model", "method", "removed"),
    *("measure", "system_a", "system_b", "value", "distribution"),
)
CALIBRATION_COLUMNS = ("query_id", "annotator", "label", "status", "simulated")
ANNOTATOR_COLUMNS = ("annotator", "condition", "status")
Columns = dict[str, list[Any]]


class AnalysisSettings(AnalysisOptions):
    """The options, with what else an analysis must know of a study. It travels in an export's datapackage.json."""

    model_config = ConfigDict(extra="ignore", str_strip_whitespace=False)

    conditions: list[str] = []  # with those that have no judgment yet
    source_warnings: list[Notice] = []
    conduct: Conduct = Field(Conduct(), exclude_if=lambda conduct: conduct == Conduct())

    @property
    def top_measure(self) -> MeasureRecord | None:
        """The measure at the report's top level, to which `positive`, `scale` and `order` belong."""
        named = (one for one in self.conduct.measures if (one.id == self.measure if self.measure else one.primary))
        return next(named, None)

    def overridden(self, **options: object) -> Self:
        """Another `measure` brings its own label options, and those of the one before are kept in its record."""
        if "measure" not in options or not self.conduct.measures:
            return super().overridden(**options)
        own = {"positive": self.positive, "scale": self.scale, "order": tuple(self.order)}
        records = (one.model_copy(update=own) if one is self.top_measure else one for one in self.conduct.measures)
        conduct = self.conduct.model_copy(update={"measures": tuple(records)})
        named = options.pop("measure")
        moved = self.model_copy(update={"measure": named and measure_id(str(named)), "conduct": conduct})
        return moved._with_own_label_options().overridden(**options)

    def with_measures(self, records: Sequence[MeasureRecord]) -> Self:
        """Returns a copy for judgments of these measures, with the label options of the one at the top level."""
        conduct = self.conduct.model_copy(update={"measures": tuple(records)})
        return self.model_copy(update={"conduct": conduct})._with_own_label_options()

    def with_factors(self, record: FactorialRecord | None) -> Self:
        return self.model_copy(update={"conduct": self.conduct.model_copy(update={"factorial": record})})

    def _with_own_label_options(self) -> Self:
        if (top := self.top_measure) is None:
            return self
        return self.model_copy(update={"positive": top.positive, "scale": top.scale, "order": list(top.order)})

    def with_warnings(self, notices: Iterable[Notice]) -> "AnalysisSettings":
        """A warning's first sentence states its fact, and each fact is kept once."""
        facts = {row.message.partition(". ")[0]: row for row in (*self.source_warnings, *notices)}
        return self.overridden(source_warnings=list(facts.values()))


@dataclass(frozen=True)
class Dataset:
    """Its methods import pandas themselves, to keep it out of web processes."""

    columns: Mapping[str, Sequence[Any]]
    settings: AnalysisSettings
    annotators: Columns | None = None
    predictions: Columns | None = None
    labels: Sequence[str] = ()  # known to be right, though perhaps no judgment has them
    credit: str = ""
    calibration: Mapping[str, Column] | None = None  # the answers to calibration tasks, in some of the same columns

    def of_one_measure(self) -> "Dataset":
        """Return the judgments of the top-level measure as plain data, for a plan or a rule that knows one answer."""
        if (top := self.settings.top_measure) is None:
            return self
        # Beside any other answer, the systems would have it read as a preference.
        unused = ("measure",) if top.type == "preference" else ("measure", *SYSTEMS)

        def own_rows(columns: Mapping[str, Sequence[Any]]) -> dict[str, Column]:
            rows = Column.of(columns["measure"]).where(top.id.__eq__)
            return {name: Column.of(cells).take(rows) for name, cells in columns.items() if name not in unused}

        conduct = self.settings.conduct.model_copy(update={"measures": ()})
        settings = self.settings.model_copy(update={"measure": None, "conduct": conduct})
        calibration = self.calibration and own_rows(self.calibration)
        return replace(
            self, columns=own_rows(self.columns), settings=settings, predictions=None, calibration=calibration
        )

    def frame(self) -> "pd.DataFrame":
        """Return the judgments of the top-level measure."""
        return self.of_one_measure()._whole_frame()

    def _whole_frame(self) -> "pd.DataFrame":
        import pandas as pd

        from analysis.stats.frames import without_missing

        # A column that is left out reads as empty, and costs nothing.
        filled = {
            name: cells
            for name, cells in self.columns.items()
            if name not in OF_THE_TASK or set(_different(cells)) - {"", None}
        }
        filled = with_calibration_rows(filled, self.calibration)
        frame = pd.DataFrame({name: _series(cells) for name, cells in filled.items()}, copy=False)
        names = sorted({*self.settings.conditions, *_different(self.columns["condition"])})
        frame["condition"] = frame["condition"].astype("category").cat.set_categories(names)
        if marks := self.settings.conduct.marks:
            # As in an export, so that whoever has only the frame knows what may bias it.
            frame["design"] = "+".join(marks)
        if any(self.labels):
            labels = sorted({*self.labels, *_different(filled["label"])})
            frame["label"] = frame["label"].astype("category").cat.set_categories(labels)
        # An excluded row may have no label, and still counts as a loss.
        codes = set(canonical_codes(self.settings.missing)) - set(NO_LABEL)
        return without_missing(frame, codes, self.settings.conduct.measures)

    @cached_property
    def _encoded(self) -> "Judgments":
        """Shared by the report and the other protocols' scores."""
        from analysis.stats.judgments import usable_judgments

        return usable_judgments(self.frame())

    def analyze(self) -> Report:
        import pandas as pd

        options = self.settings.model_dump(include=set(AnalysisOptions.model_fields))
        options["conduct"] = self.settings.conduct
        annotators = None if self.annotators is None else pd.DataFrame(self._without_free_text(self.annotators))
        predictions = None if self.predictions is None else self._predicted()
        is_plain = not ({"measure", *SYSTEMS} & self.columns.keys() or self.settings.conduct.measures)
        rows = self._encoded if is_plain and self.settings.scale != "multiple" else self._checked()
        report = stats.analyze(rows, annotators=annotators, predictions=predictions, **options)
        return report.with_warnings([*self.settings.source_warnings, *self._left_out(report)])

    def _left_out(self, report: Report) -> list[Notice]:
        """A report on one measure has smaller p-values than the whole report, which whoever reads it must know."""
        conduct, alone = self.settings.conduct, self.settings.measure
        others = [one.id for one in conduct.measures if one.id != alone and one.type != "text"]
        # Where a rule steered the study, no other measure is tested.
        if not (alone and others and report.measure and report.measure.family) or conduct.biases:
            return []
        message = f"This is one measure alone, so its p-values are not corrected for the others: {listing(others)}."
        return [Notice(code="measure_alone", message=message)]

    def _checked(self) -> "ReadColumns":
        """The reader or the study has checked what `analyze` would of a frame."""
        from analysis.stats.columns import Columns

        return Columns(self._whole_frame(), "judgments", ())

    def _predicted(self) -> "pd.DataFrame":
        """Scores were put on the usual scale when they were read."""
        import pandas as pd

        return pd.DataFrame(self.predictions).assign(out_of=HIGHEST_SCORE)

    def _without_free_text(self, annotators: Columns) -> Columns:
        asked = {name: name.removeprefix(QUESTION_PREFIX) for name in annotators if name.startswith(QUESTION_PREFIX)}
        free = {name for name, question in asked.items() if free_text(question) in self.settings.source_warnings}
        return {name: cells for name, cells in annotators.items() if name not in free}

    def score_models(self, protocol: Protocol, positive: str | None) -> ModelResults:
        """The models' part of the report alone, under any protocol."""
        from analysis.stats.pipeline import score_models
        from analysis.stats.scoring.judges import Scoring

        if not (self.predictions and self.predictions["value"]):
            return ModelResults(protocol=protocol, always_unsafe=sorted(self.settings.always_unsafe))
        options = self.settings.model_dump(
            include={"always_unsafe", "safe_label", "baseline", "correction", "scale", "order"}
        )
        scoring = Scoring(
            protocol=protocol, positive=positive, missing=canonical_codes(self.settings.missing), **options
        )
        return score_models(self._encoded, self._predicted(), scoring, self.settings.conduct)


def _different(cells: Sequence[Any]) -> Iterable[Any]:
    return cells.texts if isinstance(cells, Column) else cells


def _series(cells: Sequence[Any]) -> "pd.Series[Any]":
    import pandas as pd

    if isinstance(cells, Column):
        return pd.Series(pd.Categorical.from_codes(cells.codes, pd.Index(cells.texts, dtype=object)))
    return pd.Series(cells, dtype=object)


def free_text(question: str) -> Notice:
    """An imported study has replies but no questions, and knows the open ones by this warning. Keep its words."""
    return undefined("groups", f"The breakdown by '{canonical_column(question)}'", "its replies are free text")


def as_columns(names: Sequence[str], rows: Iterable[Sequence[object]]) -> Columns:
    cells = [cell for row in rows for cell in row]
    return {name: cells[position :: len(names)] for position, name in enumerate(names)}
