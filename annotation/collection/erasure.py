"""Stopping early, withdrawing, and erasure: the one case in which answers are thrown away."""

import hashlib
import re
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from annotation.collection import answer_removal, entry, exclusions, leases, recruiters, rules, steps
from annotation.collection.tokens import Visit
from annotation.models import Annotator, Assignment, RecruiterId, Study, Withdrawal
from annotation.models.study import CODE_ALPHABET
from annotation.signals import annotator_erased, annotator_removed, announce_change
from annotation.specification.procedure import Outcome
from annotation.team import audit

ASKED, ERASED, OBJECTED = "asked for erasure", "erased", "objected to erasure"
# The annotator's phrases state it too.
_TIME_TO_OBJECT = timedelta(days=14)
_THEMSELVES = "the annotator"
_CODE_LETTERS = 12


def stop(visit: Visit) -> None:
    """Ends the run and keeps its answers, if this visit may."""
    with steps.locked_run(visit.annotator_id) as annotator:
        if may_stop(annotator, visit):
            _end_run(annotator)
            rules.settle_dropouts(annotator.study)


def may_stop(annotator: Annotator, visit: Visit) -> bool:
    """Whether this visit may end the run.

    Someone who only knows the id must not cost its owner their pay. So the visit must have given the consent or an
    answer, unless the run is paid however it ends.
    """
    return annotator.is_held_up or has_given(annotator, visit)


def withdraw(visit: Visit) -> None:
    """Ends the run and erases what this visit gave.

    Others may know the id, so the other visits' answers are only withheld, until owners have had time to object.
    """
    with steps.locked_run(visit.annotator_id) as annotator:
        if annotator.erased_at:
            return
        if earlier := Withdrawal.objects.filter(annotator=annotator).first():
            if visit.key != annotator.first_visit and visit.key not in earlier.rows:
                return
            answer_removal.put_back(earlier.rows)
        if has_given(annotator, visit) and _answering_visits(annotator) <= {visit.key}:
            _erase(annotator, _THEMSELVES)
            return
        _end_run(annotator)
        answer_removal.delete_answers_of_visit(annotator, visit.key)
        _withhold(annotator)


def object_to_erasure(study: Study, pseudonym: str, reason: str, actor: str) -> None:
    """Cancel a waiting erasure, on an owner's word that someone else used the id.

    The withheld answers count again, and the run stays ended.
    """
    if not reason.strip():
        raise InputError("The reason is empty. Say why you think that another person asked for the erasure.")
    with steps.locked_run(find(study, pseudonym).pk) as annotator:
        if (withdrawal := Withdrawal.objects.filter(annotator=annotator).first()) is None:
            raise InputError(f"No erasure of {listing([pseudonym])} is waiting, so there is nothing to object to.")
        answer_removal.put_back(withdrawal.rows)
        withdrawal.delete()
        annotator.erasure_requested_at = None
        annotator.save(update_fields=["erasure_requested_at"])
        if not annotator.excluded_at:
            exclusions.count_again(annotator)
        if annotator.admitted and study.procedure.exclude_if:
            rules.apply(annotator)
        leases.settle_places(annotator.study)
        audit.record(study, actor, OBJECTED, reason.strip(), annotator)
        annotator.study.count_change()


def erase_if_due(study: Study) -> None:
    """Erase those whose withdrawal nobody objected to in time.

    An earlier version stored such a request without withholding the answers. Those are withheld now, and their wait
    starts.
    """
    due = Q(withdrawal=None) | Q(withdrawal__erase_at__lte=timezone.now())
    asking = study.annotators.filter(due, erasure_requested_at__isnull=False)
    for pk in list(asking.values_list("pk", flat=True)):
        with steps.locked_run(pk) as annotator:
            if not asking.filter(pk=pk).exists():
                continue
            if Withdrawal.objects.filter(annotator=annotator).exists():
                _erase(annotator, _THEMSELVES)
            else:
                _end_run(annotator)
                _withhold(annotator)


def erase(annotator: Annotator, actor: str) -> None:
    """Erase an annotator's answers and id at once, at a researcher's request."""
    with steps.locked_run(annotator.pk) as locked:
        if not locked.erased_at:
            _erase(locked, actor)


def find(study: Study, who: str) -> Annotator:
    """Return the annotator with this pseudonym or participant id."""
    named = study.annotators.filter(Q(pseudonym=who.strip()) | Q(recruiter_id__value=who.strip())).first()
    if named is None or named.erased_at:
        raise InputError(f"The study '{study}' holds nothing under that pseudonym or participant id. Check it.")
    return named


def withdrawal_code(visit: Visit) -> str:
    """Return the code with which a visit's answers can be withdrawn later.

    It follows from the visit's random key alone, so it outlives a change of the secret key.
    """
    number = int.from_bytes(hashlib.sha256(f"withdrawal.{visit.key}".encode()).digest())
    letters = "".join(
        CODE_ALPHABET[number // len(CODE_ALPHABET) ** place % len(CODE_ALPHABET)] for place in range(_CODE_LETTERS)
    )
    return f"{visit.annotator_id}-{letters[:4]}-{letters[4:8]}-{letters[8:]}"


def visit_of(study: Study, code: str) -> Visit | None:
    """Return the visit that a withdrawal code belongs to, or None if the code is wrong."""
    typed = re.sub(r"[^0-9A-Z]", "", code.upper())
    number = typed[:-_CODE_LETTERS]
    annotator = study.annotators.filter(pk=number).first() if number.isdecimal() and len(number) < 18 else None
    if annotator is None:
        return None
    keys = {annotator.first_visit, *annotator.later_visits.values_list("key", flat=True), *_answering_visits(annotator)}
    visits = (Visit(annotator.pk, key) for key in keys if key)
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
    steps.end(annotator, Outcome.NO_PLACE if annotator.is_held_up else Outcome.STOPPED)
    if annotator.lease_until or annotator.study.procedure.calibration_tasks:
        leases.release([annotator])
        annotator.assignments.filter(state=Assignment.State.OPEN).update(state=Assignment.State.DROPPED)
    if annotator.lease_until:
        annotator.lease_until = min(annotator.lease_until, timezone.now())
        annotator.save(update_fields=["lease_until"])
        announce_change(annotator.study_id)


def _withhold(annotator: Annotator) -> None:
    """Move the annotator's answers out of the results, to be erased once owners have had time to object."""
    rows, now = answer_removal.take_out(annotator), timezone.now()
    Withdrawal.objects.update_or_create(
        annotator=annotator, defaults={"rows": rows}, create_defaults={"rows": rows, "erase_at": now + _TIME_TO_OBJECT}
    )
    Annotator.objects.filter(pk=annotator.pk, erasure_requested_at=None).update(erasure_requested_at=now)
    audit.record(annotator.study, _THEMSELVES, ASKED, annotator=annotator)
    annotator_removed.send(Annotator, study=annotator.study, erased=True)


def _erase(annotator: Annotator, actor: str) -> None:
    """Delete the annotator's answers and id.

    The pseudonym, the condition and how the run ended stay, for the funnel and for cleaning past exports.
    """
    study, names = annotator.study, [annotator.pseudonym]
    _end_run(annotator)
    answer_removal.delete_all_answers(annotator)
    Withdrawal.objects.filter(annotator=annotator).delete()
    annotator.assignments.all().delete()
    annotator.events.update(detail="")
    recruiters.of(study).forget(study, annotator)
    if known := RecruiterId.objects.filter(annotator=annotator).first():
        names.append(known.value)
        entry.note_erasure(study, known.value, annotator.outcome)
        known.delete()
    Annotator.objects.filter(pk=annotator.pk).update(
        erased_at=timezone.now(),
        erasure_requested_at=None,
        opted_out=[],
        has_similar_id=False,
        excluded_at=None,
        exclusion_reason="",
        excluded_by="",
        rules_applied=True,
    )
    audit.record(study, actor, ERASED, annotator=annotator)
    annotator_removed.send(Annotator, study=study, erased=True)
    annotator_erased.send(Annotator, study=study, names=names)
