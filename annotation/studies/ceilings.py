"""Raises the budget or the most judgments per task of a study that sizes itself."""

from collections.abc import Mapping

from django.db import transaction
from pydantic import ValidationError

from analysis.common.errors import InputError, Option, copy_remedy, invalid
from analysis.stats.design_schemas.sizing import Raise, SizingRule
from annotation.collection import bars, budget, stopping
from annotation.models import Study
from annotation.studies import sizing
from annotation.studies.sizing_status import ceilings_in_words
from annotation.team import audit, blinding

NAMES = ("budget", "most_per_task")


@transaction.atomic
def raise_to(study: Study, given: Mapping[str, object], actor: str) -> bool:
    """Set the ceilings that are given to these larger totals. A study that one of them had ended grows again.

    Return whether anything changed. The same totals a second time change nothing.
    """
    study = Study.objects.locked(study.pk)
    if (rule := budget.rule_in_force(study)) is None or (record := sizing.record_of(study)) is None:
        raise InputError(f"The study '{study}' is not sizing itself. A draft's budget is among its settings.")
    if study.state == Study.State.CLOSED:
        raise InputError(f"The study '{study}' is closed. Open it again first.")
    if (raised := _raised(rule, given)) == rule:
        return False
    resumes = record.ended and record.rounds[-1].decision != "reached"
    if resumes:
        _check_can_resume(study, raised, record.sizes)
    is_blind = blinding.was_never_seen(study)
    step = Raise(
        budget=raised.budget, most_per_task=raised.most_per_task, after_rounds=len(record.rounds), blind=is_blind
    )
    sizing.add_step(study, step, may_grow=study.may_grow or resumes)
    audit.record(study, actor, stopping.RAISED, f"to {ceilings_in_words(raised, record.currency)}")
    return True


def _raised(rule: SizingRule, given: Mapping[str, object]) -> SizingRule:
    if not (changes := {name: given[name] for name in NAMES if given.get(name) not in (None, "")}):
        raise InputError("Give a new ", Option("budget"), " or ", Option("most_per_task"), ".")
    try:
        raised = SizingRule.model_validate(dict(rule) | changes)
    except ValidationError as error:
        raise invalid(error, SizingRule) from None
    for name in changes:
        if (before := getattr(rule, name)) is None:
            raise InputError(Option(name), " was not set when the study opened, so there is none to raise.")
        if getattr(raised, name) < before:
            raise InputError(Option(name), f" is {before:,}, and can only be raised. To end sooner, close the study.")
    return raised


def _check_can_resume(study: Study, rule: SizingRule, sizes: Mapping[str, int]) -> None:
    if bars.has_lasting_ids(study.procedure) and bars.has_forgotten_people(study):
        problem = f"The ids of the study '{study}' have been purged, so its annotators could take part again. "
        raise InputError(problem, "To collect afresh: ", copy_remedy(study))
    n = min(sizes.values())
    if rule.most_per_task is not None and rule.most_per_task <= n:
        raise InputError(Option("most_per_task"), f" must be over {n:,} for the study to grow.")
    if sizing.Scale.of(study).affordable(rule.budget, sizes, budget.paid_runs(study)) <= n:
        raise InputError(Option("budget"), " would not pay for one more judgment of every task. Raise it further.")
