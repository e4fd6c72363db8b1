"""Stores what a run's requests bring."""

from django.db.models import F

from analysis.judges import predictions, rereading, work
from analysis.judges.readers import Reading
from analysis.llm.usage import Accounts
from analysis.models import Run, Sample
from analysis.providers.base import CUT_OFF, Reply

_MOST_FIRST_TOKENS = 20


class Recorder(Accounts[work.Question]):
    def __init__(self, run: Run) -> None:
        super().__init__(run, run)
        self._run = run
        self._judges = dict(predictions.judges_of(run).values_list("removed", "pk"))
        self._touched: set[int] = set()

    def read(self, question: work.Question, reply: Reply) -> Reading:
        return rereading.reading_of(self._run, reply, has_response=question.has_response)

    def store_reply(self, question: work.Question, reply: Reply, reading: Reading) -> None:
        run = self._run
        likeliest = sorted((reply.first_tokens or {}).items(), key=lambda pair: -pair[1])
        is_new = self._store(
            question,
            reply=reply.text,
            ending=reply.ending,
            first_tokens=dict(likeliest[:_MOST_FIRST_TOKENS]) or None,
            value=reading.value,
            problem=reading.problem,
            model=reply.model,
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
        )
        run.models_reported = list(dict.fromkeys([*run.models_reported, reply.model]))
        run.settings_ignored = sorted({*run.settings_ignored, *reply.ignored})
        seen = {"models_reported": run.models_reported, "settings_ignored": run.settings_ignored}
        self.pay_for(question, reply, answered=F("answered") + int(is_new and reading.problem != CUT_OFF), **seen)
        self._touched.add(question.gap.task_id)

    def store_failure(self, question: work.Question, message: str) -> None:
        self._store(question, ending=Sample.FAILED, problem=message)

    def predict(self) -> None:
        if self._touched:
            predictions.predict(self._run, self._touched)
            self._touched = set()

    def _store(self, question: work.Question, **fields: object) -> bool:
        removed, task_id, number = question.gap
        place = {"judge_id": self._judges[removed], "task_id": task_id, "number": number}
        Sample.objects.failed().filter(**place).delete()
        # A claim that was taken for dead may have stored it meanwhile.
        defaults = {"run": self._run, "request": work.record(question.request), **fields}
        return Sample.objects.get_or_create(**place, defaults=defaults)[1]
