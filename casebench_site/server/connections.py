"""Knows which connections wait for their client, and drops those that wait too long or take the room of others."""

import asyncio
import resource
from collections.abc import Callable
from time import monotonic
from typing import NoReturn

STALL_SECONDS = 30
DISK_BYTES = 512 * 1024**2
_STALL_SECONDS_WHEN_SHORT_OF_DISK = 3
_MOST_OPEN_FILES = 4096
# For the database, its lock, templates and the files of running requests.
_RESERVED_FILES = 200


def allow_open_files() -> int:
    """Raise the process's limit on open files, often 1,024 by default, and return how many connections may use."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    limit = _MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, limit), hard))
    return max(limit - _RESERVED_FILES, limit // 2)


class Connections:
    """Used only on the event loop's thread."""

    def __init__(self, open_files: int) -> None:
        self.is_short_of_disk = False
        self._open_files = open_files
        self._open: set[asyncio.Transport] = set()
        # The longest wait comes first.
        self._waiting_since: dict[asyncio.Transport, float] = {}
        # For those that hold a file besides their socket. It may grow while they wait.
        self._file_sizes: dict[asyncio.Transport, Callable[[], int]] = {}

    def add(self, connection: asyncio.Transport) -> None:
        self._open.add(connection)
        self.wait_for_client(connection)

    def remove(self, connection: asyncio.Transport) -> None:
        self._open.discard(connection)
        self._waiting_since.pop(connection, None)
        self._file_sizes.pop(connection, None)

    def wait_for_client(self, connection: asyncio.Transport, file_size: Callable[[], int] | None = None) -> None:
        """Start the connection's clock afresh. While it holds a file, `file_size` tells the disk that takes."""
        if connection not in self._open:
            return
        self.wait_for_server(connection)
        self._waiting_since[connection] = monotonic()
        if file_size is None:
            self._file_sizes.pop(connection, None)
        else:
            self._file_sizes[connection] = file_size
        while len(self._open) + len(self._file_sizes) > self._open_files and len(self._waiting_since) > 1:
            self._drop(next(iter(self._waiting_since)))

    def wait_for_server(self, connection: asyncio.Transport) -> None:
        """Stop its clock, since the delay is not the client's."""
        self._waiting_since.pop(connection, None)

    async def watch(self) -> NoReturn:
        while True:
            await asyncio.sleep(0.25)
            sizes = {connection: size() for connection, size in self._file_sizes.items()}
            # The largest is left out, so that one export may have any size.
            self.is_short_of_disk = sum(sizes.values()) - max(sizes.values(), default=0) > DISK_BYTES
            now = monotonic()
            for connection, since in list(self._waiting_since.items()):
                is_in_the_way = self.is_short_of_disk and sizes.get(connection)
                if now - since > (_STALL_SECONDS_WHEN_SHORT_OF_DISK if is_in_the_way else STALL_SECONDS):
                    self._drop(connection)

    def _drop(self, connection: asyncio.Transport) -> None:
        self.remove(connection)
        connection.abort()
