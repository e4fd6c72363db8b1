"""Two small pieces of middleware: the content security policy, and the annotators' shortcut."""

import re
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path

from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve

_Handler = Callable[[HttpRequest], HttpResponseBase]


def content_security_policy(get_response: _Handler) -> _Handler:
    """Sets the policy, so that even text that reached a page as markup could not run, restyle or call out."""
    policy = "; ".join(
        [
            "default-src 'none'",
            "script-src 'self'",
            f"style-src 'self' {' '.join(map(_hash, _plotly_styles()))}",
            # Plotly draws a heat map as a data: image.
            "img-src 'self' data:",
            "connect-src 'self'",
            # This covers a form's redirects too, so annotators go back to a recruiter by a link.
            "form-action 'self'",
            "base-uri 'none'",
            "frame-ancestors 'none'",
        ]
    )

    def add_policy(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", policy)
        return response

    return add_policy


@cache
def _plotly_styles() -> list[bytes]:
    """The <style> elements that Plotly adds: an empty one that it fills by script, and one for its maps.

    The second changes with Plotly's version, so it is read from the installed script.
    """
    script = Path(str(finders.find("plotly/plotly.min.js"))).read_bytes()
    return [b"", *re.findall(rb"\.textContent=`(\.maplibregl-[^`]*)`", script)]


def _hash(style: bytes) -> str:
    return f"'sha256-{b64encode(sha256(style).digest()).decode()}'"


def annotators_shortcut(get_response: _Handler) -> _Handler:
    """Takes annotators' pages past the middleware for researchers: sessions, sign-in, roles and CSRF."""

    def handle(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith(("/run/", "/join/")):
            route = resolve(request.path_info)
            if getattr(route.func, "is_annotator_page", False):
                request.resolver_match = route
                response: HttpResponseBase = route.func(request, **route.kwargs)
                return response
        return get_response(request)

    return handle
