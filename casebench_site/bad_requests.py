"""What a request gets when Django will not read it."""

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views.defaults import bad_request

from analysis.common import limits


def refuse(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not isinstance(exception, RequestDataTooBig):
        return bad_request(request, exception)
    reason = (
        f"A request may hold files of {limits.UPLOAD_BYTES // 1024**2} MB and text of "
        f"{settings.DATA_UPLOAD_MAX_MEMORY_SIZE / 1024**2:g} MB. Send less at once, or use the command line."
    )
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": reason}, status=413)
    return HttpResponse(render_to_string("site/too_large.html", {"reason": reason}), status=413)
