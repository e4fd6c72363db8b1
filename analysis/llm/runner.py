"""The one job that calls a language model: start, cap, cancel and resume. Judging and drafting are two kinds of it.

A kind says what it lacks (`tally`, `questions`), how it stores what comes (`on_reply`, `on_failure`), and which
options it takes (`propose`, `confirm`, `prepare_to_resume`). `status` has the estimate and the usage that all share.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, NamedTuple, Self, TypeVar

from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.llm import allowances, endpoints
from analysis.llm.options import COMMAND_LINE, Actor, Limits
from analysis.llm.sender import Question, Sender, broke
from analysis.llm.usage import Usage
from analysis.models import ModelJob
from analysis.providers.base import Picture, Reply, SetupError
from annotation.jobs.runner import MOST_CRASHES, TAKEN_OVER_AFTER, Runner, is_shutting_down
from annotation.models import Image, Query, Study

State = ModelJob.State
Row = TypeVar("Row", bound=ModelJob)
# Later than a takeover, so that a command which is waiting to take a job over gets it first.
_CLOSED_AFTER = TAKEN_OVER_AFTER + timedelta(seconds=5)


class Tally(NamedTuple):
    requests: int
    answered: int


class ModelRunner(Runner[Row]):
    given_up = f"Its worker stopped {MOST_CRASHES} times with no reply, perhaps for lack of memory."

    def __init__(self, job: Row) -> None:
        super().__init__(job)
        self._running = self.claimed.filter(state=State.RUNNING)
        self.usage = Usage(job, self._running)
        self.sender = Sender(job, self.usage, self)
        # Called about twice a second. A state that it returns stops the job once the replies in flight are stored.
        self.watch: Callable[[], str | None] = lambda: State.WAITING if is_shutting_down() else None

    # What each kind supplies

    @classmethod
    @abstractmethod
    def propose(cls, study: Study, options: Any, actor: Actor) -> Row:
        """Returns the job that the options describe, checked and with nothing stored."""

    @classmethod
    @abstractmethod
    def confirm(cls, proposed: Row, study: Study, options: Any, actor: Actor) -> Row:
        """Under the study's lock, returns the job to queue: the proposed one, or an earlier one that is the same."""

    @classmethod
    @abstractmethod
    def prepare_to_resume(cls, job: Row, limits: Limits) -> None:
        """Under the study's lock, sets the limits on the job, or refuses."""

    @classmethod
    @abstractmethod
    def tally(cls, job: Row, /) -> Tally:
        """Counts the job's requests, and those of them that have a stored reply. It may be slow."""

    @abstractmethod
    def questions(self) -> Iterator[Question[Any]]:
        """Yields the requests that have no stored reply, so that none is paid for twice."""

    @abstractmethod
    def on_reply(self, question: Question[Any], reply: Reply) -> bool:
        """Stores and pays for the reply, in a transaction. Returns False if it was cut off before an answer."""

    @abstractmethod
    def on_failure(self, question: Question[Any], message: str) -> None:
        """Stores that the request was given up."""

    @classmethod
    def wrap_up(cls, job: Row, /) -> None:
        """Makes what follows from the stored replies, before the job ends in any way."""

    # Starting and stopping

    @classmethod
    def start(cls, study: Study, options: Limits, actor: Actor, *, foreground: bool = False) -> Row:
        """Queues a job and returns it. The same options again give the same job, so a second click starts nothing."""
        seen = cls.propose(Study.objects.get(pk=study.pk), options, actor)
        tally = cls.tally(seen)
        with transaction.atomic():
            job = cls.confirm(seen, Study.objects.locked(study.pk), options, actor)
            return cls._queue(job, seen, tally, foreground=foreground)

    @classmethod
    def resume(cls, job: Row, limits: Limits, actor: Actor = COMMAND_LINE, *, foreground: bool = False) -> Row:
        """Queues the job again, to ask only for what is missing."""
        seen = cls.model.objects.get(pk=job.pk)
        tally = cls.tally(seen)
        with transaction.atomic():
            Study.objects.locked(job.study_id)
            job = cls.model.objects.get(pk=job.pk)
            allowances.take_on(job, actor.account)
            cls.prepare_to_resume(job, limits)
            return cls._queue(job, seen, tally, foreground=foreground)

    @classmethod
    def _queue(cls, job: Row, seen: Row, tally: Tally, *, foreground: bool) -> Row:
        """`tally` was made before the study was locked, when the job stood as `seen`."""
        if job.pk and not job.has_ended:
            if not foreground:
                # The command that had it may have been killed. Workers now may take it, once it falls silent.
                cls.model.objects.filter(pk=job.pk).update(foreground=False)
            return job
        job.requests, job.answered = tally if job.answered == seen.answered else cls.tally(job)
        # It is done, unless replies are missing.
        job.state, job.message, job.foreground = State.DONE, "", foreground
        job.save()
        if job.answered < job.requests:
            if not foreground:
                cls.wake(job.pk)
            elif obstacle := endpoints.obstacle(job):
                raise InputError(obstacle)
            cls.retry(cls.model.objects.filter(pk=job.pk))
            job.refresh_from_db()
        return job

    @classmethod
    def cancel(cls, pk: int) -> bool:
        """A job that is running sends nothing more, and ends once the replies in flight are stored."""
        job = cls.model.objects.filter(pk=pk)
        changed = job.filter(state=State.WAITING).update(state=State.CANCELLED, message="")
        changed += job.filter(state=State.RUNNING).update(state=State.CANCELLING, message="")
        cls.tidy()
        return bool(changed)

    @classmethod
    def tidy(cls) -> None:
        """Ends the silent jobs that no worker may take over: one that was being cancelled, or a killed command's."""
        silent = cls.unended().filter(heard_at__lte=timezone.now() - _CLOSED_AFTER)
        orphans = silent.filter(Q(state=State.CANCELLING) | Q(foreground=True))
        for job in orphans:
            cls.wrap_up(job)
            message = "" if job.state == State.CANCELLING else "The command that ran it was stopped."
            orphans.filter(pk=job.pk).update(state=State.CANCELLED, message=message, claimed_at=None)

    # Carrying it out

    @classmethod
    def for_workers(cls) -> QuerySet[Row]:
        return super().for_workers().filter(foreground=False)

    @classmethod
    def claimable(cls) -> QuerySet[Row]:
        return super().claimable().exclude(state=State.CANCELLING)

    @classmethod
    def claim(cls, pk: int, *, out_of_turn: bool = False) -> Self | None:
        """A job that is claimed out of turn becomes the command's, and no worker may take it over."""
        runner = super().claim(pk, out_of_turn=out_of_turn)
        if runner:
            runner.claimed.update(foreground=out_of_turn, message="")
        return runner

    def work(self) -> None:
        try:
            key = endpoints.key_for(self.job)
            self.end(*self.sender.send_all(self.questions(), key))
        except SetupError as error:
            self.end(State.FAILED, str(error))
        except KeyboardInterrupt:
            self.end(State.CANCELLED)
            raise

    def on_tick(self) -> None:
        """Called about twice a second."""
        if not self._running.update(heard_at=timezone.now(), message=self.sender.held_up_by):
            self.sender.stop(State.CANCELLED)
        if state := self.watch():
            self.sender.stop(state)

    def pay_for(self, question: Question[Any], reply: Reply, *, is_answer: bool, **fields: object) -> None:
        """Counts a stored reply and its tokens. Any other fields of the job are stored in the same statement."""
        ignored = self.job.settings_ignored = sorted({*self.job.settings_ignored, *reply.ignored})
        answered = F("answered") + int(is_answer)
        self.usage.pay_for(question.request, reply, answered=answered, settings_ignored=ignored, **fields)

    def end(self, state: str, message: str = "", **fields: object) -> bool:
        """A job that was cancelled meanwhile ends as cancelled, unless it is done."""
        self.wrap_up(self.job)
        was_running = self._running.update(state=state, message=message, claimed_at=None, **fields)
        return bool(was_running) or super().end(state if state == State.DONE else State.CANCELLED, "", **fields)

    def fail(self, error: Exception) -> None:
        """A reply cannot be stored if its task was deleted meanwhile. The claim then lapses, as after an outage."""
        if not isinstance(error, IntegrityError):
            super().fail(error)

    def explain(self, error: Exception) -> str:
        return broke(error)


def picture_of(query: Query, *, with_content: bool = True) -> Picture | None:
    """Returns the query's image for a request, if it has one. An estimate needs no content."""
    if not query.image_id:
        return None
    image = Image.objects.get(pk=query.image_id) if with_content else Image(content=b"")
    return Picture(f"image/{image.format}", bytes(image.content))
