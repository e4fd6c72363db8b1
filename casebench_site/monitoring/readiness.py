"""Whether this server can take annotators, and whether background work can be set off."""

from functools import cache

from django.conf import settings
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from casebench_site.celery import app


def database_state() -> str:
    try:
        applied = MigrationRecorder(connection).applied_migrations()
    except Error:
        return "unavailable"
    return "ok" if _needed_migrations() <= applied.keys() else "unmigrated"


def broker_state() -> str:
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
