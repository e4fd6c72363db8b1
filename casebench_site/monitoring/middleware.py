"""Logs and measures each request. It needs no other middleware, and comes first so that it times them all."""

import logging
from collections.abc import Callable
from time import perf_counter

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase

from casebench_site.logs import route_of

_Handler = Callable[[HttpRequest], HttpResponseBase]
# A client can invent methods, and each would be a new time series.
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_POLLED = {"/healthz", "/readyz", "/metrics"}
logger = logging.getLogger("casebench.request")


def observe_requests(get_response: _Handler) -> _Handler:
    logged, measured = settings.CASEBENCH_LOG_FORMAT == "json", bool(settings.CASEBENCH_METRICS_TOKEN)
    if measured:
        from casebench_site.monitoring.metrics import count_request
    elif not logged:
        raise MiddlewareNotUsed

    def observe(request: HttpRequest) -> HttpResponseBase:
        started = perf_counter()
        response = get_response(request)
        seconds = perf_counter() - started
        route, status = route_of(request), response.status_code
        method = request.method if request.method in _METHODS else "other"
        if measured:
            count_request(route, method, status, seconds)
        if logged and not (status == 200 and route in _POLLED):
            fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            logger.info("request", extra={"fields": fields})
        return response

    return observe
