"""The life of a planner's simulation: asked for, claimed, watched, ended."""

from collections.abc import Mapping
from datetime import timedelta
from time import monotonic
from typing import Any

from django.contrib.auth.models import User
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.exchange.dataset import Dataset, dataset_of
from analysis.models import Simulation
from analysis.stats.power import design_analysis
from analysis.stats.power.design.options import DesignOptions, Progress
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.options import DESIGN, parse_options
from annotation.database.outages import is_outage
from annotation.models import Role, Study
from annotation.studies import lifecycle
from annotation.team import access

State = Simulation.State
_MOST_ATTEMPTS = 3
_ABANDONED_AFTER = timedelta(minutes=1)
_SECONDS_BETWEEN_REPORTS = 0.3


class _NoLongerWantedError(Exception):
    """It was cancelled, or another worker has taken it over."""


def request(values: Mapping[str, object], owner: User | None = None, study: Study | None = None) -> Simulation:
    """`values` are the options of `power design`, with `pilot_study` a slug. `study` is the one that it plans."""
    options = {"test": DESIGN, **values}
    slug = options.pop("pilot_study", None)
    pilot = lifecycle.find(str(slug)) if slug else None
    parsed = parse_options(DesignOptions, options)
    parsed.check_the_design()
    if pilot is None:
        parsed.check_enough_without_a_pilot()
    return Simulation.objects.create(options=parsed.to_dict(), pilot=pilot, owner=owner, study=study)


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


def cancel(pk: int) -> None:
    Simulation.objects.filter(pk=pk, state__in=Simulation.UNENDED).update(state=State.CANCELLED)


def next_due() -> int | None:
    """One runs at a time, so that simulations never take every worker from the reports."""
    unended = Simulation.objects.filter(state__in=Simulation.UNENDED)
    if unended.exclude(_unattended()).exists():
        return None
    return unended.order_by("pk").values_list("pk", flat=True).first()


def run(pk: int) -> None:
    if next_due() != pk:
        return
    simulation = Simulation.objects.get(pk=pk)
    # The number of the attempt is the claim.
    free = Simulation.objects.filter(_unattended(), pk=pk, attempts=simulation.attempts)
    if not free.update(state=State.RUNNING, heard_at=timezone.now(), attempts=F("attempts") + 1):
        return
    claim = Simulation.objects.filter(pk=pk, state=State.RUNNING, attempts=simulation.attempts + 1)
    try:
        if simulation.attempts >= _MOST_ATTEMPTS:
            raise InputError(f"Its worker stopped {_MOST_ATTEMPTS} times, perhaps for lack of memory. Try again.")
        pilot = dataset_of(simulation.pilot) if simulation.pilot else None
        result = simulate(simulation.options, pilot, _reporter(claim))
    except _NoLongerWantedError:
        return
    except InputError as error:
        claim.update(state=State.FAILED, error=str(error))
    except Exception as error:
        # After an outage the claim lapses, and another attempt follows.
        if not is_outage(error):
            claim.update(state=State.FAILED, error=f"The simulation broke: {type(error).__name__}: {error}")
        raise
    else:
        claim.update(state=State.DONE, result=result.to_dict())


def simulate(options: Mapping[str, object], pilot: Dataset | None, progress: Progress) -> DesignAnalysis:
    if pilot is None:
        return design_analysis(options, None, progress)
    given = {name: value for name, value in options.items() if value is not None}
    return design_analysis(pilot.settings.model_dump(include={"positive", "baseline"}) | given, pilot.frame(), progress)


def describe(simulation: Simulation) -> dict[str, Any]:
    """The API's JSON."""
    return {
        "id": simulation.pk,
        "state": simulation.state,
        "options": simulation.options,
        "pilot_study": simulation.pilot and simulation.pilot.slug,
        "progress": simulation.progress if simulation.state == State.RUNNING else None,
        "result": simulation.result,
        "error": simulation.error or None,
    }


def _unattended() -> Q:
    return Q(state=State.WAITING) | Q(state=State.RUNNING, heard_at__lte=timezone.now() - _ABANDONED_AFTER)


def _reporter(claim: QuerySet[Simulation]) -> Progress:
    due = 0.0

    def report(subject: str, done: int, total: int) -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + _SECONDS_BETWEEN_REPORTS
            if not claim.update(heard_at=timezone.now(), progress={"subject": subject, "done": done, "total": total}):
                raise _NoLongerWantedError

    return report
