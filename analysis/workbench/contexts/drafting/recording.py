"""Stores what a job's requests bring."""

from typing import NamedTuple, Self

from django.db import transaction

from analysis.common.errors import InputError
from analysis.llm.usage import Accounts
from analysis.models import Draft, DraftingJob, DraftingReply
from analysis.providers.base import Reply, Request
from analysis.workbench.contexts import scope, tasks
from analysis.workbench.contexts.drafting import prompt
from annotation.models import Study
from annotation.studies import context_fields

Outcome = DraftingReply.Outcome


class Question(NamedTuple):
    query_id: int
    intended_label: str
    request: Request

    def asking(self, request: Request) -> Self:
        return self._replace(request=request)


class Recorder(Accounts[Question]):
    def __init__(self, job: DraftingJob) -> None:
        super().__init__(job, job.as_run())
        self._job = job

    @transaction.atomic
    def store_reply(self, question: Question, reply: Reply) -> None:
        study, job = Study.objects.locked(self._job.study_id), self._job
        outcome, problem = self._draft(study, question, reply)
        self._store(study, question, outcome=outcome, problem=problem, text=reply.text, model=reply.model)
        job.settings_ignored = sorted({*job.settings_ignored, *reply.ignored})
        self.pay_for(question, reply, settings_ignored=job.settings_ignored)

    @transaction.atomic
    def store_failure(self, question: Question, message: str) -> None:
        self._store(Study.objects.locked(self._job.study_id), question, outcome=Outcome.FAILED, problem=message)

    def _draft(self, study: Study, question: Question, reply: Reply) -> tuple[str, str]:
        if reply.ending == "refused":
            return Outcome.REFUSED, "The model or its provider refused."
        if reply.ending == "cut_short":
            return Outcome.FAILED, f"The reply was cut off at {question.request.max_tokens:,} tokens."
        if not scope.is_editable(study) or self._job.fields != context_fields.paths_of(study):
            return Outcome.UNUSED, "The study opened, or its fields changed, before this reply came."
        if not scope.lacks(study, question.query_id, question.intended_label):
            return Outcome.UNUSED, "The query no longer needed a draft when this reply came."
        try:
            texts = prompt.read(reply, self._job.fields)
        except InputError as error:
            return Outcome.INVALID, str(error)
        try:
            with transaction.atomic():
                Draft.objects.create(
                    study=study,
                    query_id=question.query_id,
                    intended_label=question.intended_label,
                    texts=texts,
                    model=reply.model,
                    prompt=question.request.turns[0].text,
                )
                tasks.publish(study, question.query_id)
        except InputError as error:
            return Outcome.UNUSED, str(error)
        return Outcome.DRAFTED, ""

    def _store(self, study: Study, question: Question, **values: str) -> None:
        if study.queries.filter(pk=question.query_id).exists():
            place = {"query_id": question.query_id, "intended_label": question.intended_label}
            self._job.replies.filter(outcome=Outcome.FAILED, **place).delete()
            # A claim that was taken for dead may have stored it meanwhile.
            self._job.replies.get_or_create(**place, defaults={"prompt": question.request.turns[0].text, **values})
