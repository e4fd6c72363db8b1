"""From opening the link to consent."""

from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from annotation.collection import budget, calibration, leases, steps
from annotation.collection.recruiters import WrongLinkError
from annotation.collection.tokens import Ticket, Visit
from annotation.database.statements import every_row, execute, first_row
from annotation.models import Annotator, Arrival, LaterVisit, Study

Fate = Arrival.Fate
# Besides the study's status, which is also a reason.
TAKEN_PART, BARRED, REHEARSAL = "taken_part", "barred", "rehearsal"
_KNOWN = "SELECT annotator_id, session FROM annotation_recruiterid WHERE study_id = %s AND value = %s"
_KEEP_ID = """
INSERT INTO annotation_recruiterid (annotator_id, study_id, value, folded, session) VALUES (%s, %s, %s, %s, %s)"""
_SAME_BUT_FOR_CASE = "SELECT annotator_id FROM annotation_recruiterid WHERE study_id = %s AND folded = %s"
_QUERIES_UP_TO = "SELECT COUNT(*) FROM (SELECT 1 FROM annotation_query WHERE study_id = %s LIMIT %s) enough"
_HAS_CONSENTED = "SELECT 1 FROM annotation_arrival WHERE study_id = %s AND digest = %s AND fate = 'consented'"
_NOTE_ARRIVAL = """
INSERT INTO annotation_arrival (study_id, digest, fate, outcome) VALUES (%s, %s, %s, '')
ON CONFLICT (study_id, digest) DO UPDATE SET fate = excluded.fate
WHERE excluded.fate NOT IN ('', annotation_arrival.fate) AND annotation_arrival.fate <> 'consented'"""


class TurnedAwayError(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason


def known_annotator(study: Study, ticket: Ticket) -> Annotator | None:
    """Return the run that this participant has begun, if any. Raises TurnedAwayError if its session is another."""
    if (known := first_row(_KNOWN, study.pk, ticket.participant)) is None:
        return None
    if not constant_time_compare(known[1], ticket.session):
        raise TurnedAwayError(TAKEN_PART)
    return Annotator.objects.get(pk=known[0])


def visit_to(annotator: Annotator, key: str) -> Visit:
    """Return a visit to a run that has begun. The visit knows whether it has given its own consent."""
    return Visit(annotator.pk, key, key == annotator.first_visit or annotator.later_visits.filter(key=key).exists())


def consent_again(annotator: Annotator, key: str) -> None:
    """Records the consent of a visit other than the first. Harmless to repeat."""
    if key != annotator.first_visit and annotator.stage != Annotator.Stage.ENDED:
        visit = LaterVisit(
            annotator=annotator, key=key, consented_at=timezone.now() if annotator.consented_at else None
        )
        LaterVisit.objects.bulk_create([visit], ignore_conflicts=True)


def batch_size(study: Study) -> int:
    """The most pages that a batch can have."""
    tasks: int = first_row(_QUERIES_UP_TO, study.pk, study.tasks_per_annotator)[0]
    if record := study.procedure.factorial:
        tasks = record.batch_size(tasks, study.tasks_per_annotator)
    return tasks + study.procedure.other_pages


def check_welcome(study: Study, ticket: Ticket) -> None:
    """Raise TurnedAwayError unless this person, who has no run yet, may be shown the consent page."""
    if has_consented(study, ticket.participant):
        raise TurnedAwayError(TAKEN_PART)
    _check_same_kind(study, ticket)
    _check_not_barred(study, ticket)
    if reason := why_not_begin(study):
        raise TurnedAwayError(reason)


def _check_same_kind(study: Study, ticket: Ticket) -> None:
    """People and simulated annotators never share a study: whichever kind comes first keeps the other out."""
    if study.simulated and not ticket.simulated:
        raise TurnedAwayError(REHEARSAL)
    if ticket.simulated and not study.simulated and study.annotators.filter(simulated=False).exists():
        raise TurnedAwayError(Study.State.CLOSED)


def _check_not_barred(study: Study, ticket: Ticket) -> None:
    barred = study.procedure.bar
    for earlier in () if ticket.simulated or not barred else Study.objects.filter(slug__in=barred):
        if earlier.recruiter_ids.filter(value=ticket.participant).exists() or has_consented(
            earlier, ticket.participant
        ):
            raise TurnedAwayError(BARRED)


def why_no_place(study: Study) -> str:
    """Return the study's status if it cannot take a newcomer now, and otherwise an empty text."""
    return "" if study.state == Study.State.OPEN and leases.has_places(study) else study.status


def why_not_begin(study: Study, annotator: Annotator | None = None) -> str:
    """The same, for someone who has earned nothing yet. Those ahead of them may take the last places or the budget."""
    if reason := why_no_place(study):
        return reason
    return study.status if calibration.is_booked_up(study) or budget.is_promised(study, annotator) else ""


@transaction.atomic
def consent(study: Study, ticket: Ticket, opted_out: Sequence[str] = ()) -> Annotator:
    """Start the participant's run, or return the one that they have.

    Raises TurnedAwayError or WrongLinkError, and then nothing is stored.
    """
    # This locks their arrival, so a second consent of theirs waits here.
    is_first = note_arrival(study, ticket.participant, Fate.CONSENTED)
    if known := known_annotator(study, ticket):
        consent_again(known, ticket.visit)
        return known
    if not is_first:
        raise TurnedAwayError(TAKEN_PART)
    annotator = _enrol(study, ticket, opted_out)
    # As late as can be, since everyone in a launch waits for it in turn.
    annotator.study = study = Study.objects.locked(study.pk)
    _check_same_kind(study, ticket)
    _check_not_barred(study, ticket)
    if ticket.session and study.recruiter_ids.filter(session=ticket.session).exclude(annotator=annotator).exists():
        raise WrongLinkError
    if len(alike := every_row(_SAME_BUT_FOR_CASE, study.pk, ticket.participant.casefold())) > 1:
        Annotator.objects.filter(pk__in=[pk for (pk,) in alike]).update(has_similar_id=True)
    first_stage = steps.stages(study)[0]
    # Admission looks for a place itself.
    if first_stage != Annotator.Stage.TASKS and (reason := why_not_begin(study, annotator)):
        raise TurnedAwayError(reason)
    if not steps.enter(annotator, first_stage):
        raise TurnedAwayError(study.status)
    if ticket.simulated and not study.simulated:
        Study.objects.filter(pk=study.pk).update(simulated=True)
    return annotator


def _enrol(study: Study, ticket: Ticket, opted_out: Sequence[str]) -> Annotator:
    now = timezone.now()
    annotator = Annotator.objects.create(
        study=study,
        simulated=ticket.simulated,
        consented_at=now if study.consent else None,
        consent_version=study.consent_version if study.consent else "",
        first_visit=ticket.visit,
        opted_out=list(opted_out),
        started_at=now,
        admitted=False,
    )
    execute(_KEEP_ID, annotator.pk, study.pk, ticket.participant, ticket.participant.casefold(), ticket.session)
    return annotator


def note_arrival(study: Study, participant: str, fate: str = "") -> bool:
    """Record for the funnel that someone came, and what became of them. Return whether that changed the record.

    Consent is never overwritten, which keeps someone out after their id is erased.
    """
    with transaction.atomic(savepoint=False):
        return bool(execute(_NOTE_ARRIVAL, study.pk, Arrival.digest_of(study, participant), str(fate)))


def note_erasure(study: Study, participant: str, outcome: str) -> None:
    """Keeps, under the hash of their id, how the run ended, so that the study's link still shows their code."""
    note_arrival(study, participant, Fate.CONSENTED)
    study.arrivals.filter(digest=Arrival.digest_of(study, participant)).update(outcome=outcome)


def outcome_before_erasure(study: Study, participant: str) -> str:
    """Return how an erased participant's run ended. Empty for anyone who was not erased."""
    return (
        study.arrivals.filter(digest=Arrival.digest_of(study, participant)).values_list("outcome", flat=True).first()
        or ""
    )


def has_consented(study: Study, participant: str) -> bool:
    return first_row(_HAS_CONSENTED, study.pk, Arrival.digest_of(study, participant)) is not None
