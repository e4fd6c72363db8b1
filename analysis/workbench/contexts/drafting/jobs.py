"""The life of a drafting job: proposed, started, claimed, ended, cancelled and resumed."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import Field

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.judges.options import DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, Limits
from analysis.judges.proposals import Actor, set_limits
from analysis.judges.runs import ABANDONED_AFTER, MOST_CRASHES, unattended
from analysis.llm import allowances, costs, endpoints
from analysis.models import DraftingJob, DraftingReply, Run
from analysis.providers.base import Reasoning
from analysis.workbench.contexts import scope
from analysis.workbench.contexts.drafting import prompt
from annotation.models import Study
from annotation.studies import context_fields
from annotation.team import audit

State = Run.State
Gap = tuple[int, str]  # a query's primary key, and an intended label
_USUAL_MAX_TOKENS = 2_000
_SETTINGS = (
    *("endpoint", "model", "prompt", "max_tokens", "temperature", "reasoning"),
    *("max_cost", "input_price", "output_price"),
)


class Options(Limits):
    model: str = Field(max_length=500, pattern=r"^[^\x00-\x1f\x7f]*$")
    provider: str = "openai"
    prompt: str | None = None
    reasoning: Reasoning = "none"
    temperature: float | None = Field(None, ge=0, le=2)
    limit: int | None = Field(None, ge=1, le=limits.TASKS)


def propose(study: Study, options: Options, actor: Actor) -> DraftingJob:
    """Checked, and not stored."""
    scope.refuse_unless_editable(study)
    endpoint, model = endpoints.find(options.provider), options.model.strip()
    is_local = endpoint.kind == endpoints.Kind.LOCAL
    # Loading a model reads any path that the server can, or downloads gigabytes.
    if is_local and not actor.administrator and not _has_run_here(model):
        raise endpoints.AdministratorsOnlyError("Only an administrator can run a local model for the first time.")
    first, second = costs.token_limits(_USUAL_MAX_TOKENS, options.max_tokens, options.reasoning, endpoint.kind)
    job = DraftingJob(
        study=study,
        endpoint=endpoint.name,
        kind=endpoint.kind,
        address=endpoint.address,
        model=model,
        prompt=prompt.checked(options.prompt or prompt.DEFAULT),
        fields=context_fields.paths_of(study),
        max_tokens=first,
        retry_tokens=second,
        reasoning=options.reasoning,
        temperature=options.temperature,
        query_ids=list(dict.fromkeys(query for query, _ in scope.lacking(study)))[: options.limit],
        concurrency=1 if is_local else DEFAULT_CONCURRENCY,
        timeout=DEFAULT_TIMEOUT,
        started_by=actor.name,
    )
    allowances.take_on(job, actor.account)
    set_limits(job, options)
    return job


def start(study: Study, options: Options, actor: Actor) -> DraftingJob:
    """A second click gives the job that the first began."""
    job = propose(Study.objects.get(pk=study.pk), options, actor)
    # Before the lock, since it reads every query. The worker looks again at what each lacks.
    missing = len(gaps(job))
    with transaction.atomic():
        job.fields = context_fields.paths_of(scope.lock(study))
        if other := under_way(study):
            if all(getattr(other, name) == getattr(job, name) for name in _SETTINGS):
                return other
            raise _busy(other)
        if not job.query_ids:
            raise InputError("No query lacks a draft, so there is nothing to ask for.")
        _queue(job, missing)
        audit.record(study, actor.name, "started drafting contexts", f"{job.model}, {job.requests:,} requests")
    return job


def resume(job: DraftingJob, given: Limits, actor: Actor) -> DraftingJob:
    missing = len(gaps(job))
    with transaction.atomic():
        study = scope.lock(job.study)
        job = DraftingJob.objects.get(pk=job.pk)
        allowances.take_on(job, actor.account)
        if other := under_way(study):
            if other == job and all(getattr(job, name) == value for name, value in given.given_limits().items()):
                return job
            raise _busy(other)
        if job.fields != context_fields.paths_of(study):
            raise InputError("The context fields have changed since this job began. Start a new one.")
        set_limits(job, given)
        _queue(job, missing)
    return job


def cancel(pk: int) -> None:
    """Replies that are in flight are still stored."""
    DraftingJob.objects.filter(pk=pk, state=State.WAITING).update(state=State.CANCELLED, message="")
    DraftingJob.objects.filter(pk=pk, state=State.RUNNING).update(state=State.CANCELLING, message="")
    _close_abandoned()


def under_way(study: Study) -> DraftingJob | None:
    return study.drafting_jobs.filter(state__in=Run.UNENDED).first()


def answered(job: DraftingJob) -> QuerySet[DraftingReply]:
    return job.replies.exclude(outcome=DraftingReply.Outcome.FAILED)


def gaps(job: DraftingJob) -> list[Gap]:
    """A job pays for no reply twice, even an unusable one. Requests that failed come last, so as to block nothing."""
    replies = job.replies.values_list("query_id", "intended_label", "outcome") if job.pk else ()
    outcomes = {(query, label): outcome for query, label, outcome in replies}
    chosen = set(job.query_ids)
    lacking = [gap for gap in scope.lacking(job.study) if gap[0] in chosen]
    failed = [gap for gap in lacking if outcomes.get(gap) == DraftingReply.Outcome.FAILED]
    return [gap for gap in lacking if gap not in outcomes] + failed


def next_due() -> int | None:
    """One runs at a time, so that drafting never takes every worker from the reports."""
    _close_abandoned()
    unended = DraftingJob.objects.filter(state__in=Run.UNENDED)
    if unended.exclude(unattended()).exists():
        return None
    return unended.order_by("pk").values_list("pk", flat=True).first()


def claim(pk: int) -> DraftingJob | None:
    """The number of the attempt is the claim. None if someone else has the job, or it has ended."""
    if next_due() != pk:
        return None
    job = DraftingJob.objects.get(pk=pk)
    free = DraftingJob.objects.filter(unattended(), pk=pk, attempts=job.attempts)
    job.attempts, job.crashes = job.attempts + 1, job.crashes + (job.state == State.RUNNING)
    if not free.update(state=State.RUNNING, heard_at=timezone.now(), attempts=job.attempts, crashes=job.crashes):
        return None
    if job.crashes >= MOST_CRASHES:
        end(job, State.FAILED, f"Its worker stopped {MOST_CRASHES} times with no reply, perhaps for lack of memory.")
        return None
    job.refresh_from_db()
    return job


def end(job: DraftingJob, state: str, message: str = "") -> None:
    """Gives up the claim. `waiting` hands the job to another worker."""
    claimed = DraftingJob.objects.filter(pk=job.pk, attempts=job.attempts)
    if state == State.DONE:
        # People may have written some of the drafts meanwhile.
        claimed.update(requests=answered(job).count())
    if not claimed.filter(state=State.RUNNING).update(state=state, message=message):
        claimed.filter(state=State.CANCELLING).update(state=state if state == State.DONE else State.CANCELLED)


def _queue(job: DraftingJob, missing: int) -> None:
    job.requests = missing + (answered(job).count() if job.pk else 0)
    job.state, job.crashes, job.message = State.WAITING if missing else State.DONE, 0, ""
    job.heard_at = timezone.now()
    job.save()


def _has_run_here(model: str) -> bool:
    same = Q(kind=endpoints.Kind.LOCAL, model=model)
    return Run.objects.filter(same).exists() or DraftingJob.objects.filter(same).exists()


def _busy(other: DraftingJob) -> InputError:
    return InputError(f"{other.model} is drafting for this study with other settings. Wait for it, or cancel it.")


def _close_abandoned() -> None:
    silent = DraftingJob.objects.filter(state=State.CANCELLING, heard_at__lte=timezone.now() - ABANDONED_AFTER)
    # Looked at every two seconds, and on SQLite even an empty update takes the write lock.
    if silent.exists():
        silent.update(state=State.CANCELLED)
