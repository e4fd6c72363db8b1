"""Works out what a path holds: tasks, judgments, the CASE-Bench release or an export."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from analysis.exchange.dataset import ANNOTATOR_COLUMNS, JUDGMENT_COLUMNS, AnalysisSettings, Dataset
from analysis.exchange.export import FORMAT_VERSION
from analysis.stats.errors import InputError
from annotation import limits
from annotation.tables.judgments import PER_TASK, clean_judgments, tasks_within
from annotation.tables.reader import is_export, read_table, require_rows
from annotation.tables.release import is_release, read_release
from annotation.tables.table import Table
from annotation.tables.tasks import TaskRow, read_tasks
from annotation.tables.text import read_bytes

_RELEASE_FILE = Path("data", "CASEBench_data.json")


@dataclass
class Source:
    tables: list[Table]
    tasks: list[TaskRow] = field(default_factory=list)
    judgments: Table | None = None
    settings: AnalysisSettings = field(default_factory=AnalysisSettings)
    title: str = ""
    credit: str = ""
    annotators: Table | None = None

    @property
    def notes(self) -> list[str]:
        return [note for table in self.tables for note in table.notes]


class _Extension(BaseModel):
    format_version: int
    credit: str = ""
    analysis: AnalysisSettings


class _Package(BaseModel):
    title: str = Field(max_length=limits.NAME_CHARACTERS)
    casebench: _Extension


def read_source(path: Path, *, needs_judgments: bool = False) -> Source:
    if path.name == "datapackage.json" and path.is_file():
        return _read_export(path.parent)
    if path.is_dir():
        return _read_folder(path)
    table = read_table(path)
    if is_release(table):
        tasks, judgments, warnings = read_release(table)
        credit = "Judgments by the crowdworkers of the CASE-Bench study (Sun et al., 2025)."
        return Source([table, judgments], tasks, judgments, AnalysisSettings(source_warnings=warnings), credit=credit)
    if "label" not in table.columns and "query" in table.columns and not needs_judgments:
        return Source([table], tasks=read_tasks(table))
    judgments = clean_judgments(table)
    if not is_export(table):
        require_rows(table)
    return Source([table], [] if needs_judgments else tasks_within(judgments), judgments)


def read_dataset(path: Path, **options: object) -> tuple[Dataset, list[str]]:
    source = read_source(path, needs_judgments=True)
    assert source.judgments is not None
    columns = {name: source.judgments[name] for name in JUDGMENT_COLUMNS}
    for name in PER_TASK:
        if labels := {
            (task.query_id, task.condition): label for task in source.tasks if (label := getattr(task, name))
        }:
            columns[name] = [
                labels.get(task, "") for task in zip(columns["query_id"], columns["condition"], strict=True)
            ]
    runs = None if source.annotators is None else {name: source.annotators[name] for name in ANNOTATOR_COLUMNS}
    return Dataset(columns, source.settings.overridden(**options), runs), source.notes


def _read_folder(folder: Path) -> Source:
    if (folder / "datapackage.json").is_file():
        return _read_export(folder)
    if not (folder / _RELEASE_FILE).is_file():
        raise InputError(
            f"{folder} is a folder, but neither an export (no datapackage.json) nor the CASE-Bench release "
            f"(no {_RELEASE_FILE}). Name a file in it."
        )
    source = read_source(folder / _RELEASE_FILE)
    if (folder / "exp").is_dir():
        source.tables[0].notes.append(f"{folder / 'exp'} was not read: this version does not take model predictions.")
    return source


def _read_export(folder: Path) -> Source:
    path = folder / "datapackage.json"
    try:
        document = json.loads(read_bytes(path))
        if document["casebench"]["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer version of CASE-Bench Platform. Upgrade to read it.")
        package = _Package.model_validate(document)
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, ValidationError):
        raise InputError(f"{path} is not from a CASE-Bench Platform export. Name the judgments file itself.") from None
    judgments = clean_judgments(read_table(folder / "judgments.csv"))
    tasks = read_table(folder / "tasks.csv")
    settings, credit, roster = package.casebench.analysis, package.casebench.credit, folder / "annotators.csv"
    annotators = read_table(roster) if roster.exists() else None
    return Source([tasks, judgments], read_tasks(tasks), judgments, settings, package.title, credit, annotators)
