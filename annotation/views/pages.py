"""What the annotator's pages have in common."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.signing import BadSignature
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from annotation import limits, wording
from annotation.collection import runs
from annotation.collection.tokens import Visit
from annotation.presentation import context_sections

View = Callable[..., HttpResponse]


def annotator_page(view: View) -> View:
    """Public, uncached, and guarded by its signed token in place of a session and a CSRF cookie."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        try:
            return view(request, **arguments)
        except BadSignature:
            return render(request, "annotation/bad_link.html", status=400)

    return login_not_required(csrf_exempt(never_cache(require_http_methods(["GET", "HEAD", "POST"])(guarded))))


def to_current_page(visit: Visit, query: str = "") -> HttpResponse:
    return HttpResponseRedirect(visit.path(runs.current_position(visit)) + query, status=303)


def render_task(request: HttpRequest, page: runs.TaskPage, status: int = 200, **context: object) -> HttpResponse:
    shared = {
        "page": page,
        "title": page.task.study.title,
        "sections": context_sections(page.task.context),
        "answers": wording.ANSWERS.items(),
        "comment_limit": limits.COMMENT_CHARACTERS,
    }
    return render(request, "annotation/task.html", shared | context, status=status)
