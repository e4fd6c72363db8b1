"""API tokens. One acts as its account, with that account's roles, and only under /api/v1/."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from analysis.common.errors import InputError
from annotation.models import ApiToken
from annotation.team import keys

# So that people and secret scanners can tell what a leaked one is.
PREFIX = "casebench_"
LONGEST_NAME, MOST = 100, 50
# Reading the API should not queue for SQLite's one writer on every call.
_NOTE_USE_EVERY = timedelta(minutes=5)


def issue(user: User, name: str, made_by: ApiToken | None = None) -> tuple[ApiToken, str]:
    """Make a token, and return it with its secret. Only a hash is stored, so the secret cannot be had again."""
    if not 0 < len(name := name.strip()) <= LONGEST_NAME or not name.isprintable():
        raise InputError(f"Give the token a name of 1 to {LONGEST_NAME} characters, on one line.")
    if user.api_tokens.count() >= MOST:
        raise InputError(f"An account can have {MOST} tokens. Revoke some first.")
    secret = PREFIX + keys.new()
    return user.api_tokens.create(name=name, digest=keys.digest(secret), made_by=made_by), secret


@transaction.atomic
def revoke(token: ApiToken, using: ApiToken | None = None) -> None:
    """Delete a token, with the tokens that it made.

    Those stay if the call is made `using` this token or one of them, since a script is then replacing its own.
    """
    while using and using != token:
        using = using.made_by
    if using:
        token.made.update(made_by=token.made_by)
    token.delete()


def used_for(request: Request) -> ApiToken | None:
    """Return the token that a call was made with, or None for a call with a session."""
    return request.auth if isinstance(request.auth, ApiToken) else None


class BearerAuthentication(BaseAuthentication):
    """Reads `Authorization: Bearer`. It offers no challenge, so a call without credentials gets 403 and not 401."""

    def authenticate(self, request: Request) -> tuple[User, ApiToken] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        found = ApiToken.objects.filter(digest=keys.digest(secret.strip()), user__is_active=True)
        if (token := found.select_related("user").first()) is None:
            raise AuthenticationFailed("That token is not known, or was revoked. Make one on your account page.")
        if token.last_used_at is None or token.last_used_at < timezone.now() - _NOTE_USE_EVERY:
            found.update(last_used_at=timezone.now())
        return token.user, token
