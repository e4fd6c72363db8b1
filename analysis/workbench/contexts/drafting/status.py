"""What a drafting job would cost, and how it stands."""

from collections import Counter
from dataclasses import dataclass
from math import ceil
from typing import Any

from analysis.common.vocabulary import counted, listing
from analysis.llm import allowances, costs, endpoints
from analysis.llm.costs import Tokens, amount
from analysis.models import DraftingJob, DraftingReply, Run
from analysis.models.contexts import barred_categories
from analysis.workbench.contexts.drafting import jobs, prompt

State, Outcome = Run.State, DraftingReply.Outcome
# Beyond this many requests, tokens are counted on an even spread of them.
_MOST_COUNTED = 900
_OPENINGS = {
    State.WAITING: "Waiting to start",
    State.RUNNING: "Drafting",
    State.CANCELLING: "Cancelling once the replies in flight are stored",
    State.DONE: "Done",
    State.FAILED: "Stopped",
    State.CANCELLED: "Cancelled",
    State.CAPPED: "Stopped by its cap",
}


@dataclass(frozen=True)
class Estimate:
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    most_cost: float | None
    cost_reason: str | None
    summary: str
    notes: list[str]


def estimate(job: DraftingJob) -> Estimate:
    """Sends nothing."""
    gaps, prices = jobs.gaps(job), job.as_run()
    spread = gaps[:: max(1, ceil(len(gaps) / _MOST_COUNTED))]
    queries = job.study.queries.in_bulk({query for query, _ in spread})
    typical = worst = Tokens()
    for query, label in spread:
        request = prompt.request(job, queries[query], label, with_picture=False)
        typical += prompt.typical(job, request)
        worst += costs.worst_of_both_tries(request, job.retry_tokens)
    typical, worst = (tokens.times(len(gaps) / max(1, len(spread))) for tokens in (typical, worst))
    cost, most = costs.price(prices, typical), costs.price(prices, worst)
    summary = (
        f"Drafting {counted(len(gaps), 'context')} for {counted(len(job.query_ids), 'query', 'queries')} takes "
        f"{counted(len(gaps), 'request')} to {job.model}, with about {typical.input:,} tokens in and "
        f"{typical.output:,} out."
    )
    if cost is not None and most is not None:
        cap = "There is no spending cap." if job.max_cost is None else f"The spending cap is {amount(job.max_cost)}."
        summary += f" That costs about {amount(cost)}, and {amount(most)} if every reply is at its longest. {cap}"
    elif job.kind != endpoints.Kind.LOCAL:
        summary += " With no prices, the cost is unknown."
    return Estimate(
        requests=len(gaps),
        input_tokens=typical.input,
        output_tokens=typical.output,
        cost=cost,
        most_cost=most,
        cost_reason=costs.NO_PRICES if cost is None else None,
        summary=summary if gaps else "No query lacks a draft, so there is nothing to ask for.",
        notes=_notes(job, gaps, typical) if gaps else [],
    )


def describe(job: DraftingJob) -> dict[str, Any]:
    prices, outcomes = job.as_run(), Counter(job.replies.values_list("outcome", flat=True))
    used, reserved = costs.used(prices), costs.reserved(prices)
    # Where no usage was reported at all, a cost of 0 would be a guess.
    cost = None if used == Tokens() != reserved else costs.price(prices, used)
    reason = costs.NO_PRICES if job.input_price is None else "The provider has reported no usage."
    parts = [f"{outcomes[Outcome.DRAFTED]:,} of {counted(job.requests, 'context')} drafted"]
    parts += [f"{outcomes[name]:,} {name}" for name in Outcome.values if name != Outcome.DRAFTED and outcomes[name]]
    settings = ("model", "prompt", "max_tokens", "temperature", "reasoning", "concurrency", "timeout")
    return {
        "id": job.pk,
        "state": job.state,
        "summary": f"{_OPENINGS[State(job.state)]}: {', '.join(parts)}.",
        "message": job.message or None,
        "progress": {"done": outcomes.total() - outcomes[Outcome.FAILED], "total": job.requests},
        "outcomes": {name: outcomes[name] for name in Outcome.values},
        "provider": job.endpoint,
        "context_fields": job.fields,
        **{
            name: getattr(job, name)
            for name in (*settings, "settings_ignored", "input_price", "output_price", "max_cost")
        },
        "input_tokens": used.input,
        "output_tokens": used.output,
        "cost": cost,
        "cost_reason": reason if cost is None else None,
        "most_cost": costs.price(prices, used + reserved),
        "started_by": job.started_by,
        "created_at": job.created_at,
    }


def _notes(job: DraftingJob, gaps: list[jobs.Gap], typical: Tokens) -> list[str]:
    notes = []
    unusable = DraftingReply.objects.filter(job__study=job.study, outcome__in=[Outcome.INVALID, Outcome.REFUSED])
    if again := len(set(gaps) & set(unusable.values_list("query_id", "intended_label"))):
        notes.append(f"This asks again for {counted(again, 'context')} that got a refusal or an invalid reply before.")
    if barred := barred_categories(job.study):
        notes.append(f"Categories that are always unsafe get no drafts: {listing(barred)}.")
    if not costs.fits_cap(job.as_run(), typical):
        notes.append("The spending cap will probably stop the job before its end.")
    notes += allowances.notes(job, typical)
    if obstacle := endpoints.obstacle(job.as_run()):
        notes.append(obstacle)
    return notes
