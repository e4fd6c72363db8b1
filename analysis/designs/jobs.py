"""Periodic work: applies sizing, stopping rules and adaptive labelling to the studies that have them."""

from celery import shared_task
from django.db.models import Exists, OuterRef, Q

from analysis.designs import adaptive, sequential, sizing
from analysis.stats.design_schemas.conduct import ADAPTIVE, SEQUENTIAL
from annotation.models import SizingStep, Study


@shared_task
def steer_studies() -> None:
    """Queue `steer` for each study with a rule, so that none waits for another. Beat calls this every two seconds."""
    for study_id in steered_studies():
        steer.apply_async((study_id,), expires=10)


def steered_studies() -> list[int]:
    """Return the ids of the opened studies whose rule still has work to do.

    Closed ones count too, unless they size themselves: people at work still finish, and an exclusion changes the data.
    """
    has_steps = Exists(SizingStep.objects.filter(study=OuterRef("pk")))
    sized = (Q(may_grow=True) | Q(has_steps)) & ~Q(state=Study.State.CLOSED)
    ruled = Study.objects.filter(Q(design__contains=SEQUENTIAL) | Q(design__contains=ADAPTIVE) | sized)
    return list(ruled.exclude(opened_at=None).exclude(looks__is_last=True).values_list("pk", flat=True))


@shared_task
def steer(study_id: int) -> None:
    """Apply the study's rule to its present data. Safe when two workers run it at once."""
    if (study := Study.objects.filter(pk=study_id).first()) is None:
        return
    if study.procedure.sizing:
        sizing.steer(study)
    if study.procedure.stopping:
        sequential.steer(study)
    if study.procedure.adaptive and study.state != Study.State.CLOSED:
        adaptive.settle(study, study.procedure.adaptive.confidence)
