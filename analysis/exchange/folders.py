"""Finds what a zip or a folder holds: an export, the CASE-Bench release, or one or more tables."""

import re
from pathlib import PurePath

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.exchange.sources import RELEASE_FILE
from annotation.files.choices import Choices
from annotation.files.inputs import size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.problems import QuestionError
from annotation.files.tables.reader import read_table
from annotation.files.tables.stack import ALL, file_names, stacked
from annotation.files.tables.table import Table

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet", ".gz")
_NO_TABLE = re.compile(r"(readme|licen[cs]e|~\$|\.).*", re.IGNORECASE)


def data_set_in(folder: InputFile) -> InputFile | None:
    """Returns the folder of the export or the release that an unpacked zip holds, at any depth."""
    for file in sorted(folder.files(), key=lambda file: len(file.path.parts)):
        if file.path.name == "datapackage.json":
            return file.folder()
        if file.path.parts[-2:] == RELEASE_FILE.parts:
            return file.folder().folder()
    return None


def tables_in(folder: InputFile) -> dict[str, InputFile]:
    """Returns the files that may be tables, by their paths. On the disk, it looks one folder deep."""
    files = folder.files() or [file for pattern in ("*", "*/*") for file in folder.matching(pattern) if file.is_file()]
    paths = {file.path.relative_to(folder.path): file for file in files if file.path.suffix.lower() in _TABLES}
    found = {str(path): file for path, file in sorted(paths.items()) if not any(map(_NO_TABLE.fullmatch, path.parts))}
    if not found:
        raise InputError(f"{folder} holds no table. Give a CSV, xlsx, JSON or Parquet file, or an export's folder.")
    if len(found) > limits.PACKED_FILES:
        raise InputError(f"{folder} holds {len(found):,} files, over the limit of {limits.PACKED_FILES:,}. Split it.")
    return found


def read_together(folder: InputFile, files: dict[str, InputFile], choices: Choices) -> Table:
    """Returns the table that was chosen, or all of them as one. Unless that was chosen, they must be alike."""
    if len(files) == 1 or choices.file in files:
        return read_table(files.get(choices.file) or next(iter(files.values())), choices)
    if choices.file != ALL and (choices.file or len({PurePath(name).suffix for name in files}) > 1):
        raise which_file(folder, list(files))
    size_limits.check_bytes(folder, sum(file.size() for file in files.values()))
    tables, names, rows = dict[str, Table](), set[str](), 0
    for name, file in files.items():
        try:
            tables[name] = read_table(file, choices)
        except InputError:
            if choices.file == ALL:
                raise
            raise which_file(folder, list(files)) from None
        own, names = tables[name].columns.keys(), names | tables[name].columns.keys()
        if choices.file != ALL and 4 * len(own) < 3 * len(names):
            raise which_file(folder, list(files))
        # As they are read, since each file may be within the limits and all of them far past.
        size_limits.check_extent(folder, rows := rows + len(tables[name]), len(names) + 1)
        size_limits.check_bytes(folder, sum(folder.unpacked.values()))
    return stacked(folder, tables, file_names(list(tables)))


def which_file(folder: InputFile, names: list[str]) -> QuestionError:
    remedy = f"Name it with --file, or give --file '{ALL}' for all together."
    return QuestionError(folder, "It holds several tables. Which is to be read?", "file", [*names, ALL], remedy)
