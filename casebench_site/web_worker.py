"""Gunicorn's threaded worker, adjusted for a crowd."""

from typing import Any

from gunicorn.workers import gthread

_wait_for_data = gthread.TConn.wait_for_data
# Browsers open connections before they need them, and each would tie up a thread for five seconds.
gthread.TConn.wait_for_data = lambda connection, _timeout: _wait_for_data(connection, 0.05)


class FairWorker(gthread.ThreadWorker):  # type: ignore[misc]
    """Accepts a connection only when it has a thread for it, so that all processes serve one queue, in order."""

    @property
    def worker_connections(self) -> int:
        idle = len(self.keepalived_conns) + len(self.pending_conns)
        return int(min(idle + self.cfg.threads, self.cfg.worker_connections))

    @worker_connections.setter
    def worker_connections(self, _configured: Any) -> None:
        """The limit is read from the settings above."""
