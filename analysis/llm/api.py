"""The API for who may spend on which endpoint. It gives the same JSON as `casebench endpoint`."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from pydantic import create_model
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.llm import allowances
from analysis.llm.options import parse
from annotation.team import access, accounts
from annotation.web import api_support

_TAGS = ["judges"]
_TERMS = create_model("AllowanceTerms", __base__=allowances.Terms, unlimited=(bool, False))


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


@extend_schema(
    operation_id="allowances_list",
    tags=_TAGS,
    parameters=[api_support.PAGE],
    responses=api_support.paged("Allowance", AllowanceSerializer),
)
@api_view(["GET"])
def allowance_list(request: Request) -> Response:
    """What you may spend on each endpoint. An administrator gets every account's."""
    return api_support.page(request, allowances.listing(accounts.visible_to(access.signed_in(request.user))), dict)


@extend_schema(
    methods=["PUT"], operation_id="allowances_grant", tags=_TAGS, request=_TERMS, responses=AllowanceSerializer
)
@extend_schema(methods=["DELETE"], operation_id="allowances_revoke", tags=_TAGS, responses={200: AllowanceSerializer})
@api_view(["PUT", "DELETE"])
def allowance_detail(request: Request, endpoint: str, name: str) -> Response:
    """For administrators. Give `tokens`, or `budget` with both prices, or `unlimited`."""
    access.require_administrator(request.user)
    user = accounts.named(name)
    if request.method == "DELETE":
        return Response(allowances.describe(allowances.revoke(user, endpoint)))
    given = api_support.body(request)
    unlimited = given.pop("unlimited", False) in (True, "true")
    granted = allowances.grant(user, endpoint, parse(allowances.Terms, given), unlimited=unlimited)
    return Response(allowances.describe(granted))


urlpatterns = [
    path("allowances/", allowance_list, name="allowances"),
    path("endpoints/<slug:endpoint>/allowances/<str:name>/", allowance_detail, name="allowance"),
]
