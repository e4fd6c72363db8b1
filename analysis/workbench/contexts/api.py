"""The API for contexts: everything that the Contexts tab does, through the same services."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.exchange import context_history
from analysis.llm.options import Limits, actor_of, parse
from analysis.models import Draft, DraftingJob
from analysis.models.contexts import drafts_in_use
from analysis.workbench.contexts import review_steps, scope, template, written_drafts
from analysis.workbench.contexts import serializers as shapes
from analysis.workbench.contexts.drafting import jobs, status
from analysis.workbench.contexts.drafting.jobs import DraftingRunner
from annotation.models import Role, Study
from annotation.studies import context_fields
from annotation.team import access
from annotation.web import api_support

_View = TypeVar("_View", bound=Callable[..., Any])


def _documented(
    name: str, summary: str, responses: Mapping[int, Any], request: Any = None, **more: Any
) -> Callable[[_View], _View]:
    refusals = dict.fromkeys((400, 403, 404), shapes.ContextsProblem)
    return extend_schema(
        operation_id=name,
        summary=summary,
        request=request,
        responses={**responses, **refusals},
        tags=["contexts"],
        **more,
    )


@_documented("contexts_summary", "How far the contexts have come", {200: shapes.ContextsSummary})
@api_view(["GET"])
def summary(request: Request, slug: str) -> Response:
    return _summary(slug)


@_documented(
    "contexts_set_fields",
    "Change the context fields",
    {200: shapes.ContextsSummary},
    shapes.ContextFields,
    parameters=[api_support.IF_MATCH],
)
@api_view(["PUT"])
def change_fields(request: Request, slug: str) -> Response:
    given = api_support.read(shapes.ContextFields, request.data)
    with api_support.unless_changed(request, _study(slug), _settings):
        template.change(_study(slug), given["context_fields"], given["moves"], request.user.get_username())
    return _summary(slug)


@access.needs(write=Role.OWNER)
@_documented(
    "contexts_set_reviewers",
    "Need one reviewer or two",
    {200: shapes.ContextsSummary},
    shapes.ContextReviewers,
    parameters=[api_support.IF_MATCH],
)
@api_view(["PUT"])
def reviewers(request: Request, slug: str) -> Response:
    needed = api_support.read(shapes.ContextReviewers, request.data)["reviewers_needed"]
    with api_support.unless_changed(request, _study(slug), _settings):
        review_steps.set_reviewers_needed(_study(slug), needed, request.user.get_username())
    return _summary(slug)


@_documented(
    "contexts_list_drafts",
    "List drafts, with their reviews",
    {200: api_support.paged("ContextDraft", shapes.ContextDraft)},
    methods=["GET"],
    parameters=[shapes.DraftFilter, api_support.PAGE],
)
@_documented(
    "contexts_write_draft",
    "Write a draft",
    {201: shapes.ContextDraft, 409: shapes.ContextsProblem},
    shapes.NewDraft,
    methods=["POST"],
)
@api_view(["GET", "POST"])
def draft_list(request: Request, slug: str) -> Response:
    study = _study(slug)
    if request.method == "POST":
        given = api_support.read(shapes.NewDraft, request.data)
        if not (query := study.queries.filter(key=given["query_id"]).first()):
            raise ParseError(f"The study has no query '{given['query_id']}'.")
        draft = written_drafts.write(query, given["intended_label"], given["texts"], request.user.get_username())
        return Response(_described(draft, request), status=201)
    given = api_support.read(shapes.DraftFilter, request.query_params.dict())
    drafts: QuerySet[Draft] = (
        study.drafts.all() if given.get("state") == Draft.State.SET_ASIDE else drafts_in_use(study)
    )
    if given.pop("to_review"):
        drafts = review_steps.to_review(study, request.user)
    drafts = drafts.filter(**{"query__key" if name == "query_id" else name: value for name, value in given.items()})
    drafts = drafts.select_related("query", "study").prefetch_related("reviews")
    return api_support.page(request, drafts, lambda draft: _described(draft, request))


@_documented("contexts_read_draft", "One draft, with its reviews", {200: shapes.ContextDraft})
@api_view(["GET"])
def draft_detail(request: Request, slug: str, pk: int) -> Response:
    return Response(_described(_draft(slug, pk), request))


@_documented(
    "contexts_review_draft",
    "Approve a text, ask for a discussion, or comment",
    {201: shapes.ContextDraft, 409: shapes.ContextsProblem},
    shapes.NewReview,
    description="`texts` is the whole context. Without it, the decision is on the revision, or else on the draft.",
)
@api_view(["POST"])
def review(request: Request, slug: str, pk: int) -> Response:
    draft, given = _draft(slug, pk), api_support.read(shapes.NewReview, request.data)
    if "version" not in given and given["decision"] != "comment":
        raise ParseError("version: Send the draft's version, so that no change passes unseen.")
    texts = given.get(
        "texts", context_fields.within(review_steps.latest_text(draft), context_fields.paths_of(draft.study))
    )
    draft = review_steps.review(draft, request.user, given["decision"], texts, given["comment"], given.get("version"))
    return Response(_described(draft, request), status=201)


@_documented("contexts_set_draft_aside", "Set a draft aside, to make way for another", {200: shapes.ContextDraft})
@api_view(["POST"])
def set_aside(request: Request, slug: str, pk: int) -> Response:
    written_drafts.set_aside(_draft(slug, pk), request.user.get_username())
    return Response(_described(_draft(slug, pk), request))


@_documented("contexts_set_unreviewed_aside", "Set aside models' drafts with no review", {200: shapes.DraftsSetAside})
@api_view(["POST"])
def set_aside_unreviewed(request: Request, slug: str) -> Response:
    return Response({"set_aside": written_drafts.set_aside_unreviewed(_study(slug), request.user.get_username())})


@_documented("contexts_estimate", "What drafting would cost", {200: shapes.DraftingEstimate}, shapes.DraftingOptions)
@api_view(["POST"])
def estimate(request: Request, slug: str) -> Response:
    job = DraftingRunner.propose(_study(slug), parse(jobs.Options, api_support.body(request)), actor_of(request.user))
    return Response(asdict(status.estimate(job)))


@_documented(
    "contexts_list_jobs",
    "List drafting jobs",
    {200: api_support.paged("DraftingStatus", shapes.DraftingStatus)},
    methods=["GET"],
    parameters=[api_support.PAGE],
)
@_documented(
    "contexts_start_job",
    "Have a model draft what is lacking",
    {202: shapes.DraftingStatus},
    shapes.DraftingOptions,
    methods=["POST"],
)
@api_view(["GET", "POST"])
def job_list(request: Request, slug: str) -> Response:
    study = _study(slug)
    if request.method != "POST":
        return api_support.page(request, study.drafting_jobs.order_by("pk"), status.describe)
    return _accepted(
        DraftingRunner.start(study, parse(jobs.Options, api_support.body(request)), actor_of(request.user))
    )


@_documented("contexts_read_job", "A drafting job's status", {200: shapes.DraftingStatus})
@api_view(["GET"])
def job_detail(request: Request, slug: str, pk: int) -> Response:
    return Response(status.describe(_job(slug, pk)))


@_documented(
    "contexts_list_replies",
    "A job's replies, word for word",
    {200: api_support.paged("ModelReply", shapes.ModelReply)},
    parameters=[shapes.ReplyFilter, api_support.PAGE],
)
@api_view(["GET"])
def reply_list(request: Request, slug: str, pk: int) -> Response:
    replies = _job(slug, pk).replies.filter(**api_support.read(shapes.ReplyFilter, request.query_params.dict()))
    return api_support.page(
        request, replies.select_related("query").order_by("pk"), lambda reply: shapes.ModelReply(reply).data
    )


@_documented("contexts_cancel_job", "Cancel a drafting job", {200: shapes.DraftingStatus})
@api_view(["POST"])
def cancel(request: Request, slug: str, pk: int) -> Response:
    DraftingRunner.cancel(_job(slug, pk).pk)
    return Response(status.describe(_job(slug, pk)))


@_documented("contexts_resume_job", "Resume a drafting job", {202: shapes.DraftingStatus}, shapes.DraftingLimits)
@api_view(["POST"])
def resume(request: Request, slug: str, pk: int) -> Response:
    return _accepted(
        DraftingRunner.resume(_job(slug, pk), parse(Limits, api_support.body(request)), actor_of(request.user))
    )


def _study(slug: str) -> Study:
    return get_object_or_404(Study, slug=slug)


def _draft(slug: str, pk: int) -> Draft:
    return get_object_or_404(Draft, study__slug=slug, pk=pk)


def _job(slug: str, pk: int) -> DraftingJob:
    return get_object_or_404(DraftingJob, study__slug=slug, pk=pk)


def _summary(slug: str) -> Response:
    study = _study(slug)
    settings = _settings(study)
    return api_support.tagged(
        {**context_history.summary(study), **settings, "lacking": len(scope.lacking(study))}, settings
    )


def _settings(study: Study) -> dict[str, Any]:
    return {
        "context_fields": context_fields.paths_of(study),
        "reviewers_needed": context_history.reviewers_needed(study),
    }


def _described(draft: Draft, request: Request) -> dict[str, Any]:
    reviews, paths = review_steps.visible_reviews(draft, request.user), context_fields.paths_of(draft.study)
    standing = review_steps.standing(reviews, paths)
    return {
        "id": draft.pk,
        "query_id": draft.query.key,
        "query": draft.query.text,
        **{name: getattr(draft, name) for name in ("intended_label", "state", "version", "revision")},
        "texts": draft.texts if draft.state == Draft.State.SET_ASIDE else context_fields.within(draft.texts, paths),
        **{name: getattr(draft, name) or None for name in ("model", "prompt", "author")},
        "reviews": [
            {"reviewer": review.reviewer_name, "stands": review in standing}
            | {name: getattr(review, name) for name in ("decision", "texts", "comment", "created_at")}
            for review in reviews
        ],
    }


def _accepted(job: DraftingJob) -> Response:
    location = reverse("api:contexts_job", args=[job.study.slug, job.pk])
    return Response(status.describe(job), status=202, headers={"Location": location})


_STUDY = "studies/<slug:slug>/contexts/"
urlpatterns = [
    path(_STUDY, summary, name="contexts"),
    path(f"{_STUDY}fields/", change_fields, name="contexts_fields"),
    path(f"{_STUDY}reviewers/", reviewers, name="contexts_reviewers"),
    path(f"{_STUDY}drafts/", draft_list, name="contexts_drafts"),
    path(f"{_STUDY}drafts/set-aside/", set_aside_unreviewed, name="contexts_set_aside_unreviewed"),
    path(f"{_STUDY}drafts/<int:pk>/", draft_detail, name="contexts_draft"),
    path(f"{_STUDY}drafts/<int:pk>/reviews/", review, name="contexts_reviews"),
    path(f"{_STUDY}drafts/<int:pk>/set-aside/", set_aside, name="contexts_set_aside"),
    path(f"{_STUDY}jobs/", job_list, name="contexts_jobs"),
    path(f"{_STUDY}jobs/estimate/", estimate, name="contexts_estimate"),
    path(f"{_STUDY}jobs/<int:pk>/", job_detail, name="contexts_job"),
    path(f"{_STUDY}jobs/<int:pk>/replies/", reply_list, name="contexts_replies"),
    path(f"{_STUDY}jobs/<int:pk>/cancel/", cancel, name="contexts_cancel"),
    path(f"{_STUDY}jobs/<int:pk>/resume/", resume, name="contexts_resume"),
]
