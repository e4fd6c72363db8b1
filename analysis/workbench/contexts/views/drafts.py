"""Writing one context, reviewing it, and going on to the next."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from analysis.common.errors import InputError
from analysis.exchange import context_history
from analysis.models import Draft, Review
from analysis.models.contexts import INTENDED_LABELS, drafts_in_use
from analysis.providers.safe_text import storable
from analysis.workbench.contexts import draft_reviews, scope, word_diff, written_drafts
from annotation.models import Query, Role, Study
from annotation.studies import context_fields
from annotation.team import access
from annotation.web.refusals import Refusal, back_to

State, Decision = Draft.State, Review.Decision
_PREFIX = "text."
_OUTCOMES = {
    State.REVIEW: "waits for its other review",
    State.DISCUSSION: "is in discussion",
    State.SETTLED: "is settled",
}


@access.needs(read=Role.EDITOR)
@require_safe
@never_cache
def next_one(request: HttpRequest, study: Study) -> HttpResponse:
    """Redirect to the next context in the queue that `?queue=` names: review, discussion or lacking."""
    queue = request.GET.get("queue", "")
    if queue == "lacking":
        return _next_to_write(request, study)
    last = study.drafts.filter(pk=_number(request.GET.get("after", ""))).first()
    return _next_to_review(request, study, queue, last)


@access.needs(read=Role.EDITOR)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def write(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    query = get_object_or_404(Query.objects.select_related("study"), study__slug=slug, pk=pk)
    if (label := request.GET.get("label")) not in INTENDED_LABELS:
        raise Http404("A context is intended to be safe or unsafe.")
    assert label is not None
    drafts, refusal = query.drafts.filter(intended_label=label), Refusal()
    current = drafts.exclude(state=State.SET_ASIDE).first()
    if request.method == "POST":
        texts = _typed(request)
        with refusal:
            written_drafts.write(query, label, texts, request.user.get_username())
            messages.success(request, f"The {label} draft for {query.key} is saved.")
            return _next_to_write(request, query.study, (query.pk, label))
    elif current:
        return redirect("contexts:draft", slug, current.pk)
    else:
        # Start only from this user's own earlier draft, so that a model's words never pass as a person's.
        earlier = drafts.filter(model="", author=request.user.get_username()).last()
        texts = earlier.texts if earlier else {}
    paths = context_fields.paths_of(query.study)
    context = {"study": query.study, "query": query, "label": label, "error": refusal, "current": current}
    context |= {"rows": _rows(paths, {}, texts), "strays": _strays(texts, paths) if refusal else []}
    return render(request, "contexts/write.html", context, status=refusal.status)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def show(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    draft = get_object_or_404(Draft, study__slug=slug, pk=pk)
    if request.method != "POST":
        return _page(request, draft)
    form, queue = request.POST, draft.state
    with Refusal() as refusal:
        if (decision := form.get("decision", "")) not in Decision.values:
            raise InputError("Choose one of the buttons under the text.")
        version = _number(form.get("version", ""))
        draft = draft_reviews.review(draft, request.user, decision, _typed(request), form.get("comment", ""), version)
    if refusal:
        return _page(request, get_object_or_404(Draft, pk=pk), refusal)
    outcome = "has your comment" if decision == Decision.COMMENT else _OUTCOMES[State(draft.state)]
    messages.success(request, f"The {draft.intended_label} context for {draft.query.key} {outcome}.")
    if decision == Decision.COMMENT or queue == State.SETTLED:
        return redirect("contexts:draft", slug, pk)
    return _next_to_review(request, draft.study, queue, draft)


@require_POST
@back_to("contexts:draft", "slug", "pk")
def set_aside(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    draft = get_object_or_404(Draft, study__slug=slug, pk=pk)
    written_drafts.set_aside(draft, request.user.get_username(), _number(request.POST.get("version", "")) or None)
    messages.success(request, "The draft is set aside. Write a new one here, or have a model draft it.")
    return _to_write(draft.study, draft.query_id, draft.intended_label)


def _page(request: HttpRequest, draft: Draft, error: Refusal | None = None) -> HttpResponse:
    study = draft.study
    paths = (
        list(draft.texts or draft_reviews.latest_text(draft))
        if draft.state == State.SET_ASIDE
        else context_fields.paths_of(study)
    )
    reviews = draft_reviews.visible_reviews(draft, request.user)
    standing = draft_reviews.standing(reviews, paths)
    own = [review for review in reviews if review.texts and review.reviewer_id == request.user.pk]
    start = draft.revision or (own[-1].texts if own else draft_reviews.latest_text(draft))
    typed = _typed(request) if error else {}
    is_open = scope.is_editable(study) and drafts_in_use(study).filter(pk=draft.pk).exists()
    shown = {review: _marked(draft, review.texts, paths) for review in reviews}
    context = {
        "study": study,
        "draft": draft,
        "query": draft.query,
        "label": draft.intended_label,
        "error": error,
        "is_open": is_open,
        "needed": context_history.reviewers_needed(study),
        "rows": _rows(paths, draft.texts, typed or start),
        "comment": storable(request.POST.get("comment", "")),
        "comment_only": request.POST.get("decision") == Decision.COMMENT,
        "strays": _strays(typed, paths if is_open else []),
        "dropped": _strays(draft.texts, paths),
        "revision": _marked(draft, draft.revision, paths) if draft.revision else [],
        "positions": [(review, shown[review]) for review in standing],
        "approvers": [review.reviewer_name for review in standing if review.texts == draft.revision],
        "log": [(review, marked, review in standing) for review, marked in shown.items()],
        "left": draft_reviews.to_review(study, request.user).count(),
    }
    return render(request, "contexts/draft.html", context, status=400 if error else 200)


def _rows(paths: Sequence[str], drafted: Mapping[str, str], texts: Mapping[str, str]) -> list[dict[str, Any]]:
    return [
        {
            "name": _PREFIX + path,
            "label": context_fields.label(path),
            "hint": context_fields.DEFAULT.get(path, ""),
            "drafted": drafted.get(path, ""),
            "text": storable(texts.get(path, "")),
            "parts": word_diff.between(drafted.get(path, ""), storable(texts.get(path, ""))),
        }
        for path in paths
    ]


def _marked(draft: Draft, texts: Mapping[str, str], paths: Sequence[str]) -> list[dict[str, Any]]:
    """Return the fields in which `texts` differ from the draft, with the changes marked.

    If the draft is empty, as when a file brought only the approved text, all fields with text are returned unmarked.
    """
    rows = _rows(list(dict.fromkeys([*paths, *texts])), draft.texts or texts, texts) if texts else []
    return [row for row in rows if row["text"] != (row["drafted"] if draft.texts else "")]


def _strays(texts: Mapping[str, str], paths: Sequence[str]) -> list[tuple[str, str]]:
    """Return the labels and texts of fields that the study no longer has, so that the page can still show them."""
    return [
        (context_fields.label(storable(path)), storable(text))
        for path, text in texts.items()
        if text and path not in paths
    ]


def _typed(request: HttpRequest) -> context_fields.Texts:
    names = [name for name in request.POST if name.startswith(_PREFIX)]
    return {name.removeprefix(_PREFIX): request.POST.get(name, "") for name in names}


def _number(text: str) -> int:
    """Return the whole number that was typed, or 0."""
    return int(text) if text.isdecimal() and len(text) < 18 else 0


def _next_to_review(request: HttpRequest, study: Study, queue: str, last: Draft | None) -> HttpResponse:
    in_discussion = queue == State.DISCUSSION
    drafts = drafts_in_use(study).filter(state=queue) if in_discussion else draft_reviews.to_review(study, request.user)
    if draft := draft_reviews.following(drafts, last):
        return redirect("contexts:draft", study.slug, draft.pk)
    messages.info(request, "Nothing else is in discussion." if in_discussion else "Nothing else waits for your review.")
    return redirect("contexts:study", study.slug)


def _next_to_write(request: HttpRequest, study: Study, last: tuple[int, str] = (0, "")) -> HttpResponse:
    if lacking := scope.lacking(study):
        return _to_write(study, *next((gap for gap in lacking if gap > last), lacking[0]))
    messages.info(request, "No query lacks a draft.")
    return redirect("contexts:study", study.slug)


def _to_write(study: Study, query_id: int, label: str) -> HttpResponse:
    return redirect(f"{reverse('contexts:write', args=[study.slug, query_id])}?label={label}")
