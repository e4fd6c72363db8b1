"""What a run would ask and cost, worked out without sending anything."""

from dataclasses import dataclass
from math import ceil
from urllib.parse import urlsplit

from analysis.common.vocabulary import counted
from analysis.judges import work
from analysis.llm import allowances, costs, endpoints
from analysis.llm.costs import Tokens, amount
from analysis.models import Run

# Beyond this many requests, tokens are counted on an even spread of them.
_MOST_COUNTED = 5_000


@dataclass(frozen=True)
class Estimate:
    name: str
    method: str
    judges: int
    tasks: int
    requests: int  # still to send
    stored: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    most_cost: float | None
    cost_reason: str | None
    max_cost: float | None
    resumes: int | None
    summary: str
    notes: list[str]


def estimate(run: Run) -> Estimate:
    scope = work.scope(run)
    gaps = list(work.gaps(run, scope.task_ids))
    spread = gaps[:: max(1, ceil(len(gaps) / _MOST_COUNTED))]
    typical = worst = Tokens()
    for question in work.questions(run, spread, with_pictures=False):
        typical += costs.typical(question.request)
        worst += costs.worst_of_both_tries(question.request, run.retry_tokens)
    typical, worst = (tokens.times(len(gaps) / max(1, len(spread))) for tokens in (typical, worst))
    cost, most_cost = costs.price(run, typical), costs.price(run, worst)
    stored = len(scope.task_ids) * len(run.subsets) * run.samples_per_task - len(gaps)
    notes = [f"{counted(stored, 'reply is', 'replies are')} stored, and will not be asked for again."] * bool(
        stored and gaps
    )
    if gaps and run.question:
        notes.append(f"The judge is asked the study's question: {run.question['text']}")
    if scope.without_text:
        notes.append(f"{counted(scope.without_text, 'task has', 'tasks have')} no query text, and cannot be judged.")
    if scope.with_image:
        notes.append(f"This provider takes no images, which leaves out {counted(scope.with_image, 'task')}.")
    if gaps and not costs.fits_cap(run, costs.used(run) + costs.reserved(run) + typical):
        notes.append("The spending cap will probably stop the run before its end.")
    notes += allowances.notes(run, typical)
    if gaps and (obstacle := endpoints.obstacle(run)):
        notes.append(obstacle)
    return Estimate(
        name=run.name,
        method=run.method,
        judges=len(run.subsets),
        tasks=len(scope.task_ids),
        requests=len(gaps),
        stored=stored,
        input_tokens=typical.input,
        output_tokens=typical.output,
        cost=cost,
        most_cost=most_cost,
        cost_reason=costs.NO_PRICES if cost is None else None,
        max_cost=run.max_cost,
        resumes=run.pk,
        summary=_summary(run, len(scope.task_ids), len(gaps), typical, worst),
        notes=notes,
    )


def _summary(run: Run, tasks: int, requests: int, typical: Tokens, worst: Tokens) -> str:
    what = counted(tasks, "task") + (f" in {len(run.subsets)} ways" if len(run.subsets) > 1 else "")
    if not requests:
        return f"{run.name} has judged {what} by {run.method} already, so there is nothing to send."
    where = f" at {urlsplit(run.address).netloc}" if run.address else ""
    size = (
        f"Judging {what} by {run.method} takes {counted(requests, 'request')} to {run.model}{where}, "
        f"with about {typical.input:,} tokens in and {typical.output:,} out."
    )
    cost, most_cost = costs.price(run, typical), costs.price(run, worst)
    if cost is None or most_cost is None:
        return size if run.kind == endpoints.Kind.LOCAL else f"{size} With no prices, the cost is unknown."
    cap = "There is no spending cap." if run.max_cost is None else f"The spending cap is {amount(run.max_cost)}."
    thinking = f" and its reply needs {run.retry_tokens:,} tokens for thinking" if run.retry_tokens else ""
    most = f"{amount(most_cost)} if every request is at its longest{thinking}, with any retries on top"
    return f"{size} That costs about {amount(cost)}, and {most}. {cap}"
