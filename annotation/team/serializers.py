from typing import Any

from django.contrib.auth.models import User
from rest_framework import serializers

from annotation.team import access, members, tokens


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
