"""Stopping early, withdrawing, and erasure: the one case in which answers are thrown away."""

import hashlib
import re

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from analysis.stats.errors import InputError
from annotation import recruiters
from annotation.collection import entry, exclusions, leases, rules, steps
from annotation.collection.tokens import Visit
from annotation.models import Annotator, Answer, Assignment, Event, RecruiterId, Study
from annotation.models.study import CODE_ALPHABET
from annotation.procedure import Outcome
from annotation.signals import announce_change

_THEMSELVES = "the annotator"
_CODE_LETTERS = 12


def stop(visit: Visit) -> None:
    """Ends the run and keeps its answers. An id alone cannot."""
    with steps.locked_run(visit.annotator_id) as annotator:
        if has_given(annotator, visit):
            _end_run(annotator)
            rules.settle_dropouts(annotator.study)


def withdraw(visit: Visit) -> None:
    """Erases what this visit gave. Others may know the id, so the rest waits for the researcher."""
    with steps.locked_run(visit.annotator_id) as annotator:
        if annotator.erased_at:
            return
        if has_given(annotator, visit):
            if _answering_visits(annotator) <= {visit.key}:
                _erase(annotator, _THEMSELVES)
                return
            _end_run(annotator)
            _delete_answers(annotator, Q(visit=visit.key))
        if not annotator.erasure_requested_at:
            annotator.erasure_requested_at = timezone.now()
            annotator.save(update_fields=["erasure_requested_at"])
            _log(annotator, _THEMSELVES, "asked for erasure")


def erase(annotator: Annotator, actor: str) -> None:
    with steps.locked_run(annotator.pk) as locked:
        if not locked.erased_at:
            _erase(locked, actor)


def find(study: Study, who: str) -> Annotator:
    named = study.annotators.filter(Q(pseudonym=who.strip()) | Q(recruiter_id__value=who.strip())).first()
    if named is None or named.erased_at:
        raise InputError(f"The study '{study}' holds nothing under that pseudonym or participant id. Check it.")
    return named


def withdrawal_code(visit: Visit) -> str:
    """Follows from the visit's random key alone, so it outlives a change of the secret key."""
    number = int.from_bytes(hashlib.sha256(f"withdrawal.{visit.key}".encode()).digest())
    letters = "".join(
        CODE_ALPHABET[number // len(CODE_ALPHABET) ** place % len(CODE_ALPHABET)] for place in range(_CODE_LETTERS)
    )
    return f"{visit.annotator_id}-{letters[:4]}-{letters[4:8]}-{letters[8:]}"


def visit_of(study: Study, code: str) -> Visit | None:
    typed = re.sub(r"[^0-9A-Z]", "", code.upper())
    number = typed[:-_CODE_LETTERS]
    annotator = study.annotators.filter(pk=number).first() if number.isdecimal() and len(number) < 18 else None
    if annotator is None:
        return None
    visits = (Visit(annotator.pk, key) for key in {annotator.first_visit, *_answering_visits(annotator)} if key)
    return next(
        (visit for visit in visits if constant_time_compare(withdrawal_code(visit).replace("-", ""), typed)), None
    )


def has_given(annotator: Annotator, visit: Visit) -> bool:
    """Whether the visit gave the consent or an answer."""
    return visit.key == annotator.first_visit or visit.key in _answering_visits(annotator)


def _answering_visits(annotator: Annotator) -> set[str]:
    tables = (annotator.judgments, annotator.check_answers, annotator.replies)
    return {visit for rows in tables for visit in rows.values_list("visit", flat=True)}


def _end_run(annotator: Annotator) -> None:
    if annotator.stage == Annotator.Stage.ENDED or not annotator.started_at:
        return
    if annotator.finished_at:
        # Only the optional pages were left.
        steps.enter(annotator, Annotator.Stage.ENDED)
        return
    steps.end(annotator, Outcome.STOPPED)
    if annotator.lease_until:
        leases.release([annotator])
        annotator.assignments.filter(state=Assignment.State.OPEN).update(state=Assignment.State.DROPPED)
        annotator.lease_until = min(annotator.lease_until, timezone.now())
        annotator.save(update_fields=["lease_until"])
        announce_change(annotator.study_id)


def _erase(annotator: Annotator, actor: str) -> None:
    """Leaves the pseudonym, the condition and how the run ended, for the funnel and for cleaning past exports."""
    study = annotator.study
    _end_run(annotator)
    _delete_answers(annotator, Q())
    annotator.assignments.all().delete()
    annotator.tutorial_answers.all().delete()
    annotator.events.update(detail="")
    recruiters.of(study).forget(study, annotator)
    if known := RecruiterId.objects.filter(annotator=annotator).first():
        entry.note_arrival(study, known.value, entry.Fate.CONSENTED)
        known.delete()
    Annotator.objects.filter(pk=annotator.pk).update(
        erased_at=timezone.now(),
        erasure_requested_at=None,
        opted_out=[],
        excluded_at=None,
        exclusion_reason="",
        excluded_by="",
        rules_applied=True,
    )
    _log(annotator, actor, "erased")


def _delete_answers(annotator: Annotator, which: Q) -> None:
    judgments, checks = annotator.judgments.filter(which), annotator.check_answers.filter(which)
    answered = Q(task__in=judgments.values("task")) | Q(exercise__in=checks.values("exercise"))
    annotator.assignments.filter(answered).update(state=Assignment.State.DROPPED)
    exclusions.reopen_places(judgments)
    Answer.objects.filter(Q(judgment__in=judgments) | Q(check_answer__in=checks)).delete()
    for rows in (judgments, checks, annotator.replies.filter(which), annotator.problems.filter(which)):
        rows.delete()
    leases.settle_places(annotator.study)
    annotator.study.count_change()


def _log(annotator: Annotator, actor: str, action: str) -> None:
    Event.objects.create(study_id=annotator.study_id, annotator=annotator, actor=actor, action=action)
