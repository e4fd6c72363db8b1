"""Takes an annotator's work out of the analysis, and puts it back. Neither withholds their pay."""

from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.common.vocabulary import EXCLUDED, SURPLUS, USABLE
from annotation.collection import leases
from annotation.models import Annotator, Judgment, Tally
from annotation.signals import annotator_removed
from annotation.team import audit

By = Annotator.ExcludedBy


def exclude(annotator: Annotator, reason: str, actor: str, by: By) -> None:
    """Mark the annotator and their judgments as excluded, and free their places.

    Needs the study's lock and the annotator's, and `leases.settle_places` afterwards.
    """
    leases.release([annotator])
    annotator.excluded_at = annotator.excluded_at or timezone.now()
    annotator.exclusion_reason, annotator.excluded_by = reason, by
    annotator.save(update_fields=["excluded_at", "exclusion_reason", "excluded_by"])
    reopen_places(annotator.judgments.all())
    # Rules exclude people all through a large study, so taking the report away each time would leave it none.
    if annotator.judgments.filter(status=USABLE).update(status=EXCLUDED) and by != By.RULE:
        annotator_removed.send(Annotator, study=annotator.study, erased=False)
    _record(annotator, actor, "excluded", reason)


def restore(annotator: Annotator, actor: str) -> None:
    """Undo an exclusion. Needs the study's lock and the annotator's."""
    if not annotator.excluded_at and not annotator.judgments.filter(status=EXCLUDED).exists():
        return
    annotator.excluded_at, annotator.exclusion_reason, annotator.excluded_by = None, "", ""
    annotator.save(update_fields=["excluded_at", "exclusion_reason", "excluded_by"])
    if not annotator.study.opened_at:
        # A file may have marked their answers to calibration tasks as well.
        annotator.check_answers.filter(status=EXCLUDED).update(status=USABLE)
    usable, surplus = count_again(annotator)
    _record(annotator, actor, "restored", f"{usable} usable, {surplus} surplus")


def count_again(annotator: Annotator) -> tuple[int, int]:
    """Makes their excluded judgments usable, or surplus where the place has gone. Returns how many of each."""
    leases.settle_places(annotator.study)
    excluded = list(annotator.judgments.filter(status=EXCLUDED))
    for judgment in excluded:
        tally = Tally.objects.filter(task_id=judgment.task_id)
        has_room = tally.filter(wanted=None).exists() or tally.filter(leases.HAS_FREE_PLACE).exists()
        tally.update(usable=F("usable") + int(has_room), revision=F("revision") + 1)
        judgment.status = USABLE if has_room else SURPLUS
        judgment.save(update_fields=["status"])
    surplus = sum(judgment.status == SURPLUS for judgment in excluded)
    return len(excluded) - surplus, surplus


def reopen_places(judgments: QuerySet[Judgment]) -> None:
    """Free the places of one annotator's usable judgments. Call it before they are excluded or deleted."""
    tallies = Tally.objects.filter(task_id__in=judgments.filter(status=USABLE).values("task_id"))
    tallies.update(usable=F("usable") - 1, revision=F("revision") + 1)


def _record(annotator: Annotator, actor: str, action: str, detail: str) -> None:
    audit.record(annotator.study, actor, action, detail, annotator)
    annotator.study.count_change()
