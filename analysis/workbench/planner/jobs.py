"""The planner's simulations, which run as background jobs."""

from collections.abc import Mapping
from datetime import datetime
from time import monotonic
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from analysis.common.errors import InputError, Option, labels_of
from analysis.common.vocabulary import listing
from analysis.exchange.from_study import dataset_of
from analysis.models import Simulation
from analysis.stats.power import factorial_analysis
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.factorial.options import FactorialOptions
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.options import DESIGN, FACTORIAL, parse_options
from analysis.workbench.planner.simulation import simulate
from annotation.jobs.runner import Runner, State
from annotation.models import Role, Study
from annotation.studies import lifecycle
from annotation.team import access

_SECONDS_BETWEEN_REPORTS = 0.3


class SimulationRunner(Runner[Simulation]):
    model, name, noun = Simulation, "simulation", "simulation"
    labels = labels_of(FactorialOptions) | labels_of(DesignOptions)
    _next_report = 0.0

    def work(self) -> None:
        if is_factorial(self.job):
            self.end(State.DONE, result=factorial_analysis(self.job.options, self._report).to_dict())
            return
        pilot = dataset_of(self.job.pilot, measure=None) if self.job.pilot else None
        self.end(State.DONE, result=simulate(self.job.options, pilot, self._report).to_dict())

    def _report(self, subject: str, done: int, total: int) -> None:
        if monotonic() >= self._next_report:
            self._next_report = monotonic() + _SECONDS_BETWEEN_REPORTS
            self.progress(progress={"subject": subject, "done": done, "total": total})

    @classmethod
    def still_since(cls, study: Study | None) -> datetime | None:
        """A stall is shown on the planner's pages, and not on those of the study that is planned."""
        return None if study else super().still_since(None)


def request(values: Mapping[str, object], owner: User | None = None, study: Study | None = None) -> Simulation:
    """`values` are the options of `power design`, with `pilot_study` a slug, or those of `power factorial`.

    `study` is the one that it plans.
    """
    options, pilot = {"test": DESIGN, **values}, None
    parsed: DesignOptions | FactorialOptions
    if options["test"] == FACTORIAL:
        parsed = parse_options(FactorialOptions, options)
    else:
        slug = options.pop("pilot_study", None)
        pilot = lifecycle.find(str(slug)) if slug else None
        parsed = parse_options(DesignOptions, options)
        parsed.check_the_design()
        if pilot is None:
            parsed.check_enough_without_a_pilot()
    simulation = Simulation.objects.create(options=parsed.to_dict(), pilot=pilot, owner=owner, study=study)
    SimulationRunner.wake(simulation.pk)
    return simulation


def is_factorial(simulation: Simulation) -> bool:
    return bool(simulation.options.get("test") == FACTORIAL)


def plan_of(simulation: Simulation) -> DesignAnalysis | FactorialAnalysis:
    """The result of one that is done."""
    return (FactorialAnalysis if is_factorial(simulation) else DesignAnalysis).model_validate(simulation.result)


def check_pilot(user: access.Visitor, slug: object) -> None:
    """Raise an InputError if a pilot is named that is not one of the user's studies."""
    if slug and slug not in access.slugs_of(user):
        raise InputError(
            f"There is no study {listing([slug])!a} among yours. Choose another ", Option("pilot_study"), "."
        )


def visible_to(user: access.Visitor) -> QuerySet[Simulation]:
    """One that plans a study or draws on a pilot is for that team, and any other for whoever asked for it."""
    theirs = access.studies_of(user)
    # One that was stored with no owner is treated like a study with no members.
    own = Q(owner=user) if access.is_guest(user) else Q(owner=user) | Q(owner=None)
    return Simulation.objects.filter(
        Q(study=None) | Q(study__in=theirs),
        Q(pilot=None) | Q(pilot__in=theirs),
        own | Q(study__isnull=False) | Q(pilot__isnull=False),
    )


def check_may_cancel(user: access.Visitor, simulation: Simulation) -> None:
    if simulation.owner != user and (study := simulation.study or simulation.pilot):
        access.require(user, study, Role.EDITOR)


def describe(simulation: Simulation) -> dict[str, Any]:
    """The API's JSON."""
    return {
        "id": simulation.pk,
        "state": simulation.state,
        "options": simulation.options,
        "pilot_study": simulation.pilot and simulation.pilot.slug,
        "progress": simulation.progress if simulation.state == State.RUNNING else None,
        "result": simulation.result,
        "error": simulation.message or None,
    }
