"""Takes annotators' pages past the middleware for researchers: sessions, sign-in, roles and CSRF."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.urls import resolve

_Handler = Callable[[HttpRequest], HttpResponseBase]


def annotators_shortcut(get_response: _Handler) -> _Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith(("/run/", "/join/")):
            route = resolve(request.path_info)
            if getattr(route.func, "is_annotator_page", False):
                request.resolver_match = route
                response: HttpResponseBase = route.func(request, **route.kwargs)
                return response
        return get_response(request)

    return handle
