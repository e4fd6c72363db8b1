from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from rich import progress
from rich.console import Console

from analysis.common.errors import InputError, flag
from analysis.exchange.dataset import Dataset
from analysis.exchange.from_files import read_dataset
from analysis.management.base import (
    add_analysis_option,
    add_reading_options,
    column_warnings,
    reading_choices,
    show_sections,
)
from analysis.reports.presentation import plans
from analysis.stats.design_schemas.sequential import SPENDING_NAMES
from analysis.stats.power import factorial_analysis, power_analysis
from analysis.stats.power.design.options import EXAMPLE, DesignOptions, Progress
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.factorial import options as factorial_options
from analysis.stats.power.factorial.options import FactorialOptions
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.options import COMMON_OPTIONS, DESIGN, FACTORIAL, TESTS, PowerOptions
from analysis.stats.power.result import Step
from analysis.workbench.planner.simulation import simulate
from annotation.files.choices import Choices
from annotation.files.tables.roles import JUDGMENTS
from annotation.management import base


class Command(base.Command):
    example = f"power {DESIGN} {EXAMPLE}"
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        subcommands = parser.add_subparsers(dest="test", required=True, metavar="TEST")
        design = base.add_subcommand(subcommands, DESIGN, "The whole study, by simulation", self.example)
        for name, field in DesignOptions.model_fields.items():
            if name not in ("test", "order"):
                _add_option(design, name, field)
        pilots = design.add_mutually_exclusive_group()
        pilots.add_argument("--pilot", type=Path, metavar="FILE", help="judgments from which to estimate the SDs")
        pilots.add_argument("--pilot-study", metavar="SLUG", help="or a study in the database")
        add_reading_options(design, (JUDGMENTS,))
        add_analysis_option(design, "missing")
        add_analysis_option(design, "order")
        example = f"power {FACTORIAL} {factorial_options.EXAMPLE}"
        factorial = base.add_subcommand(subcommands, FACTORIAL, "A factorial study, by simulation", example)
        for name, field in FactorialOptions.model_fields.items():
            if name not in ("test", *factorial_options.STRUCTURED):
                _add_option(factorial, name, field)
        factorial.add_argument("--study", metavar="SLUG", help="takes its factors, restrictions, queries and batch")
        for name, test in TESTS.items():
            subcommand = base.add_subcommand(subcommands, name, test.title, f"power {name} {test.example}")
            for option in (*test.options, *COMMON_OPTIONS):
                _add_option(subcommand, option, PowerOptions.model_fields[option], test.effect * (option == "effect"))

    def run(self, **options: Any) -> base.Document:
        if options["test"] == FACTORIAL:
            values = {name: options.get(name) for name in FactorialOptions.model_fields}
            if options["study"] is not None:
                values = _for_the_study(options["study"], values)
            with _progress_bar() as report:
                return factorial_analysis(values, report).to_dict()
        if options["test"] != DESIGN:
            return power_analysis({name: options.get(name) for name in PowerOptions.model_fields}).to_dict()
        pilot, notes = _pilot_file(options)
        if options["pilot_study"] is not None:
            pilot = _pilot_study(options["pilot_study"])
        with _progress_bar() as report:
            plan = simulate({name: options[name] for name in DesignOptions.model_fields}, pilot, report)
        self.note(notes)
        return plan.model_copy(update={"warnings": [*plan.warnings, *column_warnings(notes)]}).to_dict()

    def show(self, document: base.Document) -> None:
        if document["options"]["test"] == DESIGN:
            show_sections(self, plans.design_sections(DesignAnalysis.model_validate(document)))
        elif document["options"]["test"] == FACTORIAL:
            show_sections(self, plans.factorial_sections(FactorialAnalysis.model_validate(document)))
        else:
            self.say(document["summary"])
            steps = plans.steps_table(map(Step.model_validate, document["steps"]))
            self.table(steps.header, steps.rows)
            self.say(f"Judgments per task: {document['judgments_per_task']:,}")
        self.warn(document["warnings"])


def _pilot_file(options: dict[str, Any]) -> tuple[Dataset | None, list[str]]:
    # For a rate, worded ratings need no order.
    is_rate = any(options[name] for name in ("rates", "p1", "p2", "positive"))
    choices = reading_choices(options | {"scale": "nominal" if is_rate else ""})
    if options["pilot"] is None:
        if replace(choices, scale="", order=()) != Choices():
            raise InputError("Flags such as --column and --missing say how to read a file. Give it with --pilot.")
        return None, []
    return read_dataset(options["pilot"], choices=choices)


def _pilot_study(slug: str) -> Dataset:
    """Only this needs Django, so its modules are imported here."""
    base.open_database()
    from analysis.exchange.from_study import dataset_of
    from annotation.studies import lifecycle
    from annotation.team import audit, blinding

    study = lifecycle.find(slug)
    blinding.require_sight(study, audit.COMMAND_LINE)
    return dataset_of(study, measure=None)


def _for_the_study(slug: str, values: dict[str, Any]) -> dict[str, Any]:
    """Only this needs Django, so its modules are imported here."""
    base.open_database()
    from annotation.studies import factorial_plans, lifecycle

    # What was typed comes last, to ask what more queries or a shorter batch would change.
    size = {name: values[name] for name in ("queries", "tasks_per_annotator") if values[name] is not None}
    return factorial_plans.Shape.of(lifecycle.find(slug)).completed(values) | size


def _add_option(parser: ArgumentParser, name: str, option: FieldInfo, hint: str = "") -> None:
    default = SPENDING_NAMES.get(option.default, option.default)
    hint = (hint or str(option.description)) + ("" if default is None else f" (default: {default})")
    hint = hint.replace("%", "%%")  # argparse formats it
    if option.annotation is bool:
        parser.add_argument(flag(name), action=BooleanOptionalAction, help=hint)
    else:
        choices = get_args(option.annotation) if get_origin(option.annotation) is Literal else None
        parser.add_argument(flag(name), choices=choices, help=hint)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True)
    with progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Simulating")
        yield lambda subject, done, total: bar.update(task, description=subject, completed=done, total=total)
