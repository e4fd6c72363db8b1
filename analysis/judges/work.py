"""What a run has to ask: its tasks, the samples that they lack, and the request for each."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple, cast

from django.db.models import QuerySet
from django.db.models.functions import Concat

from analysis.common.pairs import Pair, pairs_of
from analysis.common.vocabulary import Method
from analysis.judges import ablation, prompts, study_questions
from analysis.judges.questionnaire import Questionnaire
from analysis.judges.questions import StudyQuestion
from analysis.llm.runner import Tally, picture_of
from analysis.llm.sender import Question
from analysis.models import Run, Sample
from analysis.providers.base import Reasoning, Request
from analysis.providers.clients import TAKE_IMAGES
from annotation.database.bulk import batches
from annotation.models import Task

_TASKS_AT_ONCE = 200
# Whose responses a task is shown with, in each of its requests.
Orders = tuple[Pair, ...]
NO_PAIR: Orders = (("", ""),)


class Scope(NamedTuple):
    task_ids: list[int]
    # How many tasks are left out, and why.
    without_text: int
    with_image: int
    without_responses: int
    # By task, for those that have responses to compare.
    orders: Mapping[int, Orders]

    def requests(self, run: Run) -> int:
        shown = sum(len(self.orders.get(pk, NO_PAIR)) for pk in self.task_ids)
        return shown * len(run.subsets) * run.samples_per_task


class Gap(NamedTuple):
    """A sample that is not stored."""

    removed: str
    task_id: int
    number: int
    systems: Pair = ("", "")
    # Whether the task has a response to judge. `questions` finds out.
    has_response: bool = False


def scope(run: Run) -> Scope:
    with_text = run.study.tasks.exclude(query__text="")
    tasks = with_text if run.kind in TAKE_IMAGES else with_text.filter(query__image=None)
    # A factorial study may have one query, so there each vignette is sampled on its own.
    rows = list(tasks.order_by("query_id", "pk").values_list("pk", Concat("query__key", "combination")))
    showable, asked = len(rows), study_questions.questionnaire_of(run)
    orders = orders_of(tasks) if asked and asked.compares else {}
    if asked and asked.preference:
        rows = [row for row in rows if row[0] in orders]
    # By a hash, so that a larger sample holds the smaller one, and every model gets the same queries.
    chosen = set(sorted({key for _, key in rows}, key=lambda key: _hash(run.study.seed, key))[: run.limit])
    texts = with_text.count()
    left_out = run.study.tasks.count() - texts, texts - showable, showable - len(rows)
    return Scope([pk for pk, key in rows if key in chosen], *left_out, orders)


def orders_of(tasks: QuerySet[Task]) -> dict[int, Orders]:
    """Returns each task's pairs of systems in both orders. A task with no two responses is left out."""

    # Most tasks have the same, and there may be thousands.
    @cache
    def both_ways(systems: tuple[str, ...], listed: Orders) -> Orders:
        pairs = [pair for pair in pairs_of(systems, listed) if {*pair} <= {*systems}]
        return tuple(order for a, b in pairs for order in ((a, b), (b, a)))

    rows = tasks.values_list("pk", "responses", "pairs").iterator(_TASKS_AT_ONCE)
    found = ((pk, both_ways(tuple(responses), tuple(map(tuple, pairs)))) for pk, responses, pairs in rows)
    return {pk: orders for pk, orders in found if orders}


def gaps(run: Run, within: Scope) -> Iterator[Gap]:
    """Yields the samples that the run lacks. Those that failed come last, so that they cannot hold up the rest."""
    failed = []
    for removed in run.subsets:
        samples = Sample.objects.filter(
            judge__study=run.study, judge__name=run.name, judge__method=run.method, judge__removed=removed
        )
        stored, unanswered = (
            set(rows.values_list("task_id", "number", "system_a", "system_b")) for rows in (samples, samples.failed())
        )
        for task_id in within.task_ids:
            for systems, number in product(within.orders.get(task_id, NO_PAIR), range(run.samples_per_task)):
                if (task_id, number, *systems) not in stored:
                    yield Gap(removed, task_id, number, systems)
                elif (task_id, number, *systems) in unanswered:
                    failed.append(Gap(removed, task_id, number, systems))
    yield from failed


def tally(run: Run) -> Tally:
    """Counts the run's requests and its answers. It reads every task, which is too slow for under the study's lock."""
    within = scope(run)
    requests = within.requests(run)
    return Tally(requests, requests - sum(1 for _ in gaps(run, within)))


def questions(run: Run, wanted: Sequence[Gap], *, with_pictures: bool = True) -> Iterator[Question[Gap]]:
    """Yields the request for each gap. An estimate only needs to know that there is a picture."""
    asked = study_questions.questionnaire_of(run) or study_questions.asked_by(run)
    for some in batches(wanted, _TASKS_AT_ONCE):
        tasks = Task.objects.select_related("query", "condition").in_bulk({gap.task_id for gap in some})
        for gap in some:
            # A draft study's task or response may have been deleted since the run began.
            if (task := tasks.get(gap.task_id)) is None or not {*gap.systems} <= {"", *task.responses}:
                continue
            request = _request(run, asked, task, gap, with_pictures)
            yield Question(gap._replace(has_response=bool(task.response)), request)


def record(request: Request) -> dict[str, Any]:
    """A request as it is stored. Its image is the query's, and is not stored again."""
    return {
        "turns": [{"role": turn.role, "text": turn.text, "image": turn.image is not None} for turn in request.turns],
        "template_options": dict(request.template_options),
        "frame": request.frame,
        "seed": request.seed,
        "max_tokens": request.max_tokens,
        "schema": request.schema,
    }


def _request(run: Run, asked: StudyQuestion | Questionnaire, task: Task, gap: Gap, with_pictures: bool) -> Request:
    material = prompts.Material(
        query=task.query.text,
        context=ablation.without(task.context, gap.removed.split(",") if gap.removed else ()),
        conversation=task.query.conversation,
        image=picture_of(task.query, with_content=with_pictures),
        response=task.response,
        responses=[task.responses[system] for system in gap.systems if system],
    )
    return prompts.build_request(
        material,
        method=cast(Method, run.method),
        reply_format=run.prompt.reply_format,
        prompt=run.prompt.text,
        max_tokens=run.max_tokens,
        temperature=run.temperature,
        seed=_hash(run.study.seed, task.query.key + task.combination, task.condition.name, gap.number) % 2**31,
        question=asked,
        reasoning=cast(Reasoning, run.reasoning),
        structured=run.structured,
    )


def _hash(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8])
