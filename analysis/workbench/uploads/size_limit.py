from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse

from analysis.common import limits

View = Callable[..., HttpResponse]
_ROOM_FOR_THE_FORM = 64 * 1024


def is_too_large(request: HttpRequest) -> bool:
    length = str(request.META.get("CONTENT_LENGTH", ""))
    return length.isdecimal() and int(length[:30]) > limits.UPLOAD_BYTES + _ROOM_FOR_THE_FORM


def refuses_large_bodies(refuse: View) -> Callable[[View], View]:
    """Goes by the declared length, before the body is read. The check for CSRF reads it, so that must come after."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            return (refuse if is_too_large(request) else view)(request, **kwargs)

        return guarded

    return decorate
