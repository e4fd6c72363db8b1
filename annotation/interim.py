"""Whether more judgments are to come."""

from django.db.models import F

from annotation.models import Study
from annotation.models.work import leased_places

NOT_FINAL = "Collection has not ended, so these figures and p-values are not final."


def tasks_short(study: Study) -> int:
    return study.tallies.filter(usable__lt=F("wanted")).count()


def is_interim(study: Study) -> bool:
    """From the opening until the study is filled, or is stopped or closed with nobody at work."""
    if not study.opened_at:
        return False
    if study.state == Study.State.CLOSED:
        return leased_places(study).exists()
    return study.tallies.filter(usable__lt=F("wanted")).exists()
