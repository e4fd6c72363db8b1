"""The browser of tasks: a study's queries, and one query's contexts with what people and models said."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from analysis.common.vocabulary import counted
from analysis.exchange.conduct import factor_names
from analysis.reports.browser import search, votes
from analysis.reports.browser.details import TaskDetail, details, keys_of, tasks_of
from analysis.reports.browser.forms import TaskFilterForm
from analysis.reports.browser.summaries import Answers, Reading, TaskSummary, readings_of, summaries
from analysis.reports.presentation.judges.disagreements import stated_value
from analysis.reports.presentation.sections import TextTable, first_of
from annotation import interim
from annotation.collection import responses
from annotation.collection.display import material
from annotation.models import Study
from annotation.team import guards

_QUERIES_PER_PAGE, _CONTEXTS_PER_PAGE, _VIGNETTES_LISTED = 20, 6, 3


@require_safe
@never_cache
def task_list(request: HttpRequest, study: Study) -> HttpResponse:
    compares = len(study.condition_looks) > 1 or not factor_names(study)
    form, readings = TaskFilterForm(study.categories(), request.GET, compares_conditions=compares), readings_of(study)
    found = search.find(study, **form.cleaned_data) if form.is_valid() else []
    page = Paginator(found, _QUERIES_PER_PAGE).get_page(request.GET.get("page"))
    kind = search.KINDS.get(form.cleaned_data.get("disagreement", ""))
    context = {
        "form": form,
        "is_narrowed": any(form.cleaned_data.values()) or form.errors,
        "found": counted(len(found), "query", "queries"),
        "rule": kind and ((readings[0].ratings and kind.rule_for_ratings) or kind.rule),
        "page": page,
        "queries": [
            (
                query,
                [votes.bar(study, readings, task) for task in query.tasks[: query.task_count and _VIGNETTES_LISTED]],
            )
            for query in summaries(study, readings, list(page))
        ],
    }
    return render(request, "reports/tasks.html", _shared(study, readings) | context)


@require_safe
@never_cache
def task(request: HttpRequest, study: Study) -> HttpResponse:
    """Show one query's tasks side by side. It is named in the query string, since its id may hold any character."""
    query_id, condition, combination = (
        request.GET.get(name, "").replace("\0", "") for name in ("query_id", "condition", "combination")
    )
    readings, keys = readings_of(study), keys_of(study, query_id)
    fitting = (key for key in keys if condition in ("", key.condition) and combination in ("", key.combination))
    if (first := next(fitting, None)) is None:
        raise Http404
    number = request.GET.get("page") or keys.index(first) // _CONTEXTS_PER_PAGE + 1
    page = Paginator(keys, _CONTEXTS_PER_PAGE).get_page(number)
    # Every condition has its bar, but there may be thousands of vignettes.
    tasks = tasks_of(study, readings, page if first.combination else keys)
    on_the_page = {key.pk for key in page}
    shown, counts = zip(*(pair for pair in tasks if pair[0].pk in on_the_page), strict=True)
    described = details(study, shown, with_comments=guards.roles(request)["can_edit"])
    by_measure = zip(*(summary.measures.values() or [summary] for summary in counts), strict=True)
    labels = [
        reading.in_order({label for answers in own for label in answers.votes})
        for reading, own in zip(readings, by_measure, strict=True)
    ]
    columns = [_column(study, readings, labels, *pair) for pair in zip(counts, described, strict=True)]
    # The request is shown once, above the contexts.
    context = {
        "query": shown[0].query,
        "request_material": replace(material(shown[0]), sections=[], response="", is_long=True),
        "bars": [votes.bar(study, readings, summary) for _, summary in tasks],
        "chosen": first.pk if combination or (condition and not first.combination) else None,
        "is_factorial": bool(first.combination),
        "page": page,
        "columns": columns,
        "has_predictions": any(detail.predictions for detail in described),
    }
    return render(request, "reports/task.html", _shared(study, readings) | context)


def _shared(study: Study, readings: Sequence[Reading]) -> dict[str, Any]:
    return {
        "study": study,
        "primary": readings[0].measure if readings[1:] else None,
        "has_texts": any(reading.type == "text" for reading in readings),
        "is_adaptive": readings[0].is_adaptive,
        "interim": interim.is_interim(study),
    }


def _column(
    study: Study, readings: Sequence[Reading], labels: Sequence[list[str]], summary: TaskSummary, detail: TaskDetail
) -> dict[str, Any]:
    """Return what is shown of one task. `labels` has those of each measure."""
    shown: Callable[[str], str] = responses.formatted if study.procedure.format_responses else str
    answers = list(summary.measures.values()) or [summary]
    counted_ones = [reading for reading in readings if reading.type != "text"]
    judgments = [
        [row.annotator or "unidentified", *(votes.answer_in_words(one, row) for one in counted_ones), row.status]
        for row in detail.judgments
    ]
    header = ["Annotator", *(one.measure.id if one.measure else "Label" for one in counted_ones), "Status"]
    folded = f"Every judgment{first_of(detail.judgment_count) or f' ({len(judgments)})'}"
    return {
        "pk": detail.task.pk,
        "summary": summary,
        # A list, since a template would take a factor called "items" for that method.
        "levels": list(summary.levels.items()),
        "material": replace(material(detail.task), conversation=[], is_long=False),
        "responses": {system: shown(text) for system, text in detail.task.responses.items()},
        "measures": [
            _measure(reading, own_labels, own, detail)
            for reading, own_labels, own in zip(readings, labels, answers, strict=True)
        ],
        "uncounted": detail.judgment_count - max(own.n for own in answers),
        "judgments": TextTable(header, judgments, len(header), folded),
        "comments": [
            (row, votes.answer_in_words(counted_ones[0], row) if counted_ones else "")
            for row in detail.judgments
            if row.comment
        ],
        "predictions": [(row, stated_value(row)) for row in detail.predictions],
        "predictions_cut": first_of(detail.prediction_count),
    }


def _measure(reading: Reading, labels: list[str], answers: Answers, detail: TaskDetail) -> dict[str, Any]:
    name = reading.measure.id if reading.measure and reading.type == "text" else ""
    return {
        "record": reading.measure,
        "n": answers.n,
        "table": votes.table(reading, labels, answers),
        "texts": [(row, text) for row in detail.judgments if (text := row.answers.get(name))],
    }
