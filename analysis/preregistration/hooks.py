from django.db.models import Sum

from analysis.models import Simulation
from analysis.preregistration import deviations, registrations
from analysis.stats.design_schemas.preregistered import RegistrationRecord
from annotation import interim
from annotation.models import Event, Study
from annotation.team import blinding


def record(study: Study) -> RegistrationRecord | None:
    if study.procedure.preregistration is None or (stored := registrations.newest(study)) is None:
        return None
    is_closed = study.state == Study.State.CLOSED
    return RegistrationRecord(
        document=stored.document,
        sha256=stored.sha256,
        judgments=study.tallies.aggregate(total=Sum("usable", default=0))["total"],
        collecting=not is_closed and bool(interim.tasks_short(study)),
        stopped_by_rule=is_closed and bool(study.stopped_by),
        settings_changed=deviations.settings_changed(study),
        deviations=deviations.deviations(study),
    )


def on_opening(study: Study, actor: str, **_: object) -> None:
    """Under the study's lock, just after it first opens. An InputError undoes the opening."""
    registrations.freeze_at_opening(study, actor)


def on_event(instance: Event, **_: object) -> None:
    """Closing and reopening change the record. Both are logged under the study's lock."""
    if instance.action in deviations.STATE_ACTIONS and instance.study.procedure.preregistration:
        instance.study.count_change()


def before_simulation(instance: Simulation, **_: object) -> None:
    """The planner shows its pilot's rates, and its routes name no study for the guards to see."""
    if instance.pk is None and instance.pilot:
        blinding.require_sight(instance.pilot, "the planner")
