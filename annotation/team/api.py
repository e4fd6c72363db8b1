"""The API for members, invitations, accounts, tokens and the log."""

from typing import Any

from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.models import Role, Study
from annotation.team import access, accounts, audit, invitations, members, tokens
from annotation.team import serializers as shapes
from annotation.web import api_support
from annotation.web.responses import site_address

_TEAM, _TOKENS = ["team"], ["tokens"]


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = tokens.BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        where = "From the account page, or `casebench researcher NAME --token LABEL`."
        return {"type": "http", "scheme": "bearer", "description": where}


@extend_schema(
    operation_id="members_list",
    tags=_TEAM,
    parameters=[api_support.PAGE, shapes.MemberFilter],
    responses=api_support.paged("Member", shapes.MemberSerializer),
)
@api_view(["GET"])
def member_list(request: Request, slug: str) -> Response:
    """With no members, every account that is not a guest is an owner."""
    found = members.of(get_object_or_404(Study, slug=slug))
    if role := api_support.read(shapes.MemberFilter, request.query_params).get("role"):
        found = found.filter(role=members.ROLES[role])
    return api_support.page(request, found, shapes.MemberSerializer().to_representation)


@access.needs(read=Role.OWNER, write=Role.OWNER)
@extend_schema(
    methods=["PUT"],
    operation_id="members_set",
    tags=_TEAM,
    request=shapes.MemberSerializer,
    responses=shapes.MemberSerializer,
)
@extend_schema(methods=["DELETE"], operation_id="members_remove", tags=_TEAM, responses={204: None})
@api_view(["PUT", "DELETE"])
def member_detail(request: Request, slug: str, name: str) -> Response:
    """For owners. Setting a role in a study with no members makes you its owner. The last owner cannot go."""
    study, by = get_object_or_404(Study, slug=slug), access.signed_in(request.user)
    if request.method == "DELETE":
        if not name.isprintable() or (member := study.members.filter(user__username=name).first()) is None:
            raise NotFound("No member has that name.")
        members.set_role(study, member.user, None, by)
        return Response(status=204)
    role = api_support.read(shapes.MemberSerializer, request.data)["role"]
    members.set_role(study, members.account_named(name), members.ROLES[role], by)
    return Response({"name": name, "role": role})


@access.needs(read=Role.OWNER, write=Role.OWNER)
@extend_schema(
    methods=["GET"],
    operation_id="team_invitations_list",
    tags=_TEAM,
    parameters=[api_support.PAGE],
    responses=api_support.paged("TeamInvitation", shapes.TeamInvitationSerializer),
)
@extend_schema(
    methods=["POST"],
    operation_id="team_invitations_create",
    tags=_TEAM,
    request=shapes.TeamInvitationSerializer,
    responses={201: shapes.IssuedInvitationSerializer},
)
@api_view(["GET", "POST"])
def invitation_list(request: Request, slug: str) -> Response:
    """For owners. Invitations to the team that are neither used nor expired."""
    study = get_object_or_404(Study, slug=slug)
    if request.method != "POST":
        return api_support.page(
            request, invitations.waiting(study), shapes.TeamInvitationSerializer().to_representation
        )
    given = api_support.read(shapes.TeamInvitationSerializer, request.data)
    issued = invitations.issue(study, members.ROLES[given["role"]], given["email"], access.signed_in(request.user))
    once = {"link": site_address(request) + issued.path, "emailed": issued.emailed}
    return _shown_once({**shapes.TeamInvitationSerializer(issued.invitation).data, **once})


@access.needs(read=Role.OWNER, write=Role.OWNER)
@extend_schema(operation_id="team_invitations_revoke", tags=_TEAM, responses={204: None})
@api_view(["DELETE"])
def invitation_detail(request: Request, slug: str, pk: int) -> Response:
    """For owners."""
    study = get_object_or_404(Study, slug=slug)
    invitations.revoke(get_object_or_404(study.team_invitations, pk=pk), access.signed_in(request.user))
    return Response(status=204)


@extend_schema(
    operation_id="log_list",
    tags=_TEAM,
    parameters=[api_support.PAGE, shapes.EventFilter],
    responses=api_support.paged("Event", shapes.EventSerializer),
)
@api_view(["GET"])
def log(request: Request, slug: str) -> Response:
    """Launches, exclusions, exports, payments and changes to the team, newest first."""
    found = audit.entries(
        get_object_or_404(Study, slug=slug), **api_support.read(shapes.EventFilter, request.query_params)
    )
    return api_support.page(request, found, shapes.EventSerializer().to_representation)


@extend_schema(
    methods=["GET"],
    operation_id="tokens_list",
    tags=_TOKENS,
    parameters=[api_support.PAGE],
    responses=api_support.paged("Token", shapes.TokenSerializer),
)
@extend_schema(
    methods=["POST"],
    operation_id="tokens_create",
    tags=_TOKENS,
    request=shapes.TokenSerializer,
    responses={201: shapes.IssuedTokenSerializer},
)
@api_view(["GET", "POST"])
def token_list(request: Request) -> Response:
    """Your own API tokens."""
    user = access.signed_in(request.user)
    if request.method != "POST":
        return api_support.page(request, user.api_tokens.order_by("pk"), shapes.TokenSerializer().to_representation)
    name = api_support.read(shapes.TokenSerializer, request.data)["name"]
    token, secret = tokens.issue(user, name, tokens.used_for(request))
    return _shown_once({**shapes.TokenSerializer(token).data, "token": secret})


@extend_schema(operation_id="tokens_revoke", tags=_TOKENS, responses={204: None})
@api_view(["DELETE"])
def token_detail(request: Request, pk: int) -> Response:
    """The token stops working at once. So do those that it made, unless you call with it or one of them."""
    tokens.revoke(get_object_or_404(access.signed_in(request.user).api_tokens, pk=pk), tokens.used_for(request))
    return Response(status=204)


@extend_schema(
    operation_id="accounts_list",
    tags=_TEAM,
    parameters=[api_support.PAGE],
    responses=api_support.paged("Account", shapes.AccountSerializer),
)
@api_view(["GET"])
def account_list(request: Request) -> Response:
    """For administrators."""
    access.require_administrator(request.user)
    return api_support.page(request, accounts.visible_to(access.signed_in(request.user)), _account)


@extend_schema(
    operation_id="accounts_set", tags=_TEAM, request=shapes.AccountSerializer, responses=shapes.AccountSerializer
)
@api_view(["PUT"])
def account_detail(request: Request, name: str) -> Response:
    """For administrators. Disabling ends the account's sessions, tokens, links and invitations for good."""
    access.require_administrator(request.user)
    # As a plain dictionary, since a form with no such field would count as false.
    given = api_support.read(shapes.AccountSerializer, api_support.body(request))
    user = accounts.named(name)
    if given["disabled"]:
        accounts.disable(user, access.signed_in(request.user))
    else:
        accounts.enable(user)
    return Response(_account(user))


def _account(user: User) -> dict[str, object]:
    flags = {"admin": user.is_staff, "guest": access.is_guest(user), "disabled": not user.is_active}
    return {"name": user.username, **flags}


def _shown_once(document: dict[str, Any]) -> Response:
    return Response(document, status=201, headers={"Cache-Control": "no-store"})


urlpatterns = [
    path("studies/<slug:slug>/members/", member_list, name="team_members"),
    path("studies/<slug:slug>/members/<str:name>/", member_detail, name="team_member"),
    path("studies/<slug:slug>/team-invitations/", invitation_list, name="team_invitations"),
    path("studies/<slug:slug>/team-invitations/<int:pk>/", invitation_detail, name="team_invitation"),
    path("studies/<slug:slug>/log/", log, name="team_log"),
    path("accounts/", account_list, name="team_accounts"),
    path("accounts/<str:name>/", account_detail, name="team_account"),
    path("tokens/", token_list, name="team_tokens"),
    path("tokens/<int:pk>/", token_detail, name="team_token"),
]
