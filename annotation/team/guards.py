"""Applies `access` and `blinding` to every route with a study's `slug`: a middleware, and a permission for the API."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from annotation import blinding
from annotation.models import Role, Study
from annotation.team import access
from annotation.team.blind_routes import works_blind

if TYPE_CHECKING:
    # That module imports this one, through the settings.
    from rest_framework.views import APIView


class _BlindError(PermissionDenied):
    def __init__(self, study: Study) -> None:
        super().__init__(blinding.refusal(study))
        self.study = study


class StudyAccessMiddleware(MiddlewareMixin):
    def process_view(
        self, request: HttpRequest, view: Callable[..., object], args: Any, kwargs: Any
    ) -> HttpResponse | None:
        # Annotators' views need no sign-in. Nor do the API's at this point, since they read their tokens later.
        if getattr(view, "login_required", True):
            try:
                _admit(request, request.user)
            except _BlindError as error:
                return render(request, "preregistration/blind.html", {"study": error.study}, status=403)
        return None


class StudyAccess(BasePermission):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        if not request.user.is_authenticated:
            return False
        _admit(request._request, request.user)
        return True


def role_in(request: HttpRequest) -> Role | None:
    """None where the route names no study."""
    return getattr(request, "role", None)


def roles(request: HttpRequest) -> dict[str, bool]:
    """The templates' variables."""
    role = role_in(request)
    return {"can_edit": role in (Role.EDITOR, Role.OWNER), "is_owner": role == Role.OWNER}


def _admit(request: HttpRequest, user: access.Visitor) -> None:
    route = request.resolver_match
    if route and "slug" in route.kwargs:
        study = Study.objects.filter(slug=route.kwargs["slug"]).defer("instructions", "consent").first()
        vars(request)["role"] = access.require(user, study, access.role_needed(route.func, request.method))
        if study and not works_blind(route) and not blinding.reveal(study, user.get_username()):
            raise _BlindError(study)
