"""The API for the browser of tasks."""

from typing import Any

from django.urls import reverse
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError, Option
from analysis.common.vocabulary import Method, counted
from analysis.reports.browser import texts
from analysis.reports.browser.details import Said, TaskDetail, details, keys_of, tasks_of
from analysis.reports.browser.search import KINDS, LONGEST_SEARCH, find
from analysis.reports.browser.summaries import TASKS_AT_ONCE, QuerySummary, TaskSummary, readings_of, summaries
from analysis.reports.presentation.sections import MOST_ROWS
from analysis.stats.schemas import Result
from annotation.models import Role, Study
from annotation.team import access, guards
from annotation.web import api_support
from annotation.web.api_routes import Api, Document, Given


class TaskFilter(serializers.Serializer[Any]):
    search = serializers.CharField(
        required=False,
        max_length=LONGEST_SEARCH,
        help_text="A part of the id, the category, the request, a context or a response.",
    )
    category = serializers.CharField(required=False)
    disagreement = serializers.ChoiceField(list(KINDS), required=False, help_text="The strongest come first.")


class OneQuery(serializers.Serializer[Any]):
    query_id = serializers.CharField()
    offset = serializers.IntegerField(
        default=0, min_value=0, help_text=f"Of a factorial query's tasks, which come {TASKS_AT_ONCE} at a time."
    )


class TextFilter(serializers.Serializer[Any]):
    measure = serializers.CharField(required=False, help_text="By default, the first measure of free text.")
    search = serializers.CharField(required=False, max_length=LONGEST_SEARCH, help_text="A part of the text.")
    condition = serializers.CharField(required=False)


class TaskPrediction(Result):
    model: str
    method: Method
    removed: str = Field(description="The context fields that the model was not shown.")
    value: str | None = Field(description="A label or a number. Null is an abstention.")
    reason: str
    measure: str | None = Field(description="Null for the primary one.")
    system_a: str | None = Field(description="Of a preference: the system whose response the model read first.")
    system_b: str | None


class TaskInFull(TaskSummary):
    context: dict[str, Any]
    response: str
    responses: dict[str, str] = Field(description="By system, where they are compared.")
    judgments: list[Said] = Field(
        description=f"Up to {MOST_ROWS}, of any status. Viewers get null for comments and texts."
    )
    judgment_count: int
    predictions: list[TaskPrediction] = Field(description=f"Up to {MOST_ROWS}.")
    prediction_count: int


class QueryInFull(Result):
    query_id: str
    category: str | None
    text: str
    conversation: list[dict[str, str]]
    image: str | None = Field(description="The path from which it is served.")
    image_description: str
    simulated: bool
    tasks: list[TaskInFull]
    task_count: int | None = Field(None, description="Of a factorial query.", exclude_if=lambda count: count is None)


api = Api("studies")
_tasks = api.route("studies/<slug:slug>/tasks/", "tasks")
_task = api.route("studies/<slug:slug>/task/", "task")
_texts = api.route("studies/<slug:slug>/texts/", "texts", access.needs(read=Role.EDITOR))
urlpatterns = api.urlpatterns


@_tasks.get("tasks_list", filters=TaskFilter, lists=QuerySummary)
def list_tasks(request: Request, study: Study, given: Given) -> Response:
    """The study's queries, each with its tasks' votes."""
    readings = readings_of(study)
    return api_support.page(
        request, find(study, **given), lambda ids: map(Result.to_dict, summaries(study, readings, ids))
    )


@_task.get("tasks_read", filters=OneQuery, gives=QueryInFull)
def read_tasks(request: Request, study: Study, given: Given) -> Document:
    """One query under each condition, with the contexts, judgments, comments and predictions."""
    keys = keys_of(study, given["query_id"])
    if not (asked := keys[given["offset"] :][:TASKS_AT_ONCE]):
        raise InputError(Option("offset"), f" is past the query's {counted(len(keys), 'task')}. Use a smaller one.")
    tasks, votes = zip(*tasks_of(study, readings_of(study), asked), strict=True)
    query = tasks[0].query
    return QueryInFull(
        query_id=query.key,
        category=query.category or None,
        text=query.text,
        conversation=query.conversation,
        image=query.image_id and reverse("collection:image", args=[query.image_id]),
        image_description=query.image_description,
        simulated=study.simulated,
        tasks=list(map(_in_full, votes, details(study, tasks, with_comments=guards.roles(request)["can_edit"]))),
        task_count=len(keys) if keys[0].combination else None,
    ).to_dict()


@_texts.get("texts_list", filters=TextFilter, lists=texts.Written)
def list_texts(request: Request, study: Study, given: Given) -> Response:
    """The usable answers to a measure of free text, oldest first. For editors and owners."""
    if not (name := given.pop("measure", "")) and not texts.text_measures(study):
        return api_support.page(request, study.judgments.none(), lambda _: [])
    measure = texts.text_measure(study, name)
    found = texts.find(study, measure, **given)
    return api_support.page(request, found, lambda keys: map(Result.to_dict, texts.described(study, measure, keys)))


def _in_full(summary: TaskSummary, detail: TaskDetail) -> TaskInFull:
    return TaskInFull(
        **dict(summary),
        context=detail.task.context,
        response=detail.task.response,
        responses=detail.task.responses,
        judgments=detail.judgments,
        judgment_count=detail.judgment_count,
        predictions=[
            TaskPrediction(
                model=row.judge.name,
                method=row.judge.method,
                removed=row.judge.removed,
                value=row.value or None,
                reason=row.reason,
                measure=row.measure or None,
                system_a=row.system_a or None,
                system_b=row.system_b or None,
            )
            for row in detail.predictions
        ],
        prediction_count=detail.prediction_count,
    )
