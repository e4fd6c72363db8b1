"""Signal receivers that keep the reports of a preregistered study current, and its results hidden while blind."""

from analysis.models import Simulation
from analysis.preregistration import deviations
from annotation.models import Event
from annotation.team import blinding


def on_event(instance: Event, **_: object) -> None:
    """Count a change when a preregistered study is opened, paused or closed, since its report says so.

    These events are logged under the study's lock.
    """
    if instance.action in deviations.STATE_ACTIONS and instance.study.procedure.preregistration:
        instance.study.count_change()


def before_simulation(instance: Simulation, **_: object) -> None:
    """Refuse a blind study as the planner's pilot, whose rates the planner would show.

    The usual guards cannot do this, since the planner's routes name no study.
    """
    if instance.pk is None and instance.pilot:
        blinding.require_sight(instance.pilot, "the planner")
