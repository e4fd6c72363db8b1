"""The API for contexts: everything that the Contexts tab does, through the same services."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from pydantic import create_model
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.exchange import context_history
from analysis.llm.options import Limits, actor_of, parse
from analysis.llm.status import Estimate
from analysis.models import Draft, DraftingJob, DraftingReply
from analysis.models.contexts import drafts_in_use
from analysis.workbench.contexts import draft_reviews, field_changes, scope, written_drafts
from analysis.workbench.contexts import serializers as shapes
from analysis.workbench.contexts.drafting import jobs, status
from analysis.workbench.contexts.drafting.jobs import DraftingRunner
from annotation.models import Role, Study
from annotation.studies import context_fields
from annotation.team import access
from annotation.web import api_support
from annotation.web.api_routes import Api, Document, Given, Refused, shape_of

# Under names that say in the schema what they are for.
_OPTIONS, _LIMITS = (
    create_model("DraftingOptions", __base__=jobs.Options),
    create_model("DraftingLimits", __base__=Limits),
)

api = Api("contexts")
_AT = "studies/<slug:slug>/contexts/"
_summary = api.route(_AT, "contexts")
_fields = api.route(f"{_AT}fields/", "contexts_fields")
_reviewers = api.route(f"{_AT}reviewers/", "contexts_reviewers", access.needs(write=Role.OWNER))
_drafts = api.route(f"{_AT}drafts/", "contexts_drafts")
_set_aside_unreviewed = api.route(f"{_AT}drafts/set-aside/", "contexts_set_aside_unreviewed")
_draft = api.route(f"{_AT}drafts/<int:pk>/", "contexts_draft", table=Draft)
_reviews = api.route(f"{_AT}drafts/<int:pk>/reviews/", "contexts_reviews", table=Draft)
_set_aside = api.route(f"{_AT}drafts/<int:pk>/set-aside/", "contexts_set_aside", table=Draft)
_jobs = api.route(f"{_AT}jobs/", "contexts_jobs")
_estimate = api.route(f"{_AT}jobs/estimate/", "contexts_estimate")
_job = api.route(f"{_AT}jobs/<int:pk>/", "contexts_job", table=DraftingJob)
_replies = api.route(f"{_AT}jobs/<int:pk>/replies/", "contexts_replies", table=DraftingJob)
_cancel = api.route(f"{_AT}jobs/<int:pk>/cancel/", "contexts_cancel", table=DraftingJob)
_resume = api.route(f"{_AT}jobs/<int:pk>/resume/", "contexts_resume", table=DraftingJob)
urlpatterns = api.urlpatterns


@_summary.get("contexts_summary", gives=shapes.ContextsSummary)
def summary(request: Request, study: Study) -> Response:
    """How far the contexts have come."""
    settings = _settings(study)
    counts = {**context_history.summary(study), **settings, "lacking": scope.count_lacking(study)}
    return api_support.tagged(counts, settings)


@_fields.put("contexts_set_fields", takes=shapes.ContextFields, if_match=True, gives=shapes.ContextsSummary)
def change_fields(request: Request, study: Study, given: Given) -> Response:
    """Change the context fields."""
    with api_support.unless_changed(request, study, _settings):
        field_changes.change(study, given["context_fields"], given["moves"], request.user.get_username())
    return summary(request, Study.objects.get(pk=study.pk))


@_reviewers.put("contexts_set_reviewers", takes=shapes.ContextReviewers, if_match=True, gives=shapes.ContextsSummary)
def change_reviewers(request: Request, study: Study, given: Given) -> Response:
    """For owners. Need one reviewer or two."""
    with api_support.unless_changed(request, study, _settings):
        draft_reviews.set_reviewers_needed(study, given["reviewers_needed"], request.user.get_username())
    return summary(request, study)


@_drafts.get("contexts_list_drafts", filters=shapes.DraftFilter, lists=shapes.ContextDraft)
def list_drafts(request: Request, study: Study, given: Given) -> Response:
    """The drafts, with their reviews."""
    drafts: QuerySet[Draft] = drafts_in_use(study)
    if given.pop("to_review"):
        drafts = draft_reviews.to_review(study, request.user)
    elif given.get("state") == Draft.State.SET_ASIDE:
        drafts = study.drafts.all()
    drafts = drafts.filter(**{"query__key" if name == "query_id" else name: value for name, value in given.items()})
    drafts = drafts.select_related("query", "study").prefetch_related("reviews")
    return api_support.page(request, drafts, lambda shown: (_described(draft, request) for draft in shown))


@_drafts.post("contexts_write_draft", takes=shapes.NewDraft, gives=shapes.ContextDraft, status=201, also={409: Refused})
def write_draft(request: Request, study: Study, given: Given) -> Document:
    """Write a draft."""
    if not (query := study.queries.filter(key=given["query_id"]).first()):
        raise ParseError(f"The study has no query '{given['query_id']}'.")
    draft = written_drafts.write(query, given["intended_label"], given["texts"], request.user.get_username())
    return _described(draft, request)


@_draft.get("contexts_read_draft", gives=shapes.ContextDraft)
def read_draft(request: Request, study: Study, row: Draft) -> Document:
    """One draft, with its reviews."""
    return _described(row, request)


@_reviews.post(
    "contexts_review_draft", takes=shapes.NewReview, gives=shapes.ContextDraft, status=201, also={409: Refused}
)
def review(request: Request, study: Study, row: Draft, given: Given) -> Document:
    """Approve a text, ask for a discussion, or comment.

    `texts` is the whole context. Without it, the decision is on the revision, or else on the draft.
    """
    if "version" not in given and given["decision"] != "comment":
        raise ParseError("version: Send the draft's version, so that no change passes unseen.")
    texts = given.get("texts", context_fields.within(draft_reviews.latest_text(row), context_fields.paths_of(study)))
    draft = draft_reviews.review(row, request.user, given["decision"], texts, given["comment"], given.get("version"))
    return _described(draft, request)


@_set_aside.post("contexts_set_draft_aside", gives=shapes.ContextDraft)
def set_aside(request: Request, study: Study, row: Draft) -> Document:
    """Set a draft aside, to make way for another."""
    written_drafts.set_aside(row, request.user.get_username())
    return _described(Draft.objects.get(pk=row.pk), request)


@_set_aside_unreviewed.post("contexts_set_unreviewed_aside", gives=shapes.DraftsSetAside)
def set_aside_unreviewed(request: Request, study: Study) -> Document:
    """Set aside the models' drafts that have no review."""
    return {"set_aside": written_drafts.set_aside_unreviewed(study, request.user.get_username())}


@_estimate.post("contexts_estimate", takes=_OPTIONS, gives=shape_of("DraftingEstimate", Estimate))
def estimate(request: Request, study: Study, given: Given) -> Document:
    """What drafting would cost. Nothing is sent."""
    return asdict(status.estimate(DraftingRunner.propose(study, parse(jobs.Options, given), actor_of(request.user))))


@_jobs.get("contexts_list_jobs", lists=shapes.DraftingStatus, each=status.describe)
def list_jobs(request: Request, study: Study) -> QuerySet[DraftingJob]:
    """The study's drafting jobs."""
    return study.drafting_jobs.order_by("pk")


@_jobs.post("contexts_start_job", takes=_OPTIONS, gives=shapes.DraftingStatus, status=202)
def start_job(request: Request, study: Study, given: Given) -> Response:
    """Have a model draft the contexts that are lacking."""
    return _accepted(DraftingRunner.start(study, parse(jobs.Options, given), actor_of(request.user)))


@_job.get("contexts_read_job", gives=shapes.DraftingStatus)
def job_status(request: Request, study: Study, row: DraftingJob) -> Document:
    """A drafting job's progress, settings and cost."""
    return status.describe(row)


@_replies.get("contexts_list_replies", filters=shapes.ReplyFilter, lists=shapes.ModelReply)
def list_replies(request: Request, study: Study, row: DraftingJob, given: Given) -> QuerySet[DraftingReply]:
    """A job's replies, word for word."""
    return row.replies.filter(**given).select_related("query").order_by("pk")


@_cancel.post("contexts_cancel_job", gives=shapes.DraftingStatus)
def cancel(request: Request, study: Study, row: DraftingJob) -> Document:
    """Cancel a drafting job. The drafts so far are kept."""
    DraftingRunner.cancel(row.pk)
    return status.describe(DraftingJob.objects.get(pk=row.pk))


@_resume.post("contexts_resume_job", takes=_LIMITS, gives=shapes.DraftingStatus, status=202)
def resume(request: Request, study: Study, row: DraftingJob, given: Given) -> Response:
    """Resume a drafting job. It asks only for what is missing."""
    return _accepted(DraftingRunner.resume(row, parse(Limits, given), actor_of(request.user)))


def _settings(study: Study) -> dict[str, Any]:
    return {
        "context_fields": context_fields.paths_of(study),
        "reviewers_needed": context_history.reviewers_needed(study),
    }


def _described(draft: Draft, request: Request) -> dict[str, Any]:
    reviews, paths = draft_reviews.visible_reviews(draft, request.user), context_fields.paths_of(draft.study)
    standing = draft_reviews.standing(reviews, paths)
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
