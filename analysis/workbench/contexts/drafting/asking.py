"""Carries out a drafting job."""

from collections.abc import Iterator

from django.db import DatabaseError

from analysis.judges.workers import is_shutting_down
from analysis.llm import endpoints
from analysis.llm.sender import Sender, broke
from analysis.models import DraftingJob, Run
from analysis.providers.base import Reply, SetupError
from analysis.workbench.contexts import scope
from analysis.workbench.contexts.drafting import jobs, prompt
from analysis.workbench.contexts.drafting.recording import Question, Recorder
from annotation.models import Study

State = Run.State


def take(pk: int) -> None:
    if is_shutting_down() or not (job := jobs.claim(pk)):
        return
    try:
        ending = _Drafter(job).send_all(_questions(job))
    except SetupError as error:
        ending = State.FAILED, str(error)
    except DatabaseError:
        # The claim lapses, and the job goes on when the database is back.
        raise
    except Exception as error:
        jobs.end(job, *broke(error))
        raise
    jobs.end(job, *ending)


def _questions(job: DraftingJob) -> Iterator[Question]:
    for pk, label in list(jobs.gaps(job)):
        # Someone may have written it since the job began.
        if scope.lacks(job.study, pk, label) and (query := job.study.queries.filter(pk=pk).first()):
            yield Question(pk, label, prompt.request(job, query, label))


class _Drafter(Sender[Question]):
    def __init__(self, job: DraftingJob) -> None:
        self._study_id, self._recorder = job.study_id, Recorder(job)
        super().__init__(job, endpoints.key_for(job.as_run()), self._recorder)

    def on_tick(self) -> None:
        if not scope.is_editable(Study.objects.get(pk=self._study_id)):
            self.stop(State.CANCELLED, "The study has opened.")
        elif is_shutting_down():
            self.stop(State.WAITING)

    def on_reply(self, question: Question, reply: Reply) -> bool:
        self._recorder.store_reply(question, reply)
        return reply.ending != "cut_short"
