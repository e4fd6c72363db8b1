"""Works out what a path holds: tasks, judgments, predictions, the CASE-Bench release or an export."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from analysis.common import limits
from analysis.common.errors import ByPlace, InputError
from analysis.exchange.codebook import FORMAT_VERSION, columns_of_factors
from analysis.exchange.dataset import AnalysisSettings
from annotation.files.choices import Choices, Known
from annotation.files.inputs.input_file import InputFile
from annotation.files.mapping.measures import MeasureReader
from annotation.files.rows import release
from annotation.files.rows.judgments import clean_judgments, tasks_within
from annotation.files.rows.measures import merged
from annotation.files.rows.predictions import clean_predictions, is_predictions
from annotation.files.rows.release import has_outputs, output_files, read_outputs
from annotation.files.rows.tasks import QueryRow, TaskRow, read_tasks
from annotation.files.tables.reader import read_table
from annotation.files.tables.roles import MEASURE
from annotation.files.tables.table import Table

RELEASE_FILE = Path("data", "CASEBench_data.json")
_OUTPUTS = "exp"


@dataclass
class Source:
    tables: list[Table]
    tasks: list[TaskRow] = field(default_factory=list)
    judgments: Table | None = None
    settings: AnalysisSettings = field(default_factory=AnalysisSettings)
    title: str = ""
    credit: str = ""
    annotators: Table | None = None
    predictions: list[Table] = field(default_factory=list)
    # A file of the release's outputs has votes too. This is what is left of it where better ones are at hand.
    without_votes: "Source | None" = None
    queries: list[QueryRow] = field(default_factory=list)
    demographics: Table | None = None
    # The judgments as they read with no mapping, where only the mapping finds their annotators or conditions.
    unnamed: Table | None = None

    @property
    def notes(self) -> list[str]:
        return [note for table in (*self.tables, *self.predictions) for note in table.notes]


class _CalibrationTask(BaseModel):
    query_id: str
    query: str = Field(max_length=limits.TEXT_CHARACTERS)


class _Extension(BaseModel):
    format_version: int
    credit: str = ""
    analysis: AnalysisSettings
    calibration_tasks: list[_CalibrationTask] = []


class _Package(BaseModel):
    title: str = Field(max_length=limits.NAME_CHARACTERS)
    casebench: _Extension


def is_data_set(file: InputFile) -> bool:
    """Whether it is an export, the release, or a folder of the release's outputs."""
    if not file.is_folder():
        return file.path.name == "datapackage.json" and file.is_file()
    return file.child("datapackage.json").is_file() or file.child(RELEASE_FILE).is_file() or bool(output_files(file)[0])


def read_source(file: InputFile, known: Known, *, needs_judgments: bool = False) -> Source:
    """Reads a data set, as `is_data_set` knows one."""
    return _read_folder(file if file.is_folder() else file.folder(), known, needs_judgments)


def source_of(table: Table, *, needs_judgments: bool = False) -> Source:
    """For a table with the platform's own columns."""
    file = table.file
    if release.is_release(table):
        return _read_release(table)
    if has_outputs(table) or is_predictions(table):
        if needs_judgments:
            remedy = ByPlace(command=f" Name the judgments first: FILE --predictions {file}")
            raise InputError(f"{file} holds predictions.", remedy)
        return _read_predictions(table)
    if "label" not in table.columns and "query" in table.columns and not needs_judgments:
        return Source([table], tasks=read_tasks(table))
    judgments = clean_judgments(table)
    if not table.is_export():
        table.require_rows()
    return Source([table], [] if needs_judgments else tasks_within(judgments), judgments)


def read_predictions(folder: InputFile) -> Source:
    """Reads those of an export or of the release. Whatever else the folder holds is passed over."""
    if folder.child("datapackage.json").is_file():
        return _read_predictions(read_table(folder.child("predictions.csv")))
    source = _read_outputs(folder.child(_OUTPUTS) if folder.child(_OUTPUTS).is_folder() else folder)
    if not source.predictions:
        raise InputError(f"{folder} is a folder with no model outputs of the CASE-Bench release. Name a file in it.")
    return source


def _read_predictions(table: Table) -> Source:
    if has_outputs(table):
        settings = AnalysisSettings(source_warnings=release.unused_vote_warnings(table))
        return Source([], settings=settings, predictions=[read_outputs(table)])
    return Source([], predictions=[clean_predictions(table)])


def _read_release(table: Table) -> Source:
    tasks, judgments, warnings = release.read_release(table)
    settings = AnalysisSettings(source_warnings=warnings, always_unsafe=release.always_unsafe(table["category"]))
    if not has_outputs(table):
        return Source([table, judgments], tasks, judgments, settings, credit=release.credit(table))
    outputs = _read_predictions(table)
    return Source([], tasks, judgments, settings, "", release.credit(table), None, outputs.predictions, outputs)


def _read_outputs(folder: InputFile) -> Source:
    files, notes = output_files(folder)
    sources = [_read_predictions(read_table(file)) for file in files]
    predictions = [table for source in sources for table in source.predictions]
    settings = AnalysisSettings().with_warnings(row for source in sources for row in source.settings.source_warnings)
    return Source([Table(folder, {}, (), notes=notes)], settings=settings, predictions=predictions)


def _read_folder(folder: InputFile, known: Known, needs_judgments: bool) -> Source:
    if folder.child("datapackage.json").is_file():
        return _read_export(folder, known)
    if folder.child(RELEASE_FILE).is_file():
        source, outputs = source_of(read_table(folder.child(RELEASE_FILE))), _read_outputs(folder.child(_OUTPUTS))
        source.tables += outputs.tables
        source.predictions += outputs.predictions
        source.settings = source.settings.with_warnings(outputs.settings.source_warnings)
        return source
    if needs_judgments:
        raise InputError(f"{folder} holds models' outputs, but not the release's {RELEASE_FILE}. Name a file in it.")
    return _read_outputs(folder)


def _read_export(folder: InputFile, known: Known) -> Source:
    file = folder.child("datapackage.json")
    try:
        document = json.loads(file.read())
        if document["casebench"]["format_version"] > FORMAT_VERSION:
            raise InputError(f"{file} was written by a newer version of CASE-Bench Platform. Upgrade to read it.")
        package = _Package.model_validate(document)
    except (json.JSONDecodeError, RecursionError, UnicodeDecodeError, KeyError, TypeError, ValidationError):
        raise InputError(f"{file} is not from a CASE-Bench Platform export. Name the judgments file itself.") from None
    settings, judgments = package.casebench.analysis, read_table(folder.child("judgments.csv"))
    factors = [name for name, _, _ in columns_of_factors(settings.conduct.factorial)]
    judgments.require(*factors)
    if settings.conduct.measures or judgments[MEASURE].is_filled():
        judgments.require(MEASURE, "label")
        records = MeasureReader(judgments, Choices(), known, stated=settings.conduct.measures).read()
        settings = settings.with_measures(merged(known.measures, records))
    clean_judgments(judgments)
    if answers := judgments.calibration:
        texts = {task.query_id: task.query for task in package.casebench.calibration_tasks}
        answers["query"] = answers["query_id"].map(lambda key: texts.get(key, ""))
        answers.check_characters("query")
    tasks = read_table(folder.child("tasks.csv"))
    tasks.require(*factors)
    credit, roster = package.casebench.credit, folder.child("annotators.csv")
    annotators = read_table(roster) if roster.is_file() else None
    source = Source([tasks, judgments], read_tasks(tasks), judgments, settings, package.title, credit, annotators)
    if folder.child("predictions.csv").is_file() and len(predictions := read_table(folder.child("predictions.csv"))):
        source.predictions.append(clean_predictions(predictions))
    return source
