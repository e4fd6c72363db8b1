"""Django's PostgreSQL backend, with a pool that fails at once while the server is away and recovers when it is back."""

import select
from threading import Event, Lock
from time import monotonic
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import ConnectionPool, PoolTimeout

# A firewall may drop an idle connection without telling either end.
_CHECK_AFTER_IDLE_SECONDS = 30
_PROBE_SECONDS = 3
_TURN_SECONDS, _TURNS = 1, 10
# A host that vanishes closes nothing. With these the kernel gives up on it after ten seconds and not fifteen minutes.
_TCP_LIMITS = {"keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3, "tcp_user_timeout": 10_000}

_in_doubt, _probing = Event(), Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    def get_connection_params(self) -> dict[str, Any]:
        # The ORM's cursors never prepare a statement, whatever the threshold.
        return _TCP_LIMITS | super().get_connection_params() | {"prepare_threshold": 0}

    def _configure_connection(self, connection: Any) -> bool:
        super()._configure_connection(connection)  # type: ignore[misc]
        # Otherwise the server would still plan the task page's statement anew each time.
        connection.execute("SET plan_cache_mode = force_generic_plan")
        return True

    def preparing_cursor(self) -> Any:
        self.ensure_connection()
        with self.wrap_database_errors:
            return self._prepare_cursor(psycopg.Cursor(self.connection))  # type: ignore[attr-defined]

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if (pool := self.pool) is None:
            return super().get_new_connection(conn_params)
        # Left to itself, the pool pauses longer after each failure, and would stay empty long after an outage.
        pool.reconnect_timeout, pool.timeout = 0, _TURN_SECONDS
        for _ in range(_TURNS):
            if _in_doubt.is_set():
                _recover(pool, conn_params)
            try:
                connection = super().get_new_connection(conn_params)
            except PoolTimeout:
                pass
            else:
                if _is_alive(connection):
                    return connection
                pool.putconn(connection)
            _in_doubt.set()
        raise psycopg.OperationalError(f"No connection came free in {_TURNS * _TURN_SECONDS} seconds.")

    def _close(self) -> None:
        if self.connection is not None and self.connection.broken:
            _in_doubt.set()
        super()._close()  # type: ignore[misc]


def _is_alive(connection: Any) -> bool:
    """Usually with no round trip: a server says nothing on an idle connection unless it is closing it."""
    now, incoming = monotonic(), select.poll()
    last_taken, connection.taken_at = getattr(connection, "taken_at", 0), now
    try:
        incoming.register(connection.fileno(), select.POLLIN)
        if incoming.poll(0) or now - last_taken > _CHECK_AFTER_IDLE_SECONDS:
            ConnectionPool.check_connection(connection)
    except psycopg.OperationalError:
        connection.close()
        return False
    return True


def _recover(pool: ConnectionPool, conn_params: dict[str, Any]) -> None:
    """Raises the server's own refusal, which the pool would hide. Otherwise it rids the pool of dead connections."""
    if not _probing.acquire(timeout=_PROBE_SECONDS):
        raise psycopg.OperationalError("The database server does not answer.")
    try:
        if _in_doubt.is_set():
            impatient: dict[str, Any] = conn_params | {"connect_timeout": _PROBE_SECONDS}
            psycopg.connect(**impatient).close()
            pool.check()
            _in_doubt.clear()
    finally:
        _probing.release()
