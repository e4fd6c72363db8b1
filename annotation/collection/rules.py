"""Applies the exclusion rules that the study set before launch.

They are applied when a run finishes or lapses, and not sooner: an answer can still be corrected, and a run that was
cut short would show which page was the check.
"""

from collections import Counter
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.collection import exclusions, leases, surplus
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
    counts = Counter(annotator.check_answers.filter(exercise__kind=kind).values_list("right", flat=True))
    return Score(counts[True], counts[False])


def failed_checks(annotator: Annotator) -> str:
    """The reason, if the annotator's answers to checks break a rule."""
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
    """Whether a finished run holds no judgment. Answers to checks count only if a lapse left them no task to skip."""
    if annotator.judgments.exists():
        return False
    skipped = annotator.assignments.filter(state=Assignment.State.SKIPPED).exclude(task=None)
    return skipped.exists() or not annotator.check_answers.exists()


def outcome_of_finishing(annotator: Annotator) -> Outcome:
    if gave_no_answers(annotator):
        return Outcome.NO_ANSWERS
    return Outcome.FAILED_CHECKS if not annotator.rules_waived and failed_checks(annotator) else Outcome.COMPLETED


def apply(annotator: Annotator) -> None:
    """Needs the study's lock and the annotator's. Leaves alone what a researcher or a recruiter decided."""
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
    """For a run that goes on after all. Needs both locks."""
    if annotator.excluded_by == exclusions.By.RULE:
        exclusions.restore(annotator, ACTOR)
    _mark(annotator, applied=False)


def settle_if_due(study: Study) -> None:
    if study.procedure.exclude_if and _unsettled_dropouts(study).exists():
        with transaction.atomic():
            settle_dropouts(Study.objects.locked(study.pk))


def _unsettled_dropouts(study: Study) -> QuerySet[Annotator]:
    return study.annotators.filter(rules_applied=False, finished_at=None, lease_until__lte=timezone.now())


def settle_dropouts(study: Study) -> None:
    """Frees their places and applies the rules to them. Needs the study's lock."""
    leases.settle_places(study)
    if study.procedure.exclude_if:
        for annotator in _unsettled_dropouts(study).select_for_update(no_key=True, skip_locked=True):
            apply(annotator)
        surplus.promote(study)


def _mark(annotator: Annotator, *, applied: bool) -> None:
    if annotator.rules_applied != applied:
        annotator.rules_applied = applied
        annotator.save(update_fields=["rules_applied"])
