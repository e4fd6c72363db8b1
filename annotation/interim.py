"""Whether more judgments are to come."""

from django.db.models import F

from analysis.common.vocabulary import counted
from analysis.stats.schemas import Notice
from annotation.models import Study
from annotation.models.work import leased_places

NOT_FINAL = "Collection has not ended, so these figures and p-values are not final."


def tasks_short(study: Study) -> int:
    return study.tallies.filter(usable__lt=F("wanted")).count()


def is_unfinished(study: Study) -> bool:
    """Whether a task is short of its N, or N may yet grow."""
    return study.may_grow or study.tallies.filter(usable__lt=F("wanted")).exists()


def is_interim(study: Study) -> bool:
    """From the opening until the study is filled, or is stopped or closed with nobody at work."""
    if not study.opened_at:
        return False
    if study.state == Study.State.CLOSED:
        return leased_places(study).exists()
    return is_unfinished(study)


def shortfall(study: Study) -> str:
    """Return how a study that a researcher closed fell short, to follow "closed". Empty if it did not."""
    if study.state != Study.State.CLOSED or study.stopped_by:
        return ""
    short = tasks_short(study)
    said = ["before its sizing rule had ended it"] * study.may_grow
    return ", ".join(said + [f"with {counted(short, 'task')} short of the target"] * bool(short))


def notices(study: Study) -> list[Notice]:
    """Return a warning if collection has not ended, or was cut short. None is stored: closing makes no new report."""
    if is_interim(study):
        return [Notice(code="not_final", message=NOT_FINAL)]
    if not (how := shortfall(study)):
        return []
    short = f", which leaves {counted(tasks_short(study), 'task')} short of the planned judgments"
    return [
        Notice(code="closed_short", message=f"A researcher closed the study{f' {how}' if study.may_grow else short}.")
    ]
