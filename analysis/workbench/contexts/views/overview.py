"""How far a study's contexts have come, and the settings that shape them."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from analysis.common.vocabulary import counted
from analysis.exchange import context_history
from analysis.models import Draft
from analysis.models.contexts import INTENDED_LABELS, barred_categories, drafts_in_use
from analysis.providers.safe_text import storable
from analysis.workbench.contexts import draft_reviews, field_changes, scope, written_drafts
from analysis.workbench.contexts.drafting import status
from annotation.models import Query, Role, Study
from annotation.studies import context_fields
from annotation.team import access
from annotation.web import edits
from annotation.web.refusals import Refusal, back_to

State = Draft.State
_FIELDS = "The list of fields"
_PER_PAGE, _JOBS_SHOWN = 25, 5
_FILTERS = {"": "All", "lacking": "No draft", **{state.value: str(state.label).capitalize() for state in State}}


@require_safe
@never_cache
def query_list(request: HttpRequest, study: Study) -> HttpResponse:
    chosen = shown if (shown := request.GET.get("show", "")) in _FILTERS else ""
    search = storable(request.GET.get("search", "")).strip()[:200]
    page = Paginator(_queries(study, chosen, search), _PER_PAGE).get_page(request.GET.get("page"))
    barred, lacking = barred_categories(study), scope.count_lacking(study)
    summary = context_history.summary(study)
    drafted = study.conditions.filter(source__in=context_history.DRAFTED_SOURCES)
    used = set(drafts_in_use(study).filter(query__in=[query.pk for query in page]).values_list("query_id", flat=True))
    context = {
        "study": study,
        "is_editable": scope.is_editable(study),
        "has_queries": study.queries.exists(),
        "summary": summary,
        "lacking": lacking,
        "undrafted": drafts_in_use(study).filter(texts={}).count(),
        "total": lacking + summary["drafts"],
        "to_review": draft_reviews.to_review(study, request.user).count(),
        "unreviewed": written_drafts.unreviewed_by_models(study).count(),
        "barred": barred,
        "conditions": drafted.annotate(size=Count("tasks")).order_by("pk"),
        "jobs": [(job, status.describe(job)) for job in study.drafting_jobs.order_by("-pk")[:_JOBS_SHOWN]],
        "labels": [context_fields.label(path) for path in context_fields.paths_of(study)],
        "filters": _FILTERS.items(),
        "chosen": chosen,
        "search": search,
        "page": page,
        "rows": [(query, query.category in barred and query.pk not in used, _cells(query, chosen)) for query in page],
    }
    return render(request, "contexts/study.html", context)


@access.needs(read=Role.EDITOR)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def change_fields(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        old = context_fields.paths_of(study)
        stored = {_FIELDS: "\n".join(old)}
        typed = request.POST.get("fields", stored[_FIELDS])
        context: dict[str, object] = {"study": study, "typed": storable(typed), "default": context_fields.DEFAULT}
        with Refusal() as refusal:
            if request.method == "POST":
                edits.refuse_if_changed(request.POST, stored, {_FIELDS: typed})
                field_changes.change(study, typed.splitlines(), _moves(request), request.user.get_username())
                messages.success(request, "The context fields are saved.")
                return redirect("contexts:study", slug)
        if isinstance(refusal.error, field_changes.TextAtStakeError):
            new = [path for path in context_fields.checked_paths(typed.splitlines()) if path not in old]
            context |= {"at_stake": refusal.error.written.items(), "new": new}
        elif refusal:
            context["error"] = refusal
    context["shown"] = edits.hidden_input(stored)
    return render(request, "contexts/fields.html", context, status=400 if "error" in context else 200)


@access.needs(write=Role.OWNER)
@require_POST
@back_to("contexts:study", "study")
def reviewers(request: HttpRequest, study: Study) -> HttpResponse:
    needed = {"1": 1, "2": 2}.get(request.POST.get("reviewers_needed", ""), 0)
    draft_reviews.set_reviewers_needed(study, needed, request.user.get_username())
    messages.success(request, f"Each context now needs {counted(needed, 'reviewer')}.")
    return redirect("contexts:study", study.slug)


@require_POST
@back_to("contexts:study", "study")
def set_aside_unreviewed(request: HttpRequest, study: Study) -> HttpResponse:
    count = written_drafts.set_aside_unreviewed(study, request.user.get_username())
    messages.success(request, f"{counted(count, 'draft was', 'drafts were')} set aside.")
    return redirect("contexts:study", study.slug)


def _moves(request: HttpRequest) -> dict[str, str]:
    return {name.removeprefix("move."): text for name, text in request.POST.dict().items() if name.startswith("move.")}


def _queries(study: Study, chosen: str, search: str) -> QuerySet[Query]:
    queries: QuerySet[Query] = study.queries.order_by("pk")
    if chosen == "lacking":
        counts = scope.queries(study).annotate(n=Count("drafts", filter=~Q(drafts__state=State.SET_ASIDE)))
        queries = queries.filter(pk__in=counts.filter(n__lt=len(INTENDED_LABELS)).values("pk"))
    elif chosen:
        queries = queries.filter(pk__in=study.drafts.filter(state=chosen).values("query_id"))
    if search:
        queries = queries.filter(Q(key__icontains=search) | Q(text__icontains=search) | Q(category__icontains=search))
    return queries.prefetch_related(Prefetch("drafts", Draft.objects.defer("prompt", "texts", "revision")))


def _cells(query: Query, chosen: str) -> list[tuple[str, list[Draft]]]:
    drafts = [draft for draft in query.drafts.all() if (draft.state == State.SET_ASIDE) == (chosen == State.SET_ASIDE)]
    return [(label, [draft for draft in drafts if draft.intended_label == label]) for label in INTENDED_LABELS]
