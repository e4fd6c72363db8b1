import re

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from annotation.models import Study
from annotation.team import access
from casebench_site import researchers

# How browsers announce a page that nobody has asked for yet, and how the programs that preview links name themselves.
_PREFETCH_HEADERS = ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")
_PREVIEWER = re.compile(r"bot\b|preview|externalhit|whatsapp|mattermost|ms-office|microsoft office", re.IGNORECASE)


@login_not_required
def home(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return redirect(settings.LOGIN_REDIRECT_URL)
    return render(request, "site/home.html")


@login_not_required
@never_cache
def health(request: HttpRequest) -> HttpResponse:
    try:
        Study.objects.exists()
    except DatabaseError:
        return HttpResponse("database unavailable\n", content_type="text/plain", status=503)
    return HttpResponse("ok\n", content_type="text/plain")


@login_not_required
@never_cache
def sign_in_by_link(request: HttpRequest, token: str) -> HttpResponse:
    link = researchers.find_link(token)
    if link and _is_only_looking(request):
        return render(request, "site/link_waiting.html")
    if not (link and researchers.use_up(link)):
        return render(request, "site/link_expired.html", status=403)
    login(request, link.user, access.SIGN_IN_BACKEND)
    return redirect(settings.LOGIN_REDIRECT_URL)


def _is_only_looking(request: HttpRequest) -> bool:
    """Such a request gets a button, and leaves the link unused."""
    if request.method != "GET":
        return request.method != "POST"
    is_prefetch = any(name in request.headers for name in _PREFETCH_HEADERS)
    return is_prefetch or bool(_PREVIEWER.search(request.headers.get("User-Agent", "")))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render(request, "site/forbidden.html", {"reason": str(exception)}, status=403)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Django's own page has an inline style, which the content security policy refuses."""
    advice = "That form was out of date, or cookies are off. Copy what you typed, load its page again, and resend it."
    return render(request, "site/forbidden.html", {"reason": f"{advice} ({reason})"}, status=403)
