"""What a run has to ask: its tasks, the samples that they lack, and the request for each."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from analysis.common.vocabulary import Method
from analysis.judges import ablation, prompts, study_questions
from analysis.llm.runner import Tally, picture_of
from analysis.llm.sender import Question
from analysis.models import Run, Sample
from analysis.providers.base import Reasoning, Request
from analysis.providers.clients import TAKE_IMAGES
from annotation.database.bulk import batches
from annotation.models import Task

_TASKS_AT_ONCE = 200


class Scope(NamedTuple):
    task_ids: list[int]
    # How many tasks are left out, and why.
    without_text: int
    with_image: int


class Gap(NamedTuple):
    """A sample that is not stored."""

    removed: str
    task_id: int
    number: int
    # Whether the task has a response to judge. `questions` finds out.
    has_response: bool = False


def scope(run: Run) -> Scope:
    with_text = run.study.tasks.exclude(query__text="")
    tasks = with_text if run.kind in TAKE_IMAGES else with_text.filter(query__image=None)
    rows = list(tasks.order_by("query_id", "pk").values_list("pk", "query__key"))
    # By a hash, so that a larger sample holds the smaller one, and every model gets the same queries.
    chosen = set(sorted({key for _, key in rows}, key=lambda key: _hash(run.study.seed, key))[: run.limit])
    texts = with_text.count()
    return Scope([pk for pk, key in rows if key in chosen], run.study.tasks.count() - texts, texts - len(rows))


def gaps(run: Run, task_ids: Sequence[int]) -> Iterator[Gap]:
    """Yields the samples that the run lacks. Those that failed come last, so that they cannot hold up the rest."""
    failed = []
    for removed in run.subsets:
        samples = Sample.objects.filter(
            judge__study=run.study, judge__name=run.name, judge__method=run.method, judge__removed=removed
        )
        stored = set(samples.values_list("task_id", "number"))
        unanswered = set(samples.failed().values_list("task_id", "number"))
        for task_id in task_ids:
            for number in range(run.samples_per_task):
                if (task_id, number) not in stored:
                    yield Gap(removed, task_id, number)
                elif (task_id, number) in unanswered:
                    failed.append(Gap(removed, task_id, number))
    yield from failed


def tally(run: Run) -> Tally:
    """Counts the run's requests and its answers. It reads every task, which is too slow for under the study's lock."""
    task_ids = scope(run).task_ids
    requests = len(task_ids) * len(run.subsets) * run.samples_per_task
    return Tally(requests, requests - sum(1 for _ in gaps(run, task_ids)))


def questions(run: Run, wanted: Sequence[Gap], *, with_pictures: bool = True) -> Iterator[Question[Gap]]:
    """Yields the request for each gap. An estimate only needs to know that there is a picture."""
    for some in batches(wanted, _TASKS_AT_ONCE):
        tasks = Task.objects.select_related("query", "condition").in_bulk({gap.task_id for gap in some})
        for gap in some:
            # A draft study's task may have been deleted since the run began.
            if (task := tasks.get(gap.task_id)) is None:
                continue
            yield Question(gap._replace(has_response=bool(task.response)), _request(run, task, gap, with_pictures))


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


def _request(run: Run, task: Task, gap: Gap, with_pictures: bool) -> Request:
    material = prompts.Material(
        query=task.query.text,
        context=ablation.without(task.context, gap.removed.split(",") if gap.removed else ()),
        conversation=task.query.conversation,
        image=picture_of(task.query, with_content=with_pictures),
        response=task.response,
    )
    return prompts.build_request(
        material,
        method=cast(Method, run.method),
        reply_format=run.prompt.reply_format,
        prompt=run.prompt.text,
        max_tokens=run.max_tokens,
        temperature=run.temperature,
        seed=_hash(run.study.seed, task.query.key, task.condition.name, gap.number) % 2**31,
        question=study_questions.asked_by(run),
        reasoning=cast(Reasoning, run.reasoning),
        structured=run.structured,
    )


def _hash(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8])
