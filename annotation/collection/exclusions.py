"""Takes an annotator's work out of the analysis, and puts it back. Neither touches their run or their pay."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from analysis.stats.errors import InputError
from analysis.stats.vocabulary import EXCLUDED, SURPLUS, USABLE
from annotation.collection import leases
from annotation.models import Annotator, Study, Tally
from annotation.signals import announce_change


@transaction.atomic
def exclude(study: Study, pseudonym: str, reason: str) -> None:
    if not reason.strip():
        raise InputError("--reason is empty. Say why the annotator is excluded.")
    annotator = _begin_change(study, pseudonym)
    leases.release([annotator])
    annotator.excluded_at, annotator.exclusion_reason = annotator.excluded_at or timezone.now(), reason.strip()
    annotator.save(update_fields=["excluded_at", "exclusion_reason"])
    usable = annotator.judgments.filter(status=USABLE)
    tallies = Tally.objects.filter(task_id__in=usable.values("task_id"))
    tallies.update(usable=F("usable") - 1, revision=F("revision") + 1)
    usable.update(status=EXCLUDED)
    announce_change(study.pk)


@transaction.atomic
def restore(study: Study, pseudonym: str) -> None:
    """A judgment whose place has gone to someone else comes back as surplus."""
    annotator = _begin_change(study, pseudonym)
    leases.release_lapsed(study)
    Annotator.objects.filter(pk=annotator.pk).update(excluded_at=None, exclusion_reason="")
    for judgment in annotator.judgments.filter(status=EXCLUDED):
        tally = Tally.objects.filter(task_id=judgment.task_id)
        has_room = tally.filter(wanted=None).exists() or tally.filter(leases.HAS_FREE_PLACE).exists()
        tally.update(usable=F("usable") + int(has_room), revision=F("revision") + 1)
        judgment.status = USABLE if has_room else SURPLUS
        judgment.save(update_fields=["status"])
    announce_change(study.pk)


def _begin_change(study: Study, pseudonym: str) -> Annotator:
    Study.objects.locked(study.pk).count_change()
    annotator = study.annotators.filter(pseudonym=pseudonym).first()
    if annotator is None:
        raise InputError(f"The study '{study}' has no annotator '{pseudonym}'. Use a pseudonym from annotators.csv.")
    return leases.locked_annotator(annotator.pk)
