"""The token that Prolific adds to the link in some workspaces."""

import time
from enum import Enum, auto
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.cache import cache

from annotation.recruiters.prolific.client import Client
from annotation.recruiters.prolific.transport import ProlificError

_ISSUER = "https://www.prolific.com"
_CLOCK_SLACK_SECONDS = 60
_KEYS_FRESH_SECONDS = 3600
_KEYS_KEPT_SECONDS = 24 * 3600
# So that made-up key ids cannot make us call Prolific on every request.
_BETWEEN_FETCHES_SECONDS = 10


class Verdict(Enum):
    GENUINE = auto()
    FALSE = auto()
    EXPIRED = auto()
    NO_KEY = auto()


def check(token: str, parameters: dict[str, str]) -> Verdict:
    """Say whether the token is Prolific's, and vouches for the link's `parameters`."""
    import jwt

    try:
        key = _key(str(jwt.get_unverified_header(token).get("kid")))
        if key is None:
            return Verdict.NO_KEY
        claims = jwt.decode(
            token,
            jwt.PyJWK(key, "RS256"),
            algorithms=["RS256"],
            issuer=_ISSUER,
            subject=parameters["SESSION_ID"],
            leeway=_CLOCK_SLACK_SECONDS,
            # The audience is the whole link, of which Prolific asks that the domain be checked.
            # A time of issue that lies ahead shows only that our clock is slow.
            options={"require": ["exp", "sub", "aud"], "verify_aud": False, "verify_iat": False},
        )
        ours = not settings.CASEBENCH_URL or _host(str(claims["aud"])) == _host(settings.CASEBENCH_URL)
    except jwt.ExpiredSignatureError:
        return Verdict.EXPIRED
    except (jwt.PyJWTError, ValueError):
        return Verdict.FALSE
    vouched = claims.get("prolific")
    matches = isinstance(vouched, dict) and all(vouched.get(name) == value for name, value in parameters.items())
    return Verdict.GENUINE if ours and matches else Verdict.FALSE


def _host(url: str) -> str | None:
    return urlsplit(url).hostname


def _key(key_id: str) -> dict[str, Any] | None:
    keys: dict[str, dict[str, Any]]
    fetched_at, keys = cache.get("prolific-keys", (0, {}))
    wanted = key_id not in keys or time.time() - fetched_at > _KEYS_FRESH_SECONDS
    if wanted and not cache.get("prolific-keys-tried"):
        try:
            keys = {str(key.get("kid")): key for key in Client(hurried=True).entry_keys()}
        except ProlificError:
            pass
        else:
            cache.set("prolific-keys", (time.time(), keys), _KEYS_KEPT_SECONDS)
        # Only now, so that those who arrive during the first fetch are not turned away for want of a key.
        cache.set("prolific-keys-tried", True, _BETWEEN_FETCHES_SECONDS)
    return keys.get(key_id)
