"""What a load balancer or a monitor asks: /healthz, /readyz and /metrics."""

from functools import cache

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache

from annotation.models import Study
from casebench_site.celery import app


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
def ready(request: HttpRequest) -> HttpResponse:
    """Says whether this server can take annotators, and whether background work can be started."""
    database = _database_state()
    # Annotators never wait on the broker, so its absence must not take a server out of service.
    is_ready = database == "ok"
    states = {"ready": is_ready, "database": database, "broker": _broker_state()}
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


def _database_state() -> str:
    try:
        applied = MigrationRecorder(connection).applied_migrations()
    except Error:
        return "unavailable"
    return "ok" if _needed_migrations() <= applied.keys() else "unmigrated"


def _broker_state() -> str:
    if settings.CASEBENCH_EMBEDDED_WORKER:
        return "embedded"
    patience = {"socket_connect_timeout": 1, "socket_timeout": 1}
    try:
        with app.connection_for_write(transport_options=patience) as broker:
            broker.connect()
    # A wrong password, a name that does not resolve and a time-out have no common class.
    except Exception:
        return "unavailable"
    return "ok"


@cache
def _needed_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.leaf_nodes())
