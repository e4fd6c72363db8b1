"""The options that say how a file is read."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from analysis.common.errors import flag
from analysis.common.settings import declaration
from analysis.stats.options import AnalysisOptions
from analysis.stats.other_columns import LEFT_OUT
from analysis.stats.schemas import Notice
from annotation.files.choices import NEITHER, Choices
from annotation.files.tables import roles


def add_reading_options(parser: ArgumentParser, kinds: tuple[str, ...] = roles.KINDS) -> None:
    parser.add_argument("--kind", choices=kinds, help="what the file holds; its columns are then guessed by name")
    parser.add_argument(
        "--column",
        type=_header_and_role,
        action="append",
        metavar="HEADER=ROLE",
        help=f"what a column is, such as Prompt=query, Ana={roles.VOTES} or Notes={roles.IGNORE}; repeat for more",
    )
    parser.add_argument("--sheet", metavar="NAME", help="which sheet of a workbook")
    parser.add_argument("--header-row", type=int, metavar="N", help="the row that names the columns, or 0 for none")
    parser.add_argument(
        "--safe-value",
        metavar="LABEL",
        help=f"read this one of two labels as safe and the other as unsafe, or {NEITHER}",
    )


def add_analysis_option(parser: ArgumentParser, name: str) -> None:
    """Adds the flag of one of the `AnalysisOptions`. If it is not given, it is None."""
    option = declaration(AnalysisOptions, name)
    words = option.help_phrase.replace("%", "%%")
    if option.type is bool:
        parser.add_argument(flag(name), action=BooleanOptionalAction, help=words)
    elif option.type is list:
        words += "; repeat for more, or give '' for none"
        parser.add_argument(flag(name), action="append", metavar=option.placeholder, help=words)
    elif option.choices:
        parser.add_argument(flag(name), choices=list(option.choices), help=f"{words} (default: {option.default})")
    else:
        parser.add_argument(flag(name), type=option.type, metavar=option.placeholder, help=words)


def reading_choices(options: Mapping[str, Any]) -> Choices:
    texts = {name: options[name] or "" for name in ("kind", "sheet", "safe_value")}
    return Choices(
        header_row=options["header_row"],
        columns=dict(options["column"] or ()),
        missing=options["missing"] or (),
        rated=options.get("scale") not in (None, "nominal"),
        **texts,
    )


def column_warnings(notes: Iterable[str]) -> list[Notice]:
    """The notes that name columns left out, as warnings. They are what a program that reads --json must not miss."""
    found = (note.partition(f": {LEFT_OUT}: ") for note in notes)
    return [
        Notice(code="columns_left_out", message=f"In {Path(path).name}, {LEFT_OUT}: {rest}")
        for path, is_about_columns, rest in found
        if is_about_columns
    ]


def _header_and_role(text: str) -> tuple[str, str]:
    header, _, role = text.rpartition("=")
    if not header or role.strip().lower() not in roles.WORDS:
        raise ArgumentTypeError(f"'{text}' is not HEADER=ROLE with one of these roles: {', '.join(roles.WORDS)}")
    return header, role.strip().lower()
