"""The API for a study's annotators."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from rest_framework import serializers
from rest_framework.request import Request

from analysis.common import limits
from annotation.collection import decisions, erasure
from annotation.models import Role, Study, Withdrawal
from annotation.recruiters.links import invite
from annotation.review import withdrawals
from annotation.review.evidence import FLAGS, Evidence, evidence
from annotation.review.payments import payments
from annotation.team import access
from annotation.web.api_routes import Api, Document, Given, shape_of
from annotation.web.responses import attachment, site_address


class AnnotatorFilter(serializers.Serializer[Any]):
    status = serializers.CharField(required=False)
    condition = serializers.CharField(required=False)
    flag = serializers.ChoiceField(list(FLAGS), required=False)


class RestoringSerializer(serializers.Serializer[Any]):
    annotators = serializers.ListField(child=serializers.CharField(), min_length=1, help_text="Pseudonyms.")


class ExcludingSerializer(RestoringSerializer):
    reason = serializers.CharField(max_length=limits.COMMENT_CHARACTERS)


class WithdrawalSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField(source="annotator.pseudonym")
    requested_at = serializers.DateTimeField(source="annotator.erasure_requested_at")
    erase_at = serializers.DateTimeField()


class ObjectingSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField(help_text="A pseudonym.")
    reason = serializers.CharField(max_length=limits.COMMENT_CHARACTERS)


class ChangedSerializer(serializers.Serializer[Any]):
    changed = serializers.IntegerField()


class RewardSerializer(serializers.Serializer[Any]):
    reward = serializers.CharField(required=False, help_text="For one run, such as 3.50. Kept for later files.")
    currency = serializers.CharField(required=False, help_text="Such as GBP.")


class InvitingSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(min_value=1, max_value=limits.INVITATIONS)


class AnnotatorLinksSerializer(serializers.Serializer[Any]):
    links = serializers.ListField(child=serializers.CharField())


api = Api("annotators")
_AT, _for_owners = "studies/<slug:slug>/annotators/", access.needs(write=Role.OWNER)
_annotators = api.route(_AT, "review_annotators")
_exclude = api.route(f"{_AT}exclude/", "review_exclude")
_restore = api.route(f"{_AT}restore/", "review_restore")
_withdrawals = api.route(f"{_AT}withdrawals/", "review_withdrawals")
_object = api.route(f"{_AT}object/", "review_object", _for_owners)
_invitations = api.route(f"{_AT}invitations/", "review_invitations")
_payments = api.route(f"{_AT}payments/", "review_payments", _for_owners)
urlpatterns = api.urlpatterns


@_annotators.get("annotators_list", filters=AnnotatorFilter, lists=shape_of("Annotator", Evidence), each=asdict)
def list_annotators(request: Request, study: Study, given: Given) -> list[Evidence]:
    """Each annotator's conduct, by pseudonym. A flag excludes nobody."""
    flag = given.pop("flag", None)
    return [
        row
        for row in evidence(study)
        if all(getattr(row, name) == value for name, value in given.items()) and (not flag or flag in row.flags)
    ]


@_exclude.post("annotators_exclude", takes=ExcludingSerializer, gives=ChangedSerializer)
def exclude(request: Request, study: Study, given: Given) -> Document:
    """All or nothing. Their places open again, and their pay is not affected."""
    return {"changed": decisions.exclude(study, given["annotators"], given["reason"], request.user.get_username())}


@_restore.post("annotators_restore", takes=RestoringSerializer, gives=ChangedSerializer)
def restore(request: Request, study: Study, given: Given) -> Document:
    """A judgment whose place has been taken becomes surplus."""
    return {"changed": decisions.restore(study, given["annotators"], request.user.get_username())}


@_withdrawals.get("annotators_withdrawals", lists=WithdrawalSerializer)
def list_withdrawals(request: Request, study: Study) -> QuerySet[Withdrawal]:
    """Those whose answers are withheld, and will be erased unless an owner objects."""
    return withdrawals.pending(study)


@_object.post("annotators_object", takes=ObjectingSerializer, gives=ChangedSerializer)
def object_to_erasure(request: Request, study: Study, given: Given) -> Document:
    """For owners who think that another person used the id. The withheld answers count again."""
    erasure.object_to_erasure(study, given["annotator"], given["reason"], request.user.get_username())
    return {"changed": 1}


@_invitations.post("annotators_invite", takes=InvitingSerializer, gives=AnnotatorLinksSerializer, status=201)
def invitations(request: Request, study: Study, given: Given) -> Document:
    """Single-use links, for a study that recruits by invitation."""
    site = site_address(request)
    return {"links": [site + path for path in invite(study, given["count"], request.user.get_username())]}


@_payments.post("annotators_payments", takes=RewardSerializer, files=["csv"])
def payment_file(request: Request, study: Study, given: Given) -> StreamingHttpResponse:
    """For owners. Who is owed how much, by recruiter id. Taking it is logged."""
    return attachment(f"{study.slug}-payments.csv", payments(study, request.user.get_username(), **given))
