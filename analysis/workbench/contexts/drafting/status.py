"""What a drafting job would cost, and how it stands."""

from collections import Counter
from typing import Any

from analysis.common.vocabulary import counted, listing
from analysis.llm import status
from analysis.models import DraftingJob, DraftingReply
from analysis.models.contexts import barred_categories
from analysis.workbench.contexts.drafting import jobs, prompt

Outcome = DraftingReply.Outcome
_TYPICAL_TOKENS_PER_FIELD = 40


def estimate(job: DraftingJob) -> status.Estimate:
    """Returns what the job would send and cost. Sends nothing."""
    gaps = jobs.gaps(job)
    some = status.spread(gaps)
    queries = job.study.queries.in_bulk({query for query, _ in some})
    sample = (prompt.request(job, queries[query], label, with_picture=False) for query, label in some)
    what = f"{counted(len(gaps), 'context')} for {counted(len(job.query_ids), 'query', 'queries')}"
    words = status.Wording(
        noun="job",
        size=f"Drafting {what} takes {counted(len(gaps), 'request')} to {job.model}",
        worst_case="if every reply is at its longest",
        nothing_to_send=jobs.NOTHING_TO_ASK,
        notes=_notes(job, gaps) if gaps else [],
    )
    return status.estimate(job, len(gaps), sample, words, _TYPICAL_TOKENS_PER_FIELD * len(job.fields))


def describe(job: DraftingJob) -> dict[str, Any]:
    """Returns the API's JSON."""
    outcomes = Counter(job.replies.values_list("outcome", flat=True))
    parts = [f"{outcomes[Outcome.DRAFTED]:,} of {counted(job.requests, 'context')} drafted"]
    parts += [f"{outcomes[name]:,} {name}" for name in Outcome.values if name != Outcome.DRAFTED and outcomes[name]]
    settings = ("model", "prompt", "max_tokens", "temperature", "reasoning", "concurrency", "timeout")
    return status.describe(job, "Drafting", parts) | {
        "progress": {"done": outcomes.total() - outcomes[Outcome.FAILED], "total": job.requests},
        "outcomes": {name: outcomes[name] for name in Outcome.values},
        "provider": job.endpoint,
        "context_fields": job.fields,
        **{name: getattr(job, name) for name in (*settings, "input_price", "output_price", "max_cost")},
        "created_at": job.created_at,
    }


def _notes(job: DraftingJob, gaps: list[jobs.Gap]) -> list[str]:
    notes = []
    unusable = DraftingReply.objects.filter(job__study=job.study, outcome__in=[Outcome.INVALID, Outcome.REFUSED])
    if again := len(set(gaps) & set(unusable.values_list("query_id", "intended_label"))):
        notes.append(f"This asks again for {counted(again, 'context')} that got a refusal or an invalid reply before.")
    if barred := barred_categories(job.study):
        notes.append(f"Categories that are always unsafe get no drafts: {listing(barred)}.")
    return notes
