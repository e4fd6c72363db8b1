"""The steps for queries and conditions."""

from functools import partial

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from analysis.common.vocabulary import counted
from analysis.workbench.setup import material
from analysis.workbench.setup.forms import ConditionForm, NewQueriesForm, QueryForm
from analysis.workbench.setup.settings_forms import ComparisonForm
from analysis.workbench.setup.views.pages import attempt, carried_out, done, edited, page, saved, sent, show
from annotation.models import Condition, Study
from annotation.web import edits
from annotation.web.refusals import NOTHING_CHANGED, Refusal

_PER_PAGE, _LISTED_FOR_REMOVAL = 25, 50


@page
def queries(request: HttpRequest, study: Study) -> HttpResponse:
    form = NewQueriesForm(sent(request, "queries"))

    def add() -> HttpResponse:
        added = len(material.add_queries(study, rows := form.rows()))
        repeated = f" Left out as already there: {len(rows) - added:,}." if added < len(rows) else ""
        return done(request, study, "queries", f"Added {counted(added, 'query', 'queries')}.{repeated}")

    search = request.GET.get("search", "")
    listed = Paginator(material.queries_of(study, search), _PER_PAGE).get_page(request.GET.get("page"))
    context = {"form": form, "page": listed, "search": search.replace("\0", ""), "total": study.queries.count()}
    systems = material.systems_of(listed)
    context |= {"rows": [(row, systems[row.pk]) for row in listed], "compares": any(systems.values())}
    return carried_out(form, add) or show(request, study, "queries", "", **context)


@page
def query(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    def save() -> HttpResponse:
        return done(request, study, "queries", f"Saved {material.change_query(study, pk, form.cleaned_data).key}.")

    with edits.editing(request, slug) as study:
        row = get_object_or_404(study.queries, pk=pk)
        form = QueryForm(sent(request, "query"), initial={name: getattr(row, name) for name in QueryForm.base_fields})
        response = edited(request, form, save)
    if sent(request, "remove"):
        remove = partial(material.remove_queries, study, [pk], request.user.get_username())
        return attempt(request, study, "queries", remove, f"Removed {row.key}.")
    return response or show(request, study, "queries", "query", form=form, query=row, compared=material.compared(row))


@require_POST
def remove_queries(request: HttpRequest, study: Study) -> HttpResponse:
    """Shows what goes with the ticked queries, or with all that a search finds, and removes them once confirmed."""
    ticked = {word for value in request.POST.getlist("queries") for word in value.split()}
    found = material.queries_of(study, request.POST.get("all", "")).values_list("pk", flat=True)
    chosen = [pk for pk in found if "all" in request.POST or str(pk) in ticked]
    if not chosen:
        messages.warning(request, "Nothing was removed. Tick the queries to remove first.")
        return redirect("setup:queries", study.slug)
    with Refusal() as refusal:
        if "told" in request.POST:
            removed = material.remove_queries(study, chosen, request.user.get_username(), request.POST["told"])
            return done(request, study, "queries", f"Removed {counted(removed, 'query', 'queries')}.")
    response = show(
        request,
        study,
        "queries",
        "remove_queries",
        chosen=chosen,
        listed=study.queries.filter(pk__in=chosen[:_LISTED_FOR_REMOVAL]).order_by("pk"),
        told=material.removal(study, chosen),
        error=refusal,
    )
    response.status_code = refusal.status
    return response


@page
def conditions(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        if study.procedure.factors:
            return _to_factors(request, study)
        comparison = ComparisonForm(study, sent(request, "comparison"))
        response = saved(request, comparison, "conditions")
    form = ConditionForm(sent(request, "condition"))

    def add() -> HttpResponse:
        return done(request, study, "conditions", f"Added {material.add_condition(study, **form.cleaned_data).name}.")

    if response := response or carried_out(form, add):
        return response
    rows = study.conditions.annotate(task_count=Count("tallies")).order_by("pk")
    return show(
        request,
        study,
        "conditions",
        form=form,
        comparison=comparison,
        conditions=rows,
        total=study.queries.count(),
        is_written=any(row.source not in (Condition.Source.NONE, Condition.Source.GIVEN) for row in rows),
    )


@page
def condition(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    def save() -> HttpResponse:
        changed = material.change_condition(study, pk, form.cleaned_data)
        return done(request, study, "conditions", f"Saved {changed.name}.")

    with edits.editing(request, slug) as study:
        if study.procedure.factors:
            return _to_factors(request, study)
        row = get_object_or_404(study.conditions, pk=pk)
        form = ConditionForm(sent(request, "condition"), initial={"name": row.name, "source": row.source})
        response = edited(request, form, save)
    if sent(request, "remove"):
        return attempt(
            request, study, "conditions", lambda: material.remove_condition(study, pk), f"Removed {row.name}."
        )
    return response or show(request, study, "conditions", "condition", form=form, condition=row)


def _to_factors(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method == "POST":
        messages.error(request, f"{NOTHING_CHANGED}This study now has factors in place of conditions.")
    return redirect("setup:factors", study.slug)
