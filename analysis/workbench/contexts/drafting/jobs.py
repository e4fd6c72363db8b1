"""Drafting as a job: it asks a model for the contexts that a study's queries lack, and stores them as drafts."""

from collections.abc import Iterator

from django.db import transaction
from django.db.models import Q
from pydantic import Field

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.llm import allowances, costs, endpoints
from analysis.llm.options import Actor, Limits, set_limits, starting_fields
from analysis.llm.runner import ModelRunner, State, Tally
from analysis.llm.sender import Question
from analysis.models import Draft, DraftingJob, DraftingReply, Run
from analysis.providers.base import Reasoning, Reply
from analysis.workbench.contexts import draft_tasks, scope
from analysis.workbench.contexts.drafting import prompt
from annotation.models import Study
from annotation.studies import context_fields
from annotation.team import audit

Outcome = DraftingReply.Outcome
NOTHING_TO_ASK = "No query lacks a draft, so there is nothing to ask for."
Gap = tuple[int, str]  # a query's primary key, and an intended label
_USUAL_MAX_TOKENS = 2_000
_SETTINGS = (
    *("endpoint", "model", "prompt", "max_tokens", "temperature", "reasoning"),
    *("max_cost", "input_price", "output_price"),
)


class Options(Limits):
    model: str = Field(max_length=500, pattern=r"^[^\x00-\x1f\x7f]*$")
    provider: str = Field("openai", description="the name of an endpoint")
    prompt: str | None = Field(None, description="with {query}, {aim} and {fields} (default: the built-in one)")
    reasoning: Reasoning = "none"
    temperature: float | None = Field(None, ge=0, le=2)
    limit: int | None = Field(
        None, ge=1, le=limits.TASKS, description="only the first so many queries that lack a draft"
    )


class DraftingRunner(ModelRunner[DraftingJob]):
    model, name, noun = DraftingJob, "drafting", "drafting job"

    @classmethod
    def propose(cls, study: Study, options: Options, actor: Actor) -> DraftingJob:
        scope.refuse_unless_editable(study)
        endpoint, model = endpoints.find(options.provider), options.model.strip()
        is_local = endpoint.kind == endpoints.Kind.LOCAL
        # Loading a model reads any path that the server can, or downloads gigabytes.
        if is_local and not actor.administrator and not _has_run_here(model):
            raise endpoints.AdministratorsOnlyError("Only an administrator can run a local model for the first time.")
        first, second = costs.token_limits(_USUAL_MAX_TOKENS, options.max_tokens, options.reasoning, endpoint.kind)
        lacking = [query for query, _ in scope.lacking(study)]
        query_ids = list(dict.fromkeys(lacking))[: options.limit]
        chosen = set(query_ids)
        job = DraftingJob(
            study=study,
            model=model,
            prompt=prompt.checked(options.prompt or prompt.DEFAULT),
            fields=context_fields.paths_of(study),
            max_tokens=first,
            retry_tokens=second,
            reasoning=options.reasoning,
            temperature=options.temperature,
            query_ids=query_ids,
            requests=sum(query in chosen for query in lacking),
            **starting_fields(endpoint, actor),
        )
        allowances.take_on(job, actor.account)
        set_limits(job, options)
        return job

    @classmethod
    def confirm(cls, proposed: DraftingJob, study: Study, options: Options, actor: Actor) -> DraftingJob:
        scope.refuse_unless_editable(study)
        proposed.fields = context_fields.paths_of(study)
        if other := cls.unended().filter(study=study).first():
            if all(getattr(other, name) == getattr(proposed, name) for name in _SETTINGS):
                return other
            raise _busy(other)
        if not proposed.query_ids:
            raise InputError(NOTHING_TO_ASK)
        detail = f"{proposed.model}, {proposed.requests:,} requests"
        audit.record(study, actor.name, "started drafting contexts", detail)
        return proposed

    @classmethod
    def prepare_to_resume(cls, job: DraftingJob, limits: Limits) -> None:
        scope.refuse_unless_editable(job.study)
        if other := cls.unended().filter(study=job.study).first():
            if other == job and all(getattr(job, name) == value for name, value in limits.given_limits().items()):
                return
            raise _busy(other)
        if job.fields != context_fields.paths_of(job.study):
            raise InputError("The context fields have changed since this job began. Start a new one.")
        set_limits(job, limits)

    @classmethod
    def tally(cls, job: DraftingJob) -> Tally:
        answered = _answered(job) if job.pk else 0
        return Tally(len(gaps(job)) + answered, answered)

    def questions(self) -> Iterator[Question[Gap]]:
        study = self.job.study
        for pk, label in gaps(self.job):
            # Someone may have written it since the job began.
            if scope.lacks(study, pk, label) and (query := study.queries.filter(pk=pk).first()):
                yield Question((pk, label), prompt.request(self.job, query, label))

    def on_tick(self) -> None:
        if not scope.is_editable(Study.objects.get(pk=self.job.study_id)):
            self.sender.stop(State.CANCELLED, "The study has opened, or now has factors.")
        super().on_tick()

    def on_reply(self, question: Question[Gap], reply: Reply) -> bool:
        study = Study.objects.locked(self.job.study_id)
        outcome, problem = self._draft(study, question, reply)
        self._store(study, question, outcome=outcome, problem=problem, text=reply.text, model=reply.model)
        self.pay_for(question, reply, is_answer=outcome != Outcome.FAILED)
        return reply.ending != "cut_short"

    def on_failure(self, question: Question[Gap], message: str) -> None:
        self._store(Study.objects.locked(self.job.study_id), question, outcome=Outcome.FAILED, problem=message)

    def end(self, state: str, message: str = "", **values: object) -> bool:
        if state == State.DONE:
            # People may have written some of the drafts meanwhile.
            values["requests"] = _answered(self.job)
        return super().end(state, message, **values)

    def _draft(self, study: Study, question: Question[Gap], reply: Reply) -> tuple[str, str]:
        """Makes a draft of the reply if it can, and returns the outcome and any problem."""
        query_id, label = question.gap
        if reply.ending == "refused":
            return Outcome.REFUSED, "The model or its provider refused."
        if reply.ending == "cut_short":
            return Outcome.FAILED, f"The reply was cut off at {question.request.max_tokens:,} tokens."
        if not scope.is_editable(study) or self.job.fields != context_fields.paths_of(study):
            return Outcome.UNUSED, "The study opened, or its fields changed, before this reply came."
        if not scope.lacks(study, query_id, label):
            return Outcome.UNUSED, "The query no longer needed a draft when this reply came."
        try:
            texts = prompt.read(reply, self.job.fields)
        except InputError as error:
            return Outcome.INVALID, str(error)
        try:
            with transaction.atomic():
                Draft.objects.create(
                    study=study,
                    query_id=query_id,
                    intended_label=label,
                    texts=texts,
                    model=reply.model,
                    prompt=question.request.turns[0].text,
                )
                draft_tasks.publish(study, query_id)
        except InputError as error:
            return Outcome.UNUSED, str(error)
        return Outcome.DRAFTED, ""

    def _store(self, study: Study, question: Question[Gap], **values: str) -> None:
        query_id, label = question.gap
        if study.queries.filter(pk=query_id).exists():
            place = {"query_id": query_id, "intended_label": label}
            self.job.replies.filter(outcome=Outcome.FAILED, **place).delete()
            # A claim that was taken for dead may have stored it meanwhile.
            self.job.replies.get_or_create(**place, defaults={"prompt": question.request.turns[0].text, **values})


def gaps(job: DraftingJob) -> list[Gap]:
    """Returns the drafts that the job has yet to ask for. Those whose request failed come last, to block nothing.

    A job pays for no reply twice, even an unusable one.
    """
    replies = job.replies.values_list("query_id", "intended_label", "outcome") if job.pk else ()
    outcomes = {(query, label): outcome for query, label, outcome in replies}
    chosen = set(job.query_ids)
    lacking = [gap for gap in scope.lacking(job.study) if gap[0] in chosen]
    failed = [gap for gap in lacking if outcomes.get(gap) == Outcome.FAILED]
    return [gap for gap in lacking if gap not in outcomes] + failed


def _answered(job: DraftingJob) -> int:
    return job.replies.exclude(outcome=Outcome.FAILED).count()


def _has_run_here(model: str) -> bool:
    same = Q(kind=endpoints.Kind.LOCAL, model=model)
    return Run.objects.filter(same).exists() or DraftingJob.objects.filter(same).exists()


def _busy(other: DraftingJob) -> InputError:
    return InputError(f"{other.model} is drafting for this study with other settings. Wait for it, or cancel it.")
