from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from casebench_site.monitoring import readiness


@login_not_required
@never_cache
def ready(request: HttpRequest) -> HttpResponse:
    database = readiness.database_state()
    # Annotators never wait on the broker, so its absence must not take a server out of service.
    is_ready = database == "ok"
    states = {"ready": is_ready, "database": database, "broker": readiness.broker_state()}
    return JsonResponse(states, status=200 if is_ready else 503)


@login_not_required
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.CASEBENCH_METRICS_TOKEN:
        raise Http404
    if not constant_time_compare(
        request.headers.get("Authorization", ""), f"Bearer {settings.CASEBENCH_METRICS_TOKEN}"
    ):
        advice = "Send CASEBENCH_METRICS_TOKEN as a bearer token.\n"
        return HttpResponse(advice, content_type="text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    # Here, so that a server without metrics does not load the library.
    from casebench_site.monitoring.metrics import exposition

    return HttpResponse(exposition(), content_type="text/plain; version=0.0.4; charset=utf-8")
