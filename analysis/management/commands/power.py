from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any, Literal, get_args, get_origin

from django.core.management.base import CommandParser

from analysis.stats.power import power_analysis
from analysis.stats.power.options import COMMON_OPTIONS, TESTS, ClassicalTest, PowerOptions, flag
from annotation.management import base


class Command(base.Command):
    help = "Find how many judgments and annotators a test needs, or its power at a given n. Needs no database."
    example = f"power anova {TESTS['anova'].example}"
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        subcommands = parser.add_subparsers(dest="test", required=True, metavar="TEST")
        for name, test in TESTS.items():
            subcommand = base.add_subcommand(subcommands, name, test.title, f"power {name} {test.example}")
            for option in (*test.options, *COMMON_OPTIONS):
                _add_option(subcommand, test, option)

    def run(self, **options: Any) -> base.Document:
        return power_analysis({name: options.get(name) for name in PowerOptions.model_fields}).to_dict()

    def show(self, document: base.Document) -> None:
        self.say(document["summary"])
        self.table(["Step", "Working", "Result"], (list(step.values()) for step in document["steps"]))
        self.say(f"Judgments per task: {document['judgments_per_task']:,}")
        self.warn(document["warnings"])


def _add_option(parser: ArgumentParser, test: ClassicalTest, name: str) -> None:
    option = PowerOptions.model_fields[name]
    hint = test.effect if name == "effect" else str(option.description)
    hint += "" if option.default is None else f" (default: {option.default})"
    if option.annotation is bool:
        parser.add_argument(flag(name), action=BooleanOptionalAction, help=hint)
    else:
        choices = get_args(option.annotation) if get_origin(option.annotation) is Literal else None
        parser.add_argument(flag(name), choices=choices, required=name in test.required, help=hint)
