"""The folder in which one server's web processes keep their counters, so that any of them can give the sum."""

import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from django.conf import settings

from annotation.database.connection import make_home

# prometheus_client reads it on import.
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_LEAST_FREE_BYTES = 2**20


def has_room() -> bool:
    """The files are sparse and mapped into memory, so a write on a full disk would kill the process with SIGBUS."""
    folder = os.environ.get(FOLDER_VARIABLE)
    return folder is None or shutil.disk_usage(folder).free >= _LEAST_FREE_BYTES


@contextmanager
def shared_counters(url: str) -> Iterator[None]:
    """For the processes that are started inside, to serve at this address."""
    if not settings.CASEBENCH_METRICS_TOKEN:
        yield
        return
    # Named so that replicas can share a home, and a server finds what a killed one left.
    folder = make_home() / "metrics" / f"{socket.gethostname()}-{urlsplit(url).netloc}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    os.environ[FOLDER_VARIABLE] = str(folder)
    try:
        yield
    finally:
        del os.environ[FOLDER_VARIABLE]
        shutil.rmtree(folder, ignore_errors=True)
