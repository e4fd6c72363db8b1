"""Records what an annotator sends."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from analysis.stats.vocabulary import EXCLUDED, SURPLUS, USABLE
from annotation.batches import batches
from annotation.collection import leases
from annotation.models import Annotator, Answer, Assignment, Judgment, Study, Tally
from annotation.signals import announce_change


@dataclass(frozen=True)
class Submission:
    annotator_id: int
    visit: str
    position: int
    form: str
    label: str
    comment: str = ""
    seconds: float | None = None


class Outcome(StrEnum):
    SAVED = "saved"
    # The same form came again with another answer; the first one stands.
    FORM_USED = "form_used"
    # The task was answered on another visit, or the run has ended; the earlier answer stands.
    LOCKED = "locked"


def record(submission: Submission) -> Outcome:
    """Returns after the commit."""
    with transaction.atomic():
        annotator = leases.locked_annotator(submission.annotator_id)
        if annotator.finished_at or _lease_stands(annotator):
            return _record(annotator, submission)
    # Places must be taken again, which needs the study's lock, and that comes before the annotator's.
    with transaction.atomic():
        study = Study.objects.locked(annotator.study_id)
        annotator = leases.locked_annotator(submission.annotator_id)
        leases.release_lapsed(study)
        annotator.refresh_from_db(fields=["holds_places"])
        return _record(annotator, submission)


def _lease_stands(annotator: Annotator) -> bool:
    """A lapsed lease whose places nobody has asked for is as good as a live one, unless the study has closed."""
    live = annotator.lease_until is not None and annotator.lease_until > timezone.now()
    return annotator.holds_places and (live or annotator.study.state != Study.State.CLOSED)


def _record(annotator: Annotator, submission: Submission) -> Outcome:
    if sent := Answer.objects.filter(form=submission.form).first():
        if (sent.label, sent.comment) != (submission.label, submission.comment):
            _keep_unapplied(sent.judgment_id, submission)
            return Outcome.FORM_USED
        return Outcome.SAVED if sent.applied else Outcome.LOCKED
    assignment = annotator.assignments.get(position=submission.position)
    if assignment.state == Assignment.State.ANSWERED:
        judgment = annotator.judgments.get(task_id=assignment.task_id)
        applied = _correct(annotator, judgment, submission)
    else:
        judgment, applied = _first_answer(annotator, assignment, submission), True
    Answer.objects.create(
        judgment=judgment, form=submission.form, label=submission.label, comment=submission.comment, applied=applied
    )
    if applied:
        announce_change(annotator.study_id)
    return Outcome.SAVED if applied else Outcome.LOCKED


def _keep_unapplied(judgment_id: int, submission: Submission) -> None:
    content = {"label": submission.label, "comment": submission.comment}
    key = hashlib.sha256(repr((submission.form, content)).encode()).hexdigest()[:32]
    Answer.objects.get_or_create(form=key, defaults={"judgment_id": judgment_id, "applied": False, **content})


def _first_answer(annotator: Annotator, assignment: Assignment, submission: Submission) -> Judgment:
    has_place = assignment.state == Assignment.State.OPEN
    if has_place and not annotator.holds_places:
        has_place = _resume(annotator, assignment)
    annotator.assignments.filter(pk=assignment.pk).update(state=Assignment.State.ANSWERED)
    Tally.objects.filter(task_id=assignment.task_id).update(
        held=F("held") - int(has_place), usable=F("usable") + int(has_place), revision=F("revision") + 1
    )
    if annotator.assignments.filter(state=Assignment.State.OPEN).exists():
        annotator.lease_until, annotator.holds_places = leases.lease_end(annotator.study), True
    else:
        annotator.finished_at, annotator.holds_places = annotator.finished_at or timezone.now(), False
    annotator.save(update_fields=["lease_until", "holds_places", "finished_at"])
    return Judgment.objects.create(
        study_id=annotator.study_id,
        task_id=assignment.task_id,
        annotator=annotator,
        label=submission.label,
        comment=submission.comment,
        status=USABLE if has_place else EXCLUDED if annotator.excluded_at else SURPLUS,
        simulated=annotator.simulated,
        seconds=submission.seconds,
        visit=submission.visit,
    )


def _resume(annotator: Annotator, current: Assignment) -> bool:
    """Takes back what places it can, and says whether the current task's is one. Nobody is asked for the rest."""
    welcome = annotator.excluded_at is None and annotator.study.state != Study.State.CLOSED
    retaken = leases.retake_free_places(annotator) if welcome else set()
    unanswered = annotator.assignments.filter(state=Assignment.State.OPEN).values_list("pk", "task_id")
    for lost in batches([pk for pk, task_id in unanswered if task_id not in retaken]):
        Assignment.objects.filter(pk__in=lost).update(state=Assignment.State.DROPPED)
    return current.task_id in retaken


def _correct(annotator: Annotator, judgment: Judgment, submission: Submission) -> bool:
    if annotator.finished_at or judgment.visit != submission.visit:
        return False
    judgment.label, judgment.comment = submission.label, submission.comment
    judgment.save(update_fields=["label", "comment"])
    Tally.objects.filter(task_id=judgment.task_id).update(revision=F("revision") + 1)
    return True
