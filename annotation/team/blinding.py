"""Hides a study's labels from its own team while it collects. `team.guards` applies this to every route."""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from analysis.common import limits
from analysis.common.errors import InputError
from annotation import interim
from annotation.models import Event, Study
from annotation.team import audit

LIFTED, SEEN = "lifted the blinding", "first saw the results"


def is_blind(study: Study) -> bool:
    """A study that ended and collects again is blind again, unless its blinding was lifted."""
    return _asks_for_it(study) and interim.is_interim(study) and not study.events.filter(action=LIFTED).exists()


def reveal(study: Study, actor: str) -> bool:
    """Call this before showing labels or results, and show none if it says False. The first sight is logged."""
    if is_blind(study):
        return False
    if _asks_for_it(study) and not _sightings(study).exists():
        with transaction.atomic():
            Study.objects.locked(study.pk)
            if not _sightings(study).exists():
                audit.record(study, actor, SEEN)
    return True


def require_sight(study: Study, actor: str) -> None:
    if not reveal(study, actor):
        raise InputError(refusal(study))


def refusal(study: Study) -> str:
    return (
        f"The study '{study}' is blind: its labels and results stay hidden until collection ends. "
        f"An owner can lift that, as a deviation from the preregistration: casebench study unblind {study} --reason WHY"
    )


def visible_since(study: Study) -> datetime | None:
    return _sightings(study).values_list("created_at", flat=True).last()


@transaction.atomic
def lift(study: Study, reason: str, actor: str) -> None:
    """For good."""
    study = Study.objects.locked(study.pk)
    if not is_blind(study):
        raise InputError(f"The study '{study}' is not blind now, so there is nothing to lift.")
    if not 0 < len(reason := " ".join(reason.replace("\0", "").split())) <= limits.COMMENT_CHARACTERS:
        raise InputError(f"Say why the blinding is lifted, in 1 to {limits.COMMENT_CHARACTERS:,} characters.")
    audit.record(study, actor, LIFTED, reason)
    study.count_change()


def _asks_for_it(study: Study) -> bool:
    return bool(study.opened_at and (section := study.procedure.preregistration) and section.blind)


def _sightings(study: Study) -> QuerySet[Event]:
    return study.events.filter(action__in=(LIFTED, SEEN))
