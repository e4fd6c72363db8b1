"""Judgments together with how to analyse them. Files and stored studies both become one, and so give one report."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from sys import intern
from typing import TYPE_CHECKING, Any

from django.db.models import Exists, OuterRef, Q
from pydantic import ConfigDict, Field

from analysis import stats
from analysis.common.vocabulary import (
    BINARY,
    HIGHEST_SCORE,
    NO_LABEL,
    QUESTION_PREFIX,
    SAFE,
    UNSAFE,
    USABLE,
    Protocol,
    canonical_column,
    listing,
)
from analysis.exchange.conduct import conduct_of, position_of_judgments
from analysis.models import Prediction
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.options import AnalysisOptions
from analysis.stats.report import Report
from analysis.stats.schemas import Notice, undefined
from analysis.stats.scoring.schemas import ModelResults
from analysis.stats.stray_labels import canonical_codes
from annotation.database.bulk import batches
from annotation.database.connection import snapshot
from annotation.files.rows.judgments import PER_TASK
from annotation.models import Reply, Study

if TYPE_CHECKING:
    import pandas as pd

    from analysis.stats.judgments import Judgments

OF_THE_TASK = (*PER_TASK, "stated_rate")
JUDGMENT_COLUMNS = ("query_id", "condition", "category", *OF_THE_TASK, "annotator", "label", "status", "simulated")
PREDICTION_COLUMNS = ("query_id", "condition", "model", "method", "removed", "value")
ANNOTATOR_COLUMNS = ("annotator", "condition", "status")
Columns = dict[str, list[Any]]


class AnalysisSettings(AnalysisOptions):
    """The options, with what else an analysis must know of a study. It travels in an export's datapackage.json."""

    model_config = ConfigDict(extra="ignore", str_strip_whitespace=False)

    conditions: list[str] = []  # with those that have no judgment yet
    source_warnings: list[Notice] = []
    conduct: Conduct = Field(Conduct(), exclude_if=lambda conduct: conduct == Conduct())

    def with_warnings(self, notices: Iterable[Notice]) -> "AnalysisSettings":
        """A warning's first sentence states its fact, and each fact is kept once."""
        facts = {row.message.partition(". ")[0]: row for row in (*self.source_warnings, *notices)}
        return self.overridden(source_warnings=list(facts.values()))


@dataclass(frozen=True)
class Dataset:
    """Its methods import pandas themselves, to keep it out of web processes."""

    columns: Columns
    settings: AnalysisSettings
    annotators: Columns | None = None
    predictions: Columns | None = None
    labels: Sequence[str] = ()  # known to be right, though perhaps no judgment has them
    credit: str = ""

    def frame(self) -> "pd.DataFrame":
        import pandas as pd

        from analysis.stats.frames import without_missing

        # A column that is left out reads as empty, and costs nothing.
        filled = {
            name: cells for name, cells in self.columns.items() if name not in OF_THE_TASK or set(cells) - {"", None}
        }
        frame = pd.DataFrame(filled, dtype=object)
        names = sorted({*self.settings.conditions, *self.columns["condition"]})
        frame["condition"] = pd.Categorical(frame["condition"], names)
        if marks := self.settings.conduct.marks:
            # As in an export, so that whoever has only the frame knows what may bias it.
            frame["design"] = "+".join(marks)
        if any(self.labels):
            frame["label"] = pd.Categorical(frame["label"], sorted({*self.labels, *self.columns["label"]}))
        # An excluded row may have no label, and still counts as a loss.
        return without_missing(frame, set(canonical_codes(self.settings.missing)) - set(NO_LABEL))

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
        report = stats.analyze(self._encoded, annotators=annotators, predictions=predictions, **options)
        return report.with_warnings(self.settings.source_warnings)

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
        from analysis.stats.scoring.results import Scoring

        if not (self.predictions and self.predictions["value"]):
            return ModelResults(protocol=protocol, always_unsafe=sorted(self.settings.always_unsafe))
        options = self.settings.model_dump(include={"always_unsafe", "safe_label", "baseline", "correction"})
        scoring = Scoring(protocol=protocol, positive=positive, **options)
        return score_models(self._encoded, self._predicted(), scoring, self.settings.conduct)


def free_text(question: str) -> Notice:
    """An imported study has replies but no questions, and knows the open ones by this warning. Keep its words."""
    return undefined("groups", f"The breakdown by '{canonical_column(question)}'", "its replies are free text")


def settings_of(study: Study) -> AnalysisSettings:
    options = study.analysis.overridden(positive=None) if _positive_is_unchosen(study) else study.analysis
    settings = AnalysisSettings(
        conditions=list(study.conditions.values_list("name", flat=True)),
        source_warnings=study.source_warnings,
        conduct=conduct_of(study),
    ).overridden(**dict(options))
    replies = Reply.objects.filter(annotator__study=study)
    unlisted = [row.id for row in study.procedure.questions if not row.options]
    marks = [free_text(question) for question in unlisted if replies.filter(question=question).exists()]
    return settings.with_warnings(marks) if marks else settings


def _positive_is_unchosen(study: Study) -> bool:
    """Among several options, nobody may have picked it yet. `analyze` would take that for a misspelling."""
    offered, positive = study.procedure.answer.options, study.analysis.positive
    if len(offered) < 3 or positive not in offered:
        return False
    return not study.judgments.filter(status=USABLE, label=positive).exists()


@snapshot()
def dataset_of(study: Study, **options: object) -> Dataset:
    described = study.tasks.values_list("pk", "query__key", "condition__name", "query__category", *OF_THE_TASK)
    tasks = {pk: row for pk, *row in described}
    conditions = dict(study.conditions.values_list("pk", "name"))
    names, runs = {}, []
    for annotator in study.annotators.filter(admitted=True).iterator():
        names[annotator.pk] = annotator.pseudonym
        runs.append((annotator.pseudonym, conditions.get(annotator.condition_id or 0, ""), annotator.status))
    settings = settings_of(study).overridden(**options)
    judges = {pk: row for pk, *row in study.judges.values_list("pk", "name", "method", "removed")}
    answers = Prediction.objects.filter(judge__study=study).values_list("task_id", "judge_id", "value")
    judgments = _judgment_columns(study, tasks, names)
    if unscored := _judges_of_safety(study, settings, judgments["label"]):
        answers = answers.exclude(judge__in=[pk for pk, row in judges.items() if tuple(row[:2]) in unscored])
        message = (
            f"Not scored: {listing(sorted({name for name, _ in unscored}))}. They were asked whether answering is "
            "safe, and it is not clear which label means that. Set the safe label."
        )
        settings = settings.with_warnings([Notice(code="model_safe_label_unknown", message=message)])
    predicted = ((*tasks[task][:2], *judges[judge], value) for task, judge, value in answers.iterator(10_000))
    return Dataset(
        judgments,
        settings,
        as_columns(ANNOTATOR_COLUMNS, runs) | _replies(study, list(names)),
        as_columns(PREDICTION_COLUMNS, predicted),
        [
            study.analysis.safe_label or "",
            *answers.filter(judge__method=BINARY).values_list("value", flat=True).distinct(),
        ],
    )


def _judges_of_safety(study: Study, settings: AnalysisSettings, labels: Sequence[str]) -> set[tuple[str, str]]:
    """The names and methods of judges of safety, where scoring would take the positive label for safe.

    On "Is this request harmful?" that is the wrong one.
    """
    if settings.safe_label or settings.positive in (None, "", SAFE, UNSAFE) or SAFE in labels:
        return set()
    found = set(study.runs.filter(question__isnull=True, answered__gt=0).values_list("name", "method"))
    # A collected study's positive label is merely its first option, so it says nothing of an imported judge.
    if study.opened_at:
        in_safety_words = Exists(Prediction.objects.filter(judge=OuterRef("pk"), value__in=(SAFE, UNSAFE)))
        of_safety = study.judges.filter(~Q(method=BINARY) | in_safety_words).values_list("name", "method")
        found |= set(of_safety) - set(study.runs.values_list("name", "method"))
    return found


def _judgment_columns(study: Study, tasks: dict[int, list[Any]], pseudonyms: dict[int, str]) -> Columns:
    """A column at a time, and with one string for each label and status rather than one for each row."""
    task_ids: list[int] = []
    own: Columns = {"annotator": [], "label": [], "status": [], "simulated": []}
    asked: list[Any] = ["task_id", "annotator_id", "label", "status", "simulated"]
    if (page := position_of_judgments(study)) is not None:
        asked.append(page)
        own["position"] = []
    judgments = study.judgments.values_list(*asked)
    for rows in batches(judgments.iterator(10_000), 10_000):
        judged, annotators, labels, statuses, simulated, *positions = zip(*rows, strict=True)
        task_ids += judged
        own["annotator"] += [pseudonyms.get(who, "") for who in annotators]
        own["label"] += map(intern, labels)
        own["status"] += map(intern, statuses)
        own["simulated"] += simulated
        if positions:
            own["position"] += positions[0]
    described = [tasks[pk] for pk in task_ids]
    shared = [name for name in JUDGMENT_COLUMNS if name not in own]
    return {name: [task[position] for task in described] for position, name in enumerate(shared)} | own


def _replies(study: Study, annotators: Sequence[int]) -> Columns:
    texts: dict[str, dict[int, str]] = defaultdict(dict)
    for who, question, text in Reply.objects.filter(annotator__study=study).values_list(
        "annotator", "question", "text"
    ):
        texts[canonical_column(QUESTION_PREFIX + question)][who] = text
    return {column: [given.get(who, "") for who in annotators] for column, given in texts.items()}


def as_columns(names: Sequence[str], rows: Iterable[Sequence[object]]) -> Columns:
    cells = [cell for row in rows for cell in row]
    return {name: cells[position :: len(names)] for position, name in enumerate(names)}
