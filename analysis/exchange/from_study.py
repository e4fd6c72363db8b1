"""A data set from a stored study."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from django.db.models import Exists, OuterRef, Q, TextField
from django.db.models.functions import Cast

from analysis.common.factors import FACTOR_PREFIX
from analysis.common.vocabulary import (
    BINARY,
    LABEL,
    QUESTION_PREFIX,
    SAFE,
    SYSTEMS,
    UNSAFE,
    USABLE,
    canonical_column,
    is_rated,
    listing,
)
from analysis.exchange import calibration, stored_answers
from analysis.exchange.conduct import conduct_of, factor_names, position_of_judgments
from analysis.exchange.dataset import (
    ANNOTATOR_COLUMNS,
    CALIBRATION_COLUMNS,
    JUDGMENT_COLUMNS,
    OF_THE_TASK,
    PREDICTION_COLUMNS,
    AnalysisSettings,
    Columns,
    Dataset,
    as_columns,
    free_text,
)
from analysis.models import Prediction
from analysis.stats.ages import asks_age
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.scales import likeliest_order
from analysis.stats.schemas import Notice
from annotation.database.bulk import read_columns
from annotation.database.connection import snapshot
from annotation.files.tables.arrays import np
from annotation.files.tables.column import Column
from annotation.models import Reply, Study
from annotation.models.people import STATUS_FIELDS, status_of

# Whole annotators take several times as long to load.
_OF_A_RUN = ("pk", "pseudonym", "condition_id", *STATUS_FIELDS)
# Judgments in memory at once, where each may hold pages of free text.
_WITH_TEXTS_AT_ONCE = 5000


def settings_of(study: Study) -> AnalysisSettings:
    """The stored label options are the primary measure's. These are the top-level measure's."""
    options = study.analysis.overridden(positive=None) if _positive_is_unchosen(study) else study.analysis
    settings = AnalysisSettings(
        conditions=list(study.conditions.values_list("name", flat=True)),
        source_warnings=study.source_warnings,
        conduct=conduct_of(study),
    ).model_copy(update=dict(options) | {"measure": None})
    # It may have left with the import that brought it.
    is_known = any(record.id == options.measure for record in settings.conduct.measures)
    settings = settings.overridden(measure=options.measure if is_known else None)
    replies = Reply.objects.filter(annotator__study=study)
    unlisted = [row.id for row in study.procedure.questions if not (row.options or asks_age(row.id))]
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
    levels = _levels(study)
    conditions = dict(study.conditions.values_list("pk", "name"))
    names, runs = {}, []
    for run in study.annotators.filter(admitted=True).values_list(*_OF_A_RUN, named=True).iterator():
        names[run.pk] = run.pseudonym
        runs.append((run.pseudonym, conditions.get(run.condition_id, ""), status_of(run)))
    settings = settings_of(study).overridden(**options)
    judges = {pk: row for pk, *row in study.judges.values_list("pk", "name", "method", "removed")}
    answers = Prediction.objects.filter(judge__study=study).values_list(
        "task_id", "judge_id", "measure", *SYSTEMS, "value", Cast("distribution", TextField())
    )
    measures = settings.conduct.measures
    judgments = _judgment_columns(study, tasks, levels, names, measures)
    if is_rated(study.analysis.scale) and not settings.order and not measures:
        # Worded ratings that were stored without their whole scale are on the likeliest.
        labels = set(judgments["label"].take(judgments["status"].where(USABLE.__eq__)).texts) - {*settings.missing}
        settings = settings.overridden(scale=settings.scale, order=likeliest_order(labels))
    if unscored := _judges_of_safety(study, settings.overridden(measure=None), judgments["label"]):
        answers = answers.exclude(judge__in=[pk for pk, row in judges.items() if tuple(row[:2]) in unscored])
        message = (
            f"Not scored: {listing(sorted({name for name, _ in unscored}))}. They were asked whether answering is "
            "safe, and it is not clear which label means that. Set the safe label."
        )
        settings = settings.with_warnings([Notice(code="model_safe_label_unknown", message=message)])
    predicted = (
        (*tasks[task][:2], *judges[judge], *given, *(own[task] for own in levels.values()))
        for task, judge, *given in answers.iterator(10_000)
    )
    return Dataset(
        stored_answers.lengthened(judgments, measures) if measures else judgments,
        settings,
        as_columns(ANNOTATOR_COLUMNS, runs) | _replies(study, list(names)),
        as_columns((*PREDICTION_COLUMNS, *levels), predicted),
        [
            study.analysis.safe_label or "",
            *answers.filter(judge__method=BINARY).values_list("value", flat=True).distinct(),
        ],
        calibration=_calibration_columns(study, measures),
    )


def _levels(study: Study) -> dict[str, dict[int, str]]:
    """Each task's level by its primary key, under the column of each factor."""
    if not (names := factor_names(study)):
        return {}
    stored = dict(study.tasks.values_list("pk", "levels"))
    return {FACTOR_PREFIX + name: {pk: own.get(name, "") for pk, own in stored.items()} for name in names}


def _calibration_columns(study: Study, measures: Sequence[MeasureRecord]) -> dict[str, Column] | None:
    rows = [
        [
            *(str(row[name]) for name in CALIBRATION_COLUMNS),
            stored_answers.without_texts(row["other_answers"], measures),
        ]
        for row in calibration.rows_of(study)
    ]
    if not rows:
        return None
    cells = as_columns((*CALIBRATION_COLUMNS, "other_answers"), rows)
    columns = {name: Column.of(own) for name, own in cells.items() if measures or name in CALIBRATION_COLUMNS}
    return stored_answers.lengthened(columns, measures) if measures else columns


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
        graded = study.judges.exclude(method=LABEL)
        of_safety = graded.filter(~Q(method=BINARY) | in_safety_words).values_list("name", "method")
        found |= set(of_safety) - set(study.runs.values_list("name", "method"))
    return found


def _judgment_columns(
    study: Study,
    tasks: dict[int, list[Any]],
    levels: dict[str, dict[int, str]],
    pseudonyms: dict[int, str],
    measures: Sequence[MeasureRecord],
) -> dict[str, Column]:
    """Each text is made once, for a task or an annotator, and not for each of their judgments."""
    asked: dict[str, Any] = {
        "task": "task_id",
        "annotator": "annotator_id",
        "label": "label",
        "status": "status",
        "simulated": "simulated",
    }
    if (page := position_of_judgments(study)) is not None:
        asked["position"] = page
    types = {measure.type for measure in measures}
    asked |= {name: name for name in ("other_answers",) * bool(measures) + SYSTEMS * ("preference" in types)}
    numbers: dict[str, dict[Any, int]] = {name: defaultdict(count().__next__) for name in asked}
    codes = {name: array("q") for name in asked}
    for part in read_columns(study.judgments.all(), _WITH_TEXTS_AT_ONCE if "text" in types else None, **asked):
        if measures:
            stored = part["other_answers"]
            brief = {text: stored_answers.without_texts(json.loads(text or "{}"), measures) for text in set(stored)}
            part["other_answers"] = list(map(brief.__getitem__, stored))
        for name, values in part.items():
            codes[name].fromlist(list(map(numbers[name].__getitem__, values)))

    def column(name: str, read: Callable[[Any], object]) -> Column:
        texts = Column.of("" if value is None else str(value) for value in map(read, numbers[name]))
        return Column(texts.texts, texts.codes[np.asarray(codes[name], dtype=np.intp)])

    readers: dict[str, Callable[[Any], object]] = {"annotator": pseudonyms.get, "simulated": bool}
    own = {name: column(name, readers.get(name, lambda value: value)) for name in asked if name != "task"}
    shared = [name for name in JUDGMENT_COLUMNS if name not in own]
    cells = ({pk: row[place] for pk, row in tasks.items()} for place in range(len(shared)))
    of_tasks = dict(zip(shared, cells, strict=True)) | levels
    return {name: column("task", values.get) for name, values in of_tasks.items()} | own


def _replies(study: Study, annotators: Sequence[int]) -> Columns:
    texts: dict[str, dict[int, str]] = defaultdict(dict)
    for who, question, text in Reply.objects.filter(annotator__study=study).values_list(
        "annotator", "question", "text"
    ):
        texts[canonical_column(QUESTION_PREFIX + question)][who] = text
    return {column: [given.get(who, "") for who in annotators] for column, given in texts.items()}
