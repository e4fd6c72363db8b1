"""Takes an annotator's work out of the analysis, and puts it back. Neither withholds their pay."""

from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.stats.vocabulary import EXCLUDED, SURPLUS, USABLE
from annotation.collection import leases
from annotation.models import Annotator, Event, Judgment, Tally

By = Annotator.ExcludedBy


def exclude(annotator: Annotator, reason: str, actor: str, by: By) -> None:
    """Needs the study's lock and the annotator's, and `leases.settle_places` afterwards."""
    leases.release([annotator])
    annotator.excluded_at = annotator.excluded_at or timezone.now()
    annotator.exclusion_reason, annotator.excluded_by = reason, by
    annotator.save(update_fields=["excluded_at", "exclusion_reason", "excluded_by"])
    reopen_places(annotator.judgments.all())
    annotator.judgments.filter(status=USABLE).update(status=EXCLUDED)
    _record(annotator, actor, "excluded", reason)


def restore(annotator: Annotator, actor: str) -> None:
    """Needs both locks. A judgment whose place has gone to someone else comes back as surplus."""
    excluded = list(annotator.judgments.filter(status=EXCLUDED))
    if not annotator.excluded_at and not excluded:
        return
    annotator.excluded_at, annotator.exclusion_reason, annotator.excluded_by = None, "", ""
    annotator.save(update_fields=["excluded_at", "exclusion_reason", "excluded_by"])
    leases.settle_places(annotator.study)
    for judgment in excluded:
        tally = Tally.objects.filter(task_id=judgment.task_id)
        has_room = tally.filter(wanted=None).exists() or tally.filter(leases.HAS_FREE_PLACE).exists()
        tally.update(usable=F("usable") + int(has_room), revision=F("revision") + 1)
        judgment.status = USABLE if has_room else SURPLUS
        judgment.save(update_fields=["status"])
    surplus = sum(judgment.status == SURPLUS for judgment in excluded)
    _record(annotator, actor, "restored", f"{len(excluded) - surplus} usable, {surplus} surplus")


def reopen_places(judgments: QuerySet[Judgment]) -> None:
    """For one annotator's judgments, before they stop being usable."""
    tallies = Tally.objects.filter(task_id__in=judgments.filter(status=USABLE).values("task_id"))
    tallies.update(usable=F("usable") - 1, revision=F("revision") + 1)


def _record(annotator: Annotator, actor: str, action: str, detail: str) -> None:
    Event.objects.create(study_id=annotator.study_id, annotator=annotator, actor=actor, action=action, detail=detail)
    annotator.study.count_change()
