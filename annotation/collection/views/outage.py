"""What an annotator gets while the database is away."""

import logging

from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.log import log_response

from annotation.database.outages import is_outage

logger = logging.getLogger(__name__)


def page(request: HttpRequest, error: Error) -> HttpResponse:
    """Return a page whose form repeats the request. Any error but an outage is raised again.

    Repeating is safe even if the request did commit, because each form counts once.
    """
    if not is_outage(error):
        raise error
    is_answer = request.method == "POST"
    sent = request.POST if is_answer else request.GET
    context = {
        "is_answer": is_answer,
        "action": request.get_full_path(),
        "fields": [(name, value) for name, values in sent.lists() for value in values],
    }
    # Without the request, so that no context processor can ask the database.
    response = HttpResponse(render_to_string("collection/outage.html", context), status=503)
    response["Retry-After"] = "5"
    # In place of Django's line, which gives the path and not the cause. Later lines may quote what was sent.
    cause = str(error).partition("\n")[0]
    log_response("The database is unavailable: %s", cause, response=response, logger=logger)
    return response
