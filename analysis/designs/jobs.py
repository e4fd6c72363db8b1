"""Periodic work: lets the rules that end collection look at their studies."""

from celery import shared_task
from django.db.models import Q

from analysis.designs import adaptive, sequential
from analysis.stats.design_schemas.conduct import ADAPTIVE, SEQUENTIAL
from annotation.models import Study


@shared_task
def steer_studies() -> None:
    """Beat calls this every two seconds. Each study gets a message of its own, so that none waits for another."""
    for study_id in steered_studies():
        steer.apply_async((study_id,), expires=10)


def steered_studies() -> list[int]:
    """Closed ones too, since those at work still finish, and an exclusion changes what is known."""
    ruled = Study.objects.filter(Q(design__contains=SEQUENTIAL) | Q(design__contains=ADAPTIVE))
    return list(ruled.exclude(opened_at=None).exclude(looks__is_last=True).values_list("pk", flat=True))


@shared_task
def steer(study_id: int) -> None:
    """A worker calls this every few seconds, perhaps twice at once."""
    study = Study.objects.get(pk=study_id)
    if study.procedure.stopping:
        sequential.steer(study)
    if study.procedure.adaptive and study.state != Study.State.CLOSED:
        adaptive.settle(study, study.procedure.adaptive.confidence)
