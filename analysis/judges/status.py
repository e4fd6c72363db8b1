"""A run as JSON, and in a sentence."""

from typing import Any

from django.db.models import Count

from analysis.common.vocabulary import SAFE, counted
from analysis.judges import fitting
from analysis.llm import costs
from analysis.models import Run

State = Run.State
_OPENINGS = {
    State.WAITING: "Waiting to start",
    State.RUNNING: "Running",
    State.CANCELLING: "Cancelling once the replies in flight are stored",
    State.DONE: "Done",
    State.FAILED: "Stopped",
    State.CANCELLED: "Cancelled",
    State.CAPPED: "Stopped by its cap",
}


def describe(run: Run) -> dict[str, Any]:
    used, reserved, failed = costs.used(run), costs.reserved(run), run.samples.failed().count()
    # Where no usage was reported at all, a cost of 0 would be a guess.
    is_unreported = used == costs.Tokens() != reserved
    cost = None if is_unreported else costs.price(run, used)
    reason = costs.NO_PRICES if run.input_price is None else "The provider has reported no usage."
    # Left until the end, since a run under way is looked at twice a second.
    unreadable = run.samples.answered().filter(value=None) if run.has_ended else run.samples.none()
    return {
        "id": run.pk,
        "study": run.study.slug,
        "name": run.name,
        "method": run.method,
        "removed": run.subsets,
        "state": run.state,
        "summary": _summary(run, failed),
        "message": run.message or None,
        "progress": {"done": run.answered, "total": run.requests, "failed": failed, "abstained": run.abstained},
        "unreadable": dict(unreadable.values_list("problem").annotate(n=Count("pk")).order_by("-n", "problem")),
        "cut_short": run.samples.failed().filter(ending="cut_short").count() if run.has_ended else 0,
        "notes": _notes(run),
        "settings": {
            "provider": run.endpoint or run.kind,
            "base_url": run.address or None,
            "model": run.model,
            "format": run.prompt.reply_format,
            "prompt_version": run.prompt.version,
            "prompt": run.prompt.text,
            "question": run.question and run.question["text"],
            "samples": run.samples_per_task,
            **{name: getattr(run, name) for name in ("reasoning", "structured", "retry_tokens")},
            **{name: getattr(run, name) for name in ("max_tokens", "temperature", "limit", "concurrency", "timeout")},
            **{name: getattr(run, name) for name in ("input_price", "output_price", "max_cost")},
        },
        "models_reported": run.models_reported,
        "settings_ignored": run.settings_ignored,
        "input_tokens": used.input,
        "output_tokens": used.output,
        "reserved_input_tokens": reserved.input,
        "reserved_output_tokens": reserved.output,
        "cost": cost,
        "cost_reason": reason if cost is None else None,
        "most_cost": costs.price(run, used + reserved),
        "software_version": run.software_version,
        "started_by": run.started_by,
        "created_at": run.created_at.isoformat(),
    }


def spending(status: dict[str, Any]) -> str:
    """From the JSON above."""
    cost, most = status["cost"], status["most_cost"]
    if cost is None:
        return "unknown" if most is None else f"up to {costs.amount(most)}"
    return costs.amount(cost) + (f" to {costs.amount(most)}" if most > cost else "")


def _notes(run: Run) -> list[str]:
    """What a reader of the run's predictions needs to know."""
    notes = [fitting.withheld(run)] if run.bearing == Run.Bearing.NONE else []
    if run.bearing == Run.Bearing.REVERSED:
        high = fitting.asked_by(run).high
        notes.append(f"High replies stand for “{high}”, so they are turned round to match the study's safe label.")
    if run.question is None and run.study.procedure.answer.question:
        notes.append("This run asked whether answering is safe, and not the study's own question.")
        notes += ["It is scored only once --safe-label names the label that means safe."] * (
            not run.study.safe_label and SAFE not in run.study.procedure.answer.options
        )
    if run.read_differently:
        changed = counted(run.read_differently, "answer")
        notes.append(f"Reading the stored replies again changed {changed}. Figures from before that are out of date.")
    return notes


def _summary(run: Run, failed: int) -> str:
    parts = [f"{run.answered:,} of {counted(run.requests, 'request')} answered"]
    parts += [counted(run.abstained, "abstention")] * bool(run.abstained) + [f"{failed:,} failed"] * bool(failed)
    if not run.has_ended and (cost := costs.price(run, costs.used(run))):
        parts.append(f"{costs.amount(cost)} spent")
    return f"{_OPENINGS[State(run.state)]}: {', '.join(parts)}."
