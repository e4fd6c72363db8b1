"""What each outcome's code does on Prolific."""

from collections.abc import Sequence
from typing import Any

from annotation.models import Study
from annotation.recruiters.prolific import replies
from annotation.specification.procedure import PAID_IN_FULL, Outcome

_TYPES = {
    Outcome.COMPLETED: "COMPLETED",
    Outcome.FAILED_CHECKS: "FAILED_ATTENTION_CHECK",
    Outcome.DECLINED: "NO_CONSENT",
}
_RETURN_REASONS = {
    Outcome.SCREENED_OUT: "Did not pass the comprehension check at the start.",
    Outcome.STOPPED: "Chose to stop before the end.",
    Outcome.DECLINED: "Did not consent to take part.",
    Outcome.NO_ANSWERS: "Did not answer any task.",
}


def completion_codes(study: Study) -> list[dict[str, Any]]:
    return [
        {"code": code, "code_type": _TYPES.get(outcome, "OTHER"), "actions": [_action(outcome)]}
        for code, outcome in outcomes(study).items()
    ]


def outcomes(study: Study) -> dict[str, Outcome]:
    """Return the outcome of each code. A code that outcomes share stands for the first of them."""
    found: dict[str, Outcome] = {}
    for outcome in Outcome:
        if code := study.code_for(outcome):
            found.setdefault(code, outcome)
    return found


def fault(study: Study, theirs: Sequence[replies.CompletionCode]) -> str:
    """Return what is wrong with the codes on Prolific, which may have been typed there by hand. Empty if nothing is."""
    actions = {each.code: {action.action for action in each.actions or []} for each in theirs}
    ours = outcomes(study)
    if missing := [code for code in ours if code not in actions]:
        return f"The study on Prolific lacks these completion codes: {', '.join(missing)}. Add them there."
    for code, outcome in ours.items():
        if outcome in PAID_IN_FULL and "REQUEST_RETURN" in actions[code]:
            return f"On Prolific, the code {code} asks people who earned the reward to return. Set it to manual review."
        if outcome not in PAID_IN_FULL and "AUTOMATICALLY_APPROVE" in actions[code]:
            return f"On Prolific, the code {code} pays people who did not finish. Set it to request a return."
    return ""


def _action(outcome: Outcome) -> dict[str, str]:
    # Never approved automatically: money moves only when a researcher has seen the amount.
    if outcome in PAID_IN_FULL:
        return {"action": "MANUALLY_REVIEW"}
    return {"action": "REQUEST_RETURN", "return_reason": _RETURN_REASONS[outcome]}
