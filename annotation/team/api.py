"""The API for members, invitations, accounts, tokens and the log."""

from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.models import ApiToken, Event, Member, Study, TeamInvitation
from annotation.team import access, accounts, audit, invitations, members, tokens
from annotation.web import api_support
from annotation.web.api_routes import Api, Document, Given
from annotation.web.responses import site_address


class _RoleField(serializers.ChoiceField):
    def __init__(self, **options: Any) -> None:
        # The usual message repeats what was sent, which may not be text that can be sent back.
        problem = f"Use one of {', '.join(members.ROLES)}."
        super().__init__(list(members.ROLES), error_messages={"invalid_choice": problem}, **options)

    def to_representation(self, value: Any) -> str:
        return members.word(value)


class MemberSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(source="user.username", read_only=True)
    role = _RoleField()


class MemberFilter(serializers.Serializer[Any]):
    role = _RoleField(required=False)


class TeamInvitationSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    role = _RoleField()
    email = serializers.EmailField(max_length=254, allow_blank=True, default="")
    invited_by = serializers.CharField(source="invited_by.username", read_only=True)
    expires_at = serializers.DateTimeField(read_only=True)


class IssuedInvitationSerializer(TeamInvitationSerializer):
    link = serializers.CharField(read_only=True, help_text="Works once, and is never shown again.")
    emailed = serializers.BooleanField(read_only=True)


class AccountSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(read_only=True)
    admin = serializers.BooleanField(read_only=True)
    guest = serializers.BooleanField(read_only=True)
    disabled = serializers.BooleanField()

    def to_representation(self, user: User) -> dict[str, Any]:
        flags = {"admin": user.is_staff, "guest": access.is_guest(user), "disabled": not user.is_active}
        return {"name": user.username, **flags}


class TokenSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=tokens.LONGEST_NAME)
    created_at = serializers.DateTimeField(read_only=True)
    last_used_at = serializers.DateTimeField(read_only=True, allow_null=True, help_text="To within five minutes.")


class IssuedTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="Never shown again.")


class EventSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    created_at = serializers.DateTimeField()
    actor = serializers.CharField()
    action = serializers.CharField()
    annotator = serializers.CharField(source="annotator.pseudonym", allow_null=True)
    detail = serializers.CharField(allow_blank=True)


class EventFilter(serializers.Serializer[Any]):
    actor = serializers.CharField(max_length=200, required=False, allow_blank=True)
    action = serializers.CharField(max_length=200, required=False, allow_blank=True, help_text="Any part of one.")


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = tokens.BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        where = "From the account page, or `casebench researcher NAME --token LABEL`."
        return {"type": "http", "scheme": "bearer", "description": where}


team_api, tokens_api = Api("team"), Api("tokens")
_members = team_api.route("studies/<slug:slug>/members/", "team_members")
_member = team_api.route("studies/<slug:slug>/members/<str:name>/", "team_member", access.for_owners)
_invitations = team_api.route("studies/<slug:slug>/team-invitations/", "team_invitations", access.for_owners)
_invitation = team_api.route(
    "studies/<slug:slug>/team-invitations/<int:pk>/", "team_invitation", access.for_owners, table=TeamInvitation
)
_log = team_api.route("studies/<slug:slug>/log/", "team_log")
_accounts = team_api.route("accounts/", "team_accounts")
_account = team_api.route("accounts/<str:name>/", "team_account")
_tokens = tokens_api.route("tokens/", "team_tokens")
_token = tokens_api.route("tokens/<int:pk>/", "team_token")
urlpatterns = team_api.urlpatterns + tokens_api.urlpatterns


@_members.get("members_list", filters=MemberFilter, lists=MemberSerializer)
def list_members(request: Request, study: Study, given: Given) -> QuerySet[Member]:
    """With no members, every account that is not a guest is an owner."""
    found = members.of(study)
    return found.filter(role=members.ROLES[given["role"]]) if given.get("role") else found


@_member.put("members_set", takes=MemberSerializer, gives=MemberSerializer)
def set_member(request: Request, study: Study, name: str, given: Given) -> Document:
    """For owners. Setting a role in a study with no members makes you its owner."""
    members.set_role(study, members.account_named(name), members.ROLES[given["role"]], access.signed_in(request.user))
    return {"name": name, "role": given["role"]}


@_member.delete("members_remove", status=204)
def remove_member(request: Request, study: Study, name: str) -> None:
    """For owners. The last owner cannot go."""
    if not name.isprintable() or (member := study.members.filter(user__username=name).first()) is None:
        raise NotFound("No member has that name.")
    members.set_role(study, member.user, None, access.signed_in(request.user))


@_invitations.get("team_invitations_list", lists=TeamInvitationSerializer)
def list_invitations(request: Request, study: Study) -> QuerySet[TeamInvitation]:
    """For owners. Invitations to the team that are neither used nor expired."""
    return invitations.waiting(study)


@_invitations.post(
    "team_invitations_create", takes=TeamInvitationSerializer, gives=IssuedInvitationSerializer, status=201
)
def invite(request: Request, study: Study, given: Given) -> Response:
    """For owners. Make a link that lets one person join the team."""
    issued = invitations.issue(study, members.ROLES[given["role"]], given["email"], access.signed_in(request.user))
    once = {"link": site_address(request) + issued.path, "emailed": issued.emailed}
    return _shown_once({**TeamInvitationSerializer(issued.invitation).data, **once})


@_invitation.delete("team_invitations_revoke", status=204)
def revoke_invitation(request: Request, study: Study, row: TeamInvitation) -> None:
    """For owners. The link stops working."""
    invitations.revoke(row, access.signed_in(request.user))


@_log.get("log_list", filters=EventFilter, lists=EventSerializer)
def list_events(request: Request, study: Study, given: Given) -> QuerySet[Event]:
    """Launches, exclusions, exports, payments and changes to the team, newest first."""
    return audit.entries(study, **given)


@_tokens.get("tokens_list", lists=TokenSerializer)
def list_tokens(request: Request) -> QuerySet[ApiToken]:
    """Your own API tokens."""
    return access.signed_in(request.user).api_tokens.order_by("pk")


@_tokens.post("tokens_create", takes=TokenSerializer, gives=IssuedTokenSerializer, status=201)
def create_token(request: Request, given: Given) -> Response:
    """Make an API token for your own account."""
    token, secret = tokens.issue(access.signed_in(request.user), given["name"], tokens.used_for(request))
    return _shown_once({**TokenSerializer(token).data, "token": secret})


@_token.delete("tokens_revoke", status=204)
def revoke_token(request: Request, pk: int) -> None:
    """The token stops working at once. So do those that it made, unless you call with it or one of them."""
    tokens.revoke(get_object_or_404(access.signed_in(request.user).api_tokens, pk=pk), tokens.used_for(request))


@_accounts.get("accounts_list", lists=AccountSerializer)
def list_accounts(request: Request) -> QuerySet[User]:
    """For administrators."""
    access.require_administrator(request.user)
    return accounts.visible_to(access.signed_in(request.user))


@_account.put("accounts_set", takes=AccountSerializer, gives=AccountSerializer)
def set_account(request: Request, name: str) -> Document:
    """For administrators. Disabling ends the account's sessions, tokens, links and invitations for good."""
    access.require_administrator(request.user)
    # As a plain dictionary, since a form with no such field would count as false.
    given = api_support.read(AccountSerializer, api_support.body(request))
    user = accounts.named(name)
    if given["disabled"]:
        accounts.disable(user, access.signed_in(request.user))
    else:
        accounts.enable(user)
    return AccountSerializer(user).data


def _shown_once(document: Document) -> Response:
    return Response(document, status=201, headers={"Cache-Control": "no-store"})
