"""What every command shares: --json, an example in --help, and one plain message for bad input."""

import atexit
import gc
import sys
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterable, Sequence
from getpass import getpass
from typing import Any, NoReturn

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser
from pydantic_core import to_json
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from analysis.common.errors import InputError, Place, worded
from annotation.collection.pay import NO_RATE
from annotation.database import connection

Document = dict[str, Any]
_DJANGO_OPTIONS = ("settings", "pythonpath", "traceback", "force_color", "no_color")
_COLLECTING = {"tasks": "Tasks", "judgments_per_task": "N"} | {
    name: name.title() for name in ("wanted", "usable", "leased", "annotators", "finished", "excluded")
}
# A warning is stored and published, so its message names no command's options.
_OPTIONS_BY_WARNING = {
    "positive_label_unknown": "--positive and --scale",
    "positive_label_absent": "--positive",
    "labels_look_missing": "--missing",
    "model_safe_label_unknown": "--safe-label",
    "model_safe_label_assumed": "--safe-label",
    "model_policy_unused": "--always-unsafe",
    "queries_unknown": "--queries",
    "no_overrun": "--at-work",
} | {
    f"{part}_omitted": "--baseline"
    for part in ("group_effects", "category_effects", "query_effects", "model_sensitivity")
}


class _Parser(CommandParser):
    def __init__(self, *, example: str, **options: Any) -> None:
        options |= {"formatter_class": RawDescriptionHelpFormatter, "allow_abbrev": False}
        super().__init__(epilog=f"example:\n  casebench {example}", **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}. See: {self.prog} --help\n")


class Command(BaseCommand):
    example: str
    needs_database = True
    requires_system_checks = []

    def run(self, **options: Any) -> Document:
        raise NotImplementedError

    def show(self, document: Document) -> None:
        raise NotImplementedError

    def create_parser(self, prog_name: str, subcommand: str, **_: Any) -> CommandParser:
        # Django's own options (--settings, --pythonpath...) are left out, to keep the public surface ours.
        parser = _Parser(prog=f"casebench {subcommand}", description=self.help, example=self.example)
        parser.set_defaults(json=False, skip_checks=True, **dict.fromkeys(_DJANGO_OPTIONS))
        add_json_option(parser)
        self.add_arguments(parser)
        return parser

    def run_from_argv(self, argv: list[str]) -> None:
        # Python would otherwise spend a quarter of a second collecting garbage on its way out.
        atexit.register(gc.freeze)
        super().run_from_argv(argv)

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options["json"]
        try:
            if self.needs_database:
                connection.prepare()
            self.perform(**options)
        except InputError as error:
            self.stderr.write(f"Error: {worded(error, Place.COMMAND)}", style_func=str)
            sys.exit(2)

    def perform(self, **options: Any) -> None:
        """Commands that go on serving after their output override this in place of `run`."""
        self.emit(self.run(**options))

    def emit(self, document: Document) -> None:
        if self.as_json:
            self.stdout.write(to_json(document, indent=2, ensure_ascii=True, inf_nan_mode="null").decode())
        else:
            self.show(document)
        self.stdout.flush()

    def note(self, notes: Iterable[str]) -> None:
        for note in notes:
            self.stderr.write(f"Note: {note}", style_func=str)

    def warn(self, warnings: Iterable[Document]) -> None:
        for warning in warnings:
            self.say(f"Warning ({warning['code']}): {with_options(warning)}")

    def say(self, text: str = "") -> None:
        self.stdout.write(text + "\n")

    def show_status(self, status: Document) -> None:
        """Print a study's progress, and what to do next."""
        self.say(f"{status['title']} ({status['slug']}): {status['status']}")
        if status["simulated"]:
            self.say("This study holds simulated judgments, and admits no people.")
        columns = {"tasks": "Tasks", "usable": "Usable"} if status["status"] == "imported" else _COLLECTING
        self.table(
            ["Condition", *columns.values()],
            (
                [name, *("-" if row[column] is None else row[column] for column in columns)]
                for name, row in status["conditions"].items()
            ),
        )
        self.say("Judgments: {usable:,} usable, {excluded:,} excluded, {surplus:,} surplus.".format(**status))
        if status["status"] != "imported" and not status["simulated"]:
            self.say(f"Annotator link: {public_link(status['link_path'])}")
        for stall in status["stalled_jobs"]:
            self.say(stall["message"])
        self.warn(status["pay_notices"])
        if status["status"] != "imported" and not status["simulated"] and status["pay"] is None:
            where = "Set one in the study file" if status["status"] == "draft" else "Give --reward to 'study payments'"
            self.say(f"{NO_RATE} {where}, with 0 for volunteers.")
        for reminder in status["reminders"]:
            self.say(reminder)
        if status["status"] == "draft":
            self.say(f"Next: casebench study check {status['slug']}, and then casebench study open {status['slug']}")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        for name in header:
            table.add_column(name, overflow="fold")
        for row in rows:
            # As Text, so that brackets in a researcher's names are not read as markup.
            table.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else str(cell)) for cell in row))
        console = Console(width=None if self.stdout.isatty() else 200)
        with console.capture() as capture:
            console.print(table)
        self.say("\n".join(line.rstrip() for line in capture.get().splitlines()))


def with_options(warning: Document) -> str:
    """Return a warning's message, followed by the options that answer it."""
    options = _OPTIONS_BY_WARNING.get(warning["code"])
    return f"{warning['message']} See {options}." if options else str(warning["message"])


def add_json_option(parser: ArgumentParser) -> None:
    # Suppressed unless given, or a subcommand's default would undo a --json that came before it.
    parser.add_argument("--json", action="store_true", default=SUPPRESS, help="print one JSON document")


def add_subcommand(subparsers: Any, name: str, summary: str, example: str) -> ArgumentParser:
    parser: ArgumentParser = subparsers.add_parser(name, help=summary, description=summary, example=example)
    add_json_option(parser)
    return parser


def bounded(kind: type[int] | type[float], low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= (value := kind(text)) <= high:
                return value
        except ValueError:
            pass
        raise ArgumentTypeError(f"'{text}' is not a {'whole ' if kind is int else ''}number from {low} to {high}")

    return parse


def read_secret(prompt: str) -> str:
    """Return a secret from a prompt or standard input. It is never an argument, which others can see."""
    return getpass(prompt) if sys.stdin.isatty() else sys.stdin.readline(5000)


def public_link(path: str) -> str:
    return (settings.CASEBENCH_URL or "http://127.0.0.1:8000") + path
