"""Shows that a job's worker is alive while it is busy with one long step."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone

_SECONDS_BETWEEN_BEATS = 4.0


@contextmanager
def heartbeat(claim: QuerySet[Any]) -> Iterator[None]:
    """Renews the claim's `heard_at`, on a connection of its own so that no transaction hides it."""
    ended = Event()

    def beat() -> None:
        while not ended.wait(_SECONDS_BETWEEN_BEATS):
            with suppress(Error):
                claim.update(heard_at=timezone.now())
            connection.close()

    Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
