"""One simulated annotator's run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from random import Random

import httpx
from django.db import connection
from django.db.models import QuerySet, TextField
from django.db.models.functions import Coalesce

from analysis.common.errors import ByPlace, InputError
from annotation.collection import entry, right_answers
from annotation.collection.measure_fields import LABEL, PRACTICE, name_of, sent_as
from annotation.collection.tokens import simulation_key
from annotation.models import Annotator, Assignment, Exercise, Study
from annotation.simulation.opinions import Subject, level_pushes, opinion
from annotation.simulation.page import Page
from annotation.specification.procedure import Outcome

Fields = dict[str, str | list[str]]


class Ending(StrEnum):
    FINISHED = "finished"
    DROPPED_OUT = "dropped_out"
    TURNED_AWAY = "turned_away"
    SCREENED_OUT = "screened_out"


@dataclass(frozen=True)
class Crowd:
    """How many simulated annotators come, and the share of them that misbehaves in each way."""

    annotators: int | None = None  # None sends as many as it takes
    concurrency: int = 8
    dropout: float = 0
    double_submit: float = 0
    fail_checks: float = 0
    fail_tutorial: float = 0
    seed: int = 0


class SimulatedAnnotator:
    """Goes through a run's pages. It reads the right answers from the database, because the pages hide them."""

    def __init__(self, client: httpx.Client, study: Study, participant: str, crowd: Crowd) -> None:
        self.client, self.study, self.participant, self.crowd = client, study, participant, crowd
        self.random = Random(f"{crowd.seed}:{participant}")
        # Drawn apart, so that no share depends on another.
        self.careless, self.lost = (
            Random(f"{crowd.seed}:{participant}:{trait}").random() < share
            for trait, share in {"checks": crowd.fail_checks, "tutorial": crowd.fail_tutorial}.items()
        )

    def take_part(self) -> Ending:
        try:
            page = self._reach_tasks()
            if page.labels:
                return self._work(page)
            is_screened_out = self._run().filter(outcome=Outcome.SCREENED_OUT).exists()
            return Ending.SCREENED_OUT if is_screened_out else Ending.TURNED_AWAY
        finally:
            connection.close()

    def _run(self) -> QuerySet[Annotator]:
        return Annotator.objects.filter(study=self.study, recruiter_id__value=self.participant)

    def _reach_tasks(self) -> Page:
        arrival = {"participant": self.participant, "simulated": simulation_key(self.study)}
        page = self._request("GET", self.study.join_path, params=arrival)
        procedure, tutorial = self.study.procedure, list(self.study.exercises.filter(kind=Exercise.Kind.TUTORIAL))
        while page.action is not None and not page.labels:
            answers: Fields = {}
            if PRACTICE in page.options:
                exercise = tutorial[int(page.fields["step"].rpartition("-")[2]) // 2 % len(tutorial)]
                right = right_answers.of(procedure, exercise)
                answers = self._form(Subject(exercise.text), right, PRACTICE, wrong=self.lost)
            page = self._send(page, answers)
        return page

    def _work(self, page: Page) -> Ending:
        forms, calibrates = self._forms_by_position(), self.study.procedure.calibration_tasks
        pages = entry.batch_size(self.study) if calibrates else len(forms)
        leaves = self.random.random() < self.crowd.dropout
        for _ in range(self.random.randrange(pages) if leaves else pages):
            if not page.labels or page.action is None:
                break
            if (position := int(page.action.rstrip("/").rpartition("/")[2])) not in forms:
                # The batch is drawn after the calibration tasks.
                forms = self._forms_by_position()
            page = self._send(page, forms[position])
        while page.action is not None and not page.labels:
            page = self._send(page, {name: self.random.choice(values) for name, values in page.options.items()})
        if calibrates and self._run().filter(outcome=Outcome.NO_PLACE).exists():
            return Ending.TURNED_AWAY
        return Ending.FINISHED if page.completion_code else Ending.DROPPED_OUT

    def _forms_by_position(self) -> dict[int, Fields]:
        batch = Assignment.objects.filter(annotator__study=self.study, annotator__recruiter_id__value=self.participant)
        rights = {
            check.position: right_answers.of(self.study.procedure, check.exercise, check.system_a)
            for check in batch.exclude(exercise=None).select_related("exercise")
            if check.exercise
        }
        query = Coalesce("query__key", "exercise__text", output_field=TextField())
        columns = (query, "task__condition__name", "task__intended_label", "system_a", "system_b")
        forms = {}
        for position, levels, *about in batch.values_list("position", "task__levels", *columns):
            pushes = level_pushes(self.study.procedure.factors, levels) if levels else ()
            subject = replace(Subject(*about), level_pushes=pushes)
            forms[position] = self._form(subject, rights.get(position, {}), LABEL, wrong=self.careless)
        return forms

    def _form(self, subject: Subject, right: Mapping[str, Sequence[str]], primary: str, *, wrong: bool) -> Fields:
        """Return the fields of the measures that apply: a right or a wrong answer if there is one, else an opinion."""
        answers: dict[str, str] = {}
        fields: Fields = {}
        for measure in self.study.procedure.asked:
            if not measure.is_asked(answers):
                continue
            if labels := right.get(measure.id):
                others = [label for label in measure.options if label not in labels]
                answer = others[0] if wrong and others else labels[0]
            else:
                answer = opinion(measure, self.crowd.seed, self.participant, subject)
            answers[measure.id], fields[name_of(measure, primary)] = answer, sent_as(measure, answer)
        return fields

    def _send(self, page: Page, answers: Fields) -> Page:
        for _ in range(1 + (self.random.random() < self.crowd.double_submit)):
            following = self._request("POST", page.action or "", data={**page.fields, **answers})
        return following

    def _request(
        self, method: str, path: str, params: dict[str, str] | None = None, data: Fields | None = None
    ) -> Page:
        try:
            return Page(self.client.request(method, path, params=params, data=data).raise_for_status().text)
        except httpx.HTTPError as error:
            problem = f"status {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else error
            raise server_error(self.client, problem) from None


def server_error(client: httpx.Client, problem: object) -> InputError:
    return InputError(
        f"The server at {client.base_url} failed ({problem}).",
        ByPlace(
            command=" It must be running, on the same database and secret key as this command; "
            "leave out --url to have one started."
        ),
    )
