"""Applies the exclusion rules that the study set before launch.

They are applied when a run finishes or lapses, and not sooner: an answer can still be corrected, and a run that was
cut short would show which page was the check.
"""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.collection import calibration, exclusions, leases, surplus
from annotation.models import Annotator, Assignment, Exercise, Study
from annotation.specification.procedure import Outcome

ACTOR = "exclusion rule"


@dataclass(frozen=True)
class Score:
    right: int = 0
    wrong: int = 0

    @property
    def answered(self) -> int:
        return self.right + self.wrong


def score(annotator: Annotator, kind: Exercise.Kind) -> Score:
    """Count the annotator's right and wrong answers to one kind of check."""
    counts = Counter(annotator.check_answers.filter(exercise__kind=kind).values_list("right", flat=True))
    return Score(counts[True], counts[False])


def failed_checks(annotator: Annotator) -> str:
    """Return why the annotator's answers to checks break a rule, or an empty text if they break none."""
    rules = annotator.study.procedure.exclude_if
    if rules.failed_attention_checks:
        attention = score(annotator, Exercise.Kind.ATTENTION)
        if attention.wrong >= rules.failed_attention_checks:
            return f"failed {attention.wrong} of {attention.answered} attention checks"
    if rules.gold_accuracy_below:
        gold = score(annotator, Exercise.Kind.GOLD)
        if gold.answered and gold.right / gold.answered < rules.gold_accuracy_below:
            return f"right on {gold.right} of {gold.answered} gold tasks"
    return ""


def gave_no_answers(annotator: Annotator) -> bool:
    """Whether a finished run counts as having answered nothing.

    That is a run with no judgment and no answer to a calibration task. The exception is someone who answered a check
    and skipped no task: their lease lapsed and their tasks went to others, so they did all that they were asked.
    """
    if annotator.judgments.exists() or calibration.has_answered(annotator):
        return False
    skipped = annotator.assignments.filter(state=Assignment.State.SKIPPED).exclude(task=None)
    return skipped.exists() or not annotator.check_answers.exists()


def outcome_of_finishing(annotator: Annotator) -> Outcome:
    if gave_no_answers(annotator):
        return Outcome.NO_ANSWERS
    return Outcome.FAILED_CHECKS if not annotator.rules_waived and failed_checks(annotator) else Outcome.COMPLETED


def apply(annotator: Annotator) -> None:
    """Exclude the annotator if a rule says so, or else undo a rule's earlier exclusion.

    Leaves alone what a researcher or a recruiter decided. Needs the study's lock and the annotator's.
    """
    if annotator.has_withdrawn:
        # Their checks cannot be read. An objection brings them back, and applies the rules.
        _mark(annotator, applied=True)
        return
    unfinished = annotator.study.procedure.exclude_if.unfinished and not annotator.finished_at
    reason = "" if annotator.rules_waived else failed_checks(annotator) or ("did not finish" if unfinished else "")
    if not reason:
        lift(annotator)
    elif annotator.excluded_by in ("", exclusions.By.RULE) and reason != annotator.exclusion_reason:
        exclusions.exclude(annotator, reason, ACTOR, exclusions.By.RULE)
    _mark(annotator, applied=True)


def lift(annotator: Annotator) -> None:
    """Undo a rule's exclusion, as when a dropout comes back. Needs the study's lock and the annotator's."""
    if annotator.excluded_by == exclusions.By.RULE:
        exclusions.restore(annotator, ACTOR)
    _mark(annotator, applied=False)


def settle_if_due(study: Study) -> None:
    """Apply the rules to any dropouts who have not had them applied. Takes the study's lock."""
    if study.procedure.exclude_if and _unsettled_dropouts(study).exists():
        with transaction.atomic():
            settle_dropouts(Study.objects.locked(study.pk))


def _unsettled_dropouts(study: Study) -> QuerySet[Annotator]:
    return study.annotators.filter(rules_applied=False, finished_at=None, lease_until__lte=timezone.now())


def settle_dropouts(study: Study) -> None:
    """Free the places of lapsed leases, and apply the rules to their annotators. Needs the study's lock."""
    leases.settle_places(study)
    if study.procedure.exclude_if:
        for annotator in _unsettled_dropouts(study).select_for_update(no_key=True, skip_locked=True):
            apply(annotator)
        surplus.promote(study)


def _mark(annotator: Annotator, *, applied: bool) -> None:
    if annotator.rules_applied != applied:
        annotator.rules_applied = applied
        annotator.save(update_fields=["rules_applied"])
