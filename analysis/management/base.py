"""What the commands that analyse share: the options for reading and analysing, and how a report is printed."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from analysis.common.errors import InputError, flag
from analysis.common.settings import declaration
from analysis.reports.presentation import topics
from analysis.reports.presentation.downloads import SUFFIXES, leaderboard_file
from analysis.reports.presentation.first_screen import worth_showing
from analysis.reports.presentation.glossary import explained
from analysis.reports.presentation.judges.words import any_scored
from analysis.reports.presentation.measures import entries
from analysis.reports.presentation.sections import Section
from analysis.stats.finding import finding
from analysis.stats.finding.doubts import NO_DOUBT
from analysis.stats.finding.measures import caption
from analysis.stats.finding.options import inherited_doubts
from analysis.stats.finding.size import size
from analysis.stats.focus import Focus, reports_in
from analysis.stats.measure_types import MEASURE_SCALES
from analysis.stats.options import AnalysisOptions, Difference
from analysis.stats.other_columns import LEFT_OUT
from analysis.stats.report import Report
from analysis.stats.schemas import Notice, is_gap
from analysis.stats.scoring.schemas import is_about_models
from analysis.stats.stray_labels import written_codes
from annotation.files.choices import EMPTY_MEANINGS, NEITHER, Choices
from annotation.files.tables import roles
from annotation.management import base


def add_reading_options(parser: ArgumentParser, kinds: tuple[str, ...] = roles.KINDS) -> None:
    parser.add_argument("--kind", choices=kinds, help="what the file holds, if that is guessed wrongly")
    parser.add_argument(
        "--column",
        type=_header_and_role,
        action="append",
        metavar="HEADER=ROLE",
        help=f"what a column is, such as Prompt=query, Ana={roles.VOTES} or Notes={roles.IGNORE}; repeat for more",
    )
    parser.add_argument("--sheet", metavar="NAME", help="which sheet of a workbook, or '*' for all together")
    parser.add_argument("--file", dest="member", metavar="NAME", help="which table of a zip or folder, or '*' for all")
    parser.add_argument("--header-row", type=int, metavar="N", help="the row that names the columns, or 0 for none")
    parser.add_argument(
        "--safe-value",
        metavar="LABEL",
        help=f"read this one of two labels as safe and the other as unsafe, or {NEITHER}",
    )
    _add_measure_options(parser)


def _add_measure_options(parser: ArgumentParser) -> None:
    parser.add_argument("--primary", metavar="ID", help="which of a file's measures is primary; by default, the first")
    parser.add_argument(
        "--scale-of",
        type=_measure_and_scale,
        action="append",
        metavar="ID=SCALE",
        help=f"what one measure's answers are: {', '.join(MEASURE_SCALES)}; repeat for more",
    )
    parser.add_argument(
        "--order-of",
        type=_measure_and_order,
        action="append",
        metavar="ID=A,B,C",
        help="one measure's worded ratings, lowest first; repeat for more",
    )
    parser.add_argument(
        "--empty", choices=EMPTY_MEANINGS, help="whether a multi-select's empty cell means that nothing was ticked"
    )


def add_analysis_option(parser: ArgumentParser, name: str) -> None:
    """Adds the flag of one of the `AnalysisOptions`. If it is not given, it is None."""
    option = declaration(AnalysisOptions, name)
    words = option.help_phrase.replace("%", "%%")
    if option.type is bool:
        parser.add_argument(flag(name), action=BooleanOptionalAction, help=words)
    elif option.type is list and "," in str(option.placeholder):
        parser.add_argument(flag(name), type=written_codes, metavar=option.placeholder, help=words)
    elif option.type is list:
        words += "; repeat for more, or give '' for none"
        parser.add_argument(flag(name), action="append", metavar=option.placeholder, help=words)
    elif option.choices:
        parser.add_argument(flag(name), choices=list(option.choices), help=f"{words} (default: {option.default})")
    else:
        kind = number if option.type is float else option.type
        parser.add_argument(flag(name), type=kind, metavar=option.placeholder, help=words)


def number(text: str) -> float | None:
    """Reads a difference as forms and study files do. argparse shows this function's name if it cannot."""
    return TypeAdapter[float | None](Difference).validate_python(text)


def reading_choices(options: Mapping[str, Any]) -> Choices:
    """Return how the options say that a file is read."""
    texts = {name: options[name] or "" for name in ("kind", "sheet", "safe_value", "primary", "empty")}
    return Choices(
        file=options["member"] or "",
        header_row=options["header_row"],
        columns=dict(options["column"] or ()),
        missing=options["missing"] or (),
        scale=options.get("scale") or ("nominal" if options.get("positive") and not options.get("order") else ""),
        order=options.get("order") or (),
        measure=options.get("measure") or "",
        scale_of=dict(options["scale_of"] or ()),
        order_of=dict(options["order_of"] or ()),
        **texts,
    )


def column_warnings(notes: Iterable[str]) -> list[Notice]:
    """Return the notes about columns left out as warnings, since a program that reads --json must not miss them."""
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


def _measure_and_scale(text: str) -> tuple[str, str]:
    measure, _, scale = text.rpartition("=")
    if not measure or scale.strip().lower() not in MEASURE_SCALES:
        raise ArgumentTypeError(f"'{text}' is not ID=SCALE with one of these: {', '.join(MEASURE_SCALES)}")
    return measure, scale.strip().lower()


def _measure_and_order(text: str) -> tuple[str, list[str]]:
    measure, _, order = text.partition("=")
    if not (measure and order):
        raise ArgumentTypeError(f"'{text}' is not a measure with its ratings, such as harm=low,medium,high")
    return measure, written_codes(order)


def add_analysis_options(parser: ArgumentParser) -> None:
    for name in AnalysisOptions.model_fields:
        add_analysis_option(parser, name)


def analysis_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in AnalysisOptions.model_fields if options[name] is not None}


def show_sections(command: base.Command, sections: Iterable[Section]) -> None:
    for section in sections:
        tables = [table for table in section.tables if table.rows and not table.folded]
        if section.sentences or tables:
            command.say("\n".join([f"== {section.heading}", *section.sentences]) + "\n" * (not tables))
        for table in tables:
            command.table(table.header, table.rows)
        if tables and (section.advice or section.terms):
            advice = [f"Which to report: {section.advice}"] * bool(section.advice)
            command.say("\n".join([*advice, *explained(section.terms)]) + "\n")


class ReportCommand(base.Command):
    subject = credit = ""
    # About how its files were read. They wait, so that a refusal is the only message.
    notes: Iterable[str] = ()

    def find_report(self, **options: Any) -> Report | base.Document:
        """Return a report, or the JSON values of a stored one. Sets `subject`, and `credit` for whose data it is."""
        raise NotImplementedError

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_analysis_options(parser)
        parser.add_argument("--html", type=Path, metavar="OUT", help="also write the report as one self-contained page")
        parser.add_argument("--table", choices=SUFFIXES, help="print only the models' leaderboard, in this format")

    def perform(self, **options: Any) -> None:
        if options["table"] and self.as_json:
            raise InputError("--table and --json both say what to print. Give one of them.")
        if options["html"]:
            base.start_django()  # for its templates
        found = self.find_report(**options)
        if options["table"] and not dict(found)["models"]:
            raise InputError("--table needs predictions by a judge that saw the whole context, and there are none.")
        self.save(found, **options)
        self.note(self.notes)
        if options["table"]:
            document = found.to_dict() if isinstance(found, Report) else found
            self.stdout.write(leaderboard_file(self.subject, document, options["table"]).decode())
            self.note(base.with_options(row) for row in document["warnings"] if _bears_on_the_table(row["code"]))
        elif self.as_json and isinstance(found, Report):
            self.stdout.writelines(found.json_pieces())
        elif self.as_json:
            self.emit(dict(found))
        else:
            self.show_report(Report.model_validate(found))
        self.stdout.flush()

    def save(self, found: Report | base.Document, **options: Any) -> None:
        if options["html"]:
            _write_page(options["html"], self.page(found))

    def page(self, found: Report | base.Document) -> str:
        from analysis.reports.presentation import standalone

        return standalone.page(Report.model_validate(found), self.subject, self.credit)

    def show_report(self, report: Report) -> None:
        self.say(("SIMULATED DATA. " if report.simulated else "") + size(report) + "\n")
        if (measures := entries(report))[1:]:
            lines = [f"{one.id}{' (primary)' * one.is_primary}: {one.headline}" for one in measures]
            self.say("\n".join(["== All measures", *lines, ""]))
        shown = dict(reports_in(report))
        for focus, own in shown.items():
            # A multi-select's tables have each option's rates, tests and agreement.
            sections = topics.of_judges(own) if focus.option else _with_doubts(own)
            if caption(own) and (sections or not focus.option):
                self.say(f"==== {caption(own)}\n" + f"{size(own)}\n" * (own is not report))
            show_sections(self, sections)
        if any(map(any_scored, shown.values())):
            protocol = f"Models are scored under the {report.protocol} protocol. "
            has_one = any(own.has_protocol for own in shown.values())
            self.say(protocol * has_one + "For the models' intervals: --table markdown")
        self.say("The rows per category, query, task and annotator are in --json.")
        if any(focus.option for focus in shown):
            self.say("So is each option's whole report, with the reason for any n/a.")
        self.warn(notice.to_dict() for notice in _warnings(report, shown))


def _with_doubts(report: Report) -> list[Section]:
    sections = topics.of_report(report)
    if report.judgments:
        # The finding comes first, and its doubts belong with it.
        reasons = [f"Reason for doubt: {doubt.summary}" for doubt in finding(report).doubts] or [NO_DOUBT]
        sections[0] = replace(sections[0], sentences=[*sections[0].sentences, *reasons])
    return sections


def _warnings(report: Report, shown: Mapping[Focus, Report]) -> Iterator[Notice]:
    """Yield the top level's warnings, and then what else each measure has, under its name."""
    yield from worth_showing(report, report.warnings)
    for focus, own in shown.items():
        if own.measure and not focus.option:
            where = f"Under --measure {own.measure.id}: " * (own is not report)
            every = worth_showing(report, (*own.warnings, *inherited_doubts(own)))
            found = (row for row in every if row not in report.warnings)
            yield from (Notice(code=row.code, message=where + row.message) for row in found)


def _bears_on_the_table(code: str) -> bool:
    return is_about_models(code) and not is_gap(code)


def _write_page(path: Path, page: str) -> None:
    """Over an earlier page, but never over a file of another kind, such as the data."""
    try:
        if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--html {path} exists and is not a web page. Choose another name.")
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"--html {path} cannot be written: {error.strerror}. Choose another name.") from None
