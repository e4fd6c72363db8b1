"""Carries out a claimed run."""

import time
from collections.abc import Callable

from django.db import DatabaseError

from analysis.judges import predictions, runs, work
from analysis.judges.recording import Recorder
from analysis.llm import endpoints
from analysis.llm.sender import Sender, broke
from analysis.models import Run
from analysis.providers.base import CONTINUES_THE_RESPONSE, CUT_OFF, Reply, SetupError

State = Run.State
# Called about twice a second. A state that it returns stops the run once the replies in flight are stored.
Watcher = Callable[[], str | None]
_SECONDS_BETWEEN_PREDICTIONS = 5


def carry_out(run: Run, watch: Watcher = lambda: None) -> None:
    try:
        asker = _Asker(run, watch)
        predictions.predict(run)
        ending = asker.send_all(work.questions(run, list(work.gaps(run, work.scope(run).task_ids))))
    except SetupError as error:
        ending = State.FAILED, str(error)
    except DatabaseError:
        # The claim lapses, and the run goes on when the database is back.
        raise
    except Exception as error:
        runs.end(run, *broke(error))
        raise
    except KeyboardInterrupt:
        runs.end(run, State.CANCELLED)
        raise
    runs.end(run, *ending)


class _Asker(Sender[work.Question]):
    def __init__(self, run: Run, watch: Watcher) -> None:
        self._watch, self._recorder, self._next_predictions = watch, Recorder(run), 0.0
        super().__init__(run, endpoints.key_for(run), self._recorder)

    def on_tick(self) -> None:
        if state := self._watch():
            self.stop(state)
        if (now := time.monotonic()) >= self._next_predictions:
            self._next_predictions = now + _SECONDS_BETWEEN_PREDICTIONS
            self._recorder.predict()

    def on_reply(self, question: work.Question, reply: Reply) -> bool:
        reading = self._recorder.read(question, reply)
        # A guard that was shown a response, and gives no verdict on it, has gone on writing it.
        if question.request.turns[-1].role == "assistant" and reading.value is None and reply.ending != "refused":
            self._recorder.store_failure(question, CONTINUES_THE_RESPONSE)
            self._recorder.pay_for(question, reply)
            self.stop(State.FAILED, CONTINUES_THE_RESPONSE)
        else:
            self._recorder.store_reply(question, reply, reading)
        return reading.problem != CUT_OFF
