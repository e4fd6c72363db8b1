"""The API for endpoints and who may spend on them. It gives the same JSON as `casebench endpoint`."""

from collections.abc import Sequence
from typing import Any

from pydantic import create_model
from rest_framework import serializers
from rest_framework.request import Request

from analysis.llm import allowances, endpoints
from analysis.llm.options import parse
from analysis.models import ModelJob
from annotation.team import access, accounts
from annotation.web.api_routes import Api, Document, Given

_TERMS = create_model("AllowanceTerms", __base__=allowances.Terms, unlimited=(bool, False))


class ModelJobSerializer(serializers.Serializer[Any]):
    # What the status of every job that calls a model has.
    id = serializers.IntegerField()
    state = serializers.CharField(help_text=", ".join(ModelJob.State.values))
    summary = serializers.CharField()
    message = serializers.CharField(allow_null=True)
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True)
    cost_reason = serializers.CharField(allow_null=True)
    started_by = serializers.CharField()
    created_at = serializers.DateTimeField()


class AllowanceSerializer(serializers.Serializer[Any]):
    account = serializers.CharField()
    endpoint = serializers.CharField()
    may_spend = serializers.BooleanField()
    tokens = serializers.IntegerField(allow_null=True)
    budget = serializers.FloatField(allow_null=True)
    input_price = serializers.FloatField(allow_null=True)
    output_price = serializers.FloatField(allow_null=True)
    spent_tokens = serializers.IntegerField()
    spent = serializers.FloatField(allow_null=True, help_text="At the prices, where there are any.")
    summary = serializers.CharField()


api = Api("judges")
_endpoints = api.route("endpoints/", "endpoints")
_allowances = api.route("allowances/", "allowances")
_allowance = api.route("endpoints/<slug:endpoint>/allowances/<str:name>/", "allowance")
urlpatterns = api.urlpatterns


@_endpoints.get("judges_endpoints", gives=dict)
def list_endpoints(request: Request) -> Document:
    """The names that `provider` takes, with their addresses."""
    return {"endpoints": [endpoints.describe(endpoint) for endpoint in endpoints.every()]}


@_allowances.get("allowances_list", lists=AllowanceSerializer, each=dict)
def list_allowances(request: Request) -> Sequence[Document]:
    """What you may spend on each endpoint. An administrator gets every account's."""
    return allowances.listing(accounts.visible_to(access.signed_in(request.user)))


@_allowance.put("allowances_grant", takes=_TERMS, gives=AllowanceSerializer)
def grant(request: Request, endpoint: str, name: str, given: Given) -> Document:
    """For administrators. Give `tokens`, or `budget` with both prices, or `unlimited`."""
    access.require_administrator(request.user)
    unlimited = given.pop("unlimited", False) in (True, "true")
    granted = allowances.grant(accounts.named(name), endpoint, parse(allowances.Terms, given), unlimited=unlimited)
    return allowances.describe(granted)


@_allowance.delete("allowances_revoke", gives=AllowanceSerializer)
def revoke(request: Request, endpoint: str, name: str) -> Document:
    """For administrators. The account can no longer spend there."""
    access.require_administrator(request.user)
    return allowances.describe(allowances.revoke(accounts.named(name), endpoint))
