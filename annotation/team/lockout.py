"""Limits the guessing of passwords without letting a guesser shut the account's holder out. django-axes counts.

Wrong passwords count per name and source. A source is a network address, except that the browsers which have signed
in to that account before are a source of their own, which a guesser cannot join.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from axes.helpers import get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

MOST_PER_SOURCE, MOST_PER_NAME = 5, 50
_COOKIE, _COOKIE_LIFETIME = "signed_in_before", timedelta(days=365)
# django-axes stores a source as an address, and no request comes from this one.
_KNOWN_BROWSER = "100::1"
# Where a proxy on this machine, in its containers or on its private network connects from.
_PROXY_NETWORKS = [
    ip_network(block) for block in ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "::1", "fc00::/7")
]


def source(request: HttpRequest) -> str | None:
    """Return the source that a wrong password is counted under. This is AXES_CLIENT_IP_CALLABLE."""
    is_sign_in = request.resolver_match and request.resolver_match.view_name == "sign_in"
    # Any other form asks for the password of whoever is signed in.
    name = request.POST.get("username", "").strip() if is_sign_in else getattr(request, "user", None)
    if name and request.get_signed_cookie(_COOKIE, None, max_age=_COOKIE_LIFETIME) == _mark(str(name)):
        return _KNOWN_BROWSER
    address = _parsed(request.META.get("REMOTE_ADDR", ""))
    if settings.CASEBENCH_URL and address and any(address in network for network in _PROXY_NETWORKS):
        # The proxy adds the last entry. Whoever sent the request wrote any before it.
        address = _parsed(request.headers.get("X-Forwarded-For", "").rpartition(",")[2]) or address
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64.
        address = ip_network((address.packed, 64), strict=False).network_address
    return str(address) if address else None


def failure_limit(request: HttpRequest, credentials: dict[str, Any] | None) -> int:
    """Return how many wrong passwords a source is allowed. This is AXES_FAILURE_LIMIT.

    Once many addresses have guessed at a name, only its known browsers may try.
    """
    recent = AccessAttempt.objects.filter(
        username=get_client_username(request, credentials),
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
    )
    is_besieged = recent.aggregate(total=Sum("failures_since_start", default=0))["total"] >= MOST_PER_NAME
    return 0 if is_besieged and source(request) != _KNOWN_BROWSER else MOST_PER_SOURCE


def remember_browsers(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Middleware that marks a browser with a cookie when it signs in.

    The cookie outlives signing out, and gives no access.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # Signing in changes the session. Other requests are spared the look at the account.
        if request.session.modified and request.user.is_authenticated:
            response.set_signed_cookie(
                _COOKIE,
                _mark(request.user.get_username()),
                max_age=_COOKIE_LIFETIME,
                secure=settings.SESSION_COOKIE_SECURE,
                httponly=True,
                samesite="Lax",
            )
        return response

    return middleware


def _mark(name: str) -> str:
    """A name as a cookie can carry it, in any script."""
    return name.encode(errors="replace").hex()


def _parsed(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text.strip())
        return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
    return None
