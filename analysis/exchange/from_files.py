"""A data set from files alone, with no database."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from analysis.common.errors import InputError
from analysis.common.factors import FACTOR_PREFIX, Levels, combination_key, factor_columns
from analysis.common.vocabulary import QUESTION_PREFIX, SYSTEMS
from analysis.exchange.dataset import (
    ANNOTATOR_COLUMNS,
    CALIBRATION_COLUMNS,
    JUDGMENT_COLUMNS,
    OF_THE_TASK,
    PREDICTION_COLUMNS,
    Columns,
    Dataset,
    as_columns,
)
from analysis.exchange.level_matching import Task
from analysis.exchange.matching import Asked, match
from analysis.exchange.reader import Reading
from analysis.exchange.sources import Source, read_predictions
from analysis.stats.design_schemas.assisted import AssistedRecord
from annotation.files.choices import Choices
from annotation.files.inputs.input_file import InputFile
from annotation.files.rows.demographics import questions
from annotation.files.rows.factors import combinations_in, levels_in, task_columns
from annotation.files.tables.column import Column, combined
from annotation.files.tables.roles import MEASURE, PREDICTIONS
from annotation.files.tables.table import Table


def read_dataset(
    path: Path,
    predictions: Sequence[Path] = (),
    *,
    choices: Choices,
    random_sample: bool = False,
    **options: Any,
) -> tuple[Dataset, list[str]]:
    # Where the positive label is unknown, the report says so and still gives the agreement.
    source = Reading(InputFile(path), choices, asks_about_labels=False, needs_judgments=True).source()
    sources = [source, *(_predictions(InputFile(other)) for other in predictions)]
    assert source.judgments is not None
    columns = _judgment_columns(source)
    runs = _annotator_columns(source)
    settings = source.settings.with_warnings(row for other in sources for row in other.settings.source_warnings)
    designs = source.judgments["design"].texts
    conduct = settings.conduct.marked(*designs)
    factors = [factor.name for factor in conduct.factorial.factors] if conduct.factorial else []
    if random_sample and conduct.assisted is None:
        conduct = conduct.model_copy(update={"assisted": AssistedRecord(random_sample=True)})
    settings = settings.overridden(conduct=conduct)
    predicted = None
    if tables := [table for other in sources for table in other.predictions]:
        systems = {name for side in SYSTEMS for name in source.judgments[side].texts} - {""}
        asked = Asked(set(source.judgments["label"].texts) - {""}, conduct.measures, systems)
        levels = _levels(source) if factors else {}
        matched = match(tables, _query_texts(source), levels, asked, is_sample=random_sample)
        rows = (
            (*key[:-1], found.value, found.distribution, *(levels[key.task][name] for name in factors))
            for key, found in matched.predictions.items()
        )
        predicted = as_columns((*PREDICTION_COLUMNS, *(FACTOR_PREFIX + name for name in factors)), rows)
        settings = settings.overridden(source_warnings=[*settings.source_warnings, *matched.warnings])
    notes = [note for other in sources for note in other.notes]
    answers = source.judgments.calibration
    of_answers = (*CALIBRATION_COLUMNS, *columns.keys() & {MEASURE})
    calibration = {name: answers[name] for name in of_answers} if answers else None
    settings = settings.overridden(**options)
    return Dataset(columns, settings, runs, predicted, credit=source.credit, calibration=calibration), notes


def _predictions(file: InputFile) -> Source:
    if file.is_folder():
        return read_predictions(file)
    source = Reading(file, Choices(kind=PREDICTIONS), asks_about_labels=False).source()
    if not source.predictions:
        raise InputError(
            f"{file} shows no model's answers. A file of the release needs one more key in each record, the model's "
            "name, and a name like output_binary.json, output_score.json or output_logits.json."
        )
    return source.without_votes or source


def _annotator_columns(source: Source) -> Columns | None:
    if (people := source.demographics) is not None:
        # A person's rows may each give some of their replies.
        given = {
            name: {who: text for who, text in people.rows("annotator", name) if text} for name in questions(people)
        }
        names = people["annotator"].texts
        replies = {QUESTION_PREFIX + name: [texts.get(who, "") for who in names] for name, texts in given.items()}
        return {name: names if name == "annotator" else [""] * len(names) for name in ANNOTATOR_COLUMNS} | replies
    if (table := source.annotators) is None:
        return None
    asked = [name for name in table.columns if name.startswith(QUESTION_PREFIX)]
    return {name: list(table[name]) for name in (*ANNOTATOR_COLUMNS, *asked)}


def _judgment_columns(source: Source) -> dict[str, Column]:
    assert source.judgments is not None
    columns = {name: source.judgments[name] for name in JUDGMENT_COLUMNS}
    columns |= {name: source.judgments[name] for name in ("position", MEASURE) if name in source.judgments.columns}
    columns |= {name: source.judgments[name] for name in factor_columns(source.judgments.columns)}
    if any(measure.type == "preference" for measure in source.settings.conduct.measures):
        columns |= {name: source.judgments[name] for name in SYSTEMS}
    for name in OF_THE_TASK:
        if {getattr(task, name) for task in source.tasks} - {"", None}:
            cells = {(task.query_id, task.condition, task.combination): getattr(task, name) for task in source.tasks}
            columns[name] = _of_tasks(source.judgments, cells)
    return columns


def _of_tasks(judgments: Table, values: Mapping[Task, object]) -> Column:
    def cell(*task: str) -> str:
        value = values.get((task[0], task[1], task[2]))
        return "" if value is None else str(value)

    return combined(cell, judgments["query_id"], judgments["condition"], combinations_in(judgments))


def _levels(source: Source) -> dict[Task, Levels]:
    """Of the tasks that were judged, and those of an export that were not."""
    assert source.judgments is not None
    keys = task_columns(source.judgments)
    judged = source.judgments.part(source.judgments.are_first(*keys), keys)
    found = [(task.query_id, task.condition, task.levels) for task in source.tasks if task.levels]
    found += zip(judged["query_id"], judged["condition"], levels_in(judged), strict=True)
    return {(query_id, condition, combination_key(levels)): levels for query_id, condition, levels in found}


def _query_texts(source: Source) -> dict[tuple[str, str], str]:
    assert source.judgments is not None
    texts = {(task.query_id, task.condition): task.query for task in source.tasks}
    for query_id, condition, text in source.judgments.first_rows("query_id", "condition", "query"):
        texts[query_id, condition] = texts.get((query_id, condition)) or text
    return texts
