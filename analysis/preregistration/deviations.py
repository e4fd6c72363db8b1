"""Finds where a study departed from its preregistration, from its log and its annotators."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q

from analysis.common.vocabulary import USABLE, counted
from analysis.stats.options import UNREGISTERED
from analysis.stats.schemas import Notice
from annotation import interim
from annotation.collection import stopping
from annotation.models import Annotator, Study
from annotation.team import audit, blinding

CHANGED_SETTINGS = "changed the analysis settings"
OPENED = "opened"
REMOVED_ASSISTING_JUDGE = "removed a judge that assists the estimates"
STATE_ACTIONS = (OPENED, Study.State.PAUSED, Study.State.CLOSED)
_By = Annotator.ExcludedBy


def note_settings(study: Study, names: list[str], actor: str) -> None:
    """Log a change to these analysis settings, if the study is preregistered and has opened."""
    names = [name for name in names if name not in UNREGISTERED]
    if names and study.opened_at and study.procedure.preregistration:
        audit.record(study, actor, CHANGED_SETTINGS, ", ".join(names))


def settings_changed(study: Study) -> list[str]:
    """Return the names of the analysis settings that were changed after the study opened."""
    details = study.events.filter(action=CHANGED_SETTINGS).values_list("detail", flat=True)
    return sorted({name for detail in details for name in detail.split(", ")})


def deviations(study: Study) -> list[Notice]:
    """Return a notice for each departure: exclusions by hand, removed judges, an early end and lifted blinding."""
    visible = blinding.visible_since(study)
    found = (*_of_people(study, visible), *_of_judges(study), *_of_the_ending(study), *_of_the_blinding(study, visible))
    return [Notice(code=code, message=message) for code, message in found]


def _of_people(study: Study, visible: datetime | None) -> Iterator[tuple[str, str]]:
    # A returned submission is excluded by the registered rules. A rejection is a researcher's decision.
    rejected = Q(excluded_by=_By.RECRUITER, exclusion_reason__icontains="rejected")
    excluded = study.annotators.filter(Q(excluded_by=_By.RESEARCHER) | rejected)
    if count := excluded.count():
        late = excluded.filter(excluded_at__gt=visible).count() if visible else 0
        when = f", {late:,} of them after the results were visible" * bool(late)
        yield "excluded_by_hand", f"The team excluded {counted(count, 'annotator')} by its own decision{when}."
    restored = study.events.filter(action="restored").exclude(actor="exclusion rule")
    if count := restored.values("annotator").order_by().distinct().count():
        waived = study.annotators.filter(rules_waived=True).count()
        against = f", {waived:,} of them against the registered rules" * bool(waived)
        yield "restored_by_hand", f"The team restored {counted(count, 'excluded annotator')}{against}."
    if count := study.events.filter(action="erased").exclude(actor="the annotator").count():
        yield "erased_by_hand", f"The team erased the answers of {counted(count, 'annotator')}."
    if count := study.events.filter(action="objected to erasure").values("annotator").order_by().distinct().count():
        yield "kept_by_hand", f"The team objected to the withdrawal of {counted(count, 'annotator')}."


def _of_judges(study: Study) -> Iterator[tuple[str, str]]:
    # Otherwise a team could run a judge again until it liked the estimates, and nobody would know.
    for event in study.events.filter(action=REMOVED_ASSISTING_JUDGE).order_by("pk"):
        yield "judge_removed", f"On {_day(event.created_at)}, the team {event.action}: {event.detail}."


def _of_the_ending(study: Study) -> Iterator[tuple[str, str]]:
    if shortfall := interim.shortfall(study):
        yield "closed_early", f"The team closed the study early, {shortfall}."
    for event in study.events.filter(action=stopping.RAISED).order_by("pk"):
        yield "ceiling_raised", f"On {_day(event.created_at)}, the team {event.action} {event.detail}."
    was_closed = False
    for event in study.events.filter(action__in=(Study.State.CLOSED, OPENED)).order_by("pk"):
        if was_closed and event.action == OPENED:
            yield "reopened", f"The study had been closed, and was opened again on {_day(event.created_at)}."
        was_closed = event.action != OPENED


def _of_the_blinding(study: Study, visible: datetime | None) -> Iterator[tuple[str, str]]:
    if lifted := study.events.filter(action=blinding.LIFTED).first():
        yield "unblinded", f'The blinding was lifted on {_day(lifted.created_at)}, for this reason: "{lifted.detail}".'
    if visible is None:
        return
    late = study.judgments.filter(status=USABLE, answers__applied=True, answers__created_at__gt=visible)
    if count := late.values("pk").distinct().count():
        given = counted(count, "usable judgment")
        yield "collected_after_sight", f"After the results were visible, annotators gave or corrected {given}."


def _day(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
