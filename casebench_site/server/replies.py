"""Takes a response from Django as fast as it comes, so that the thread is free whatever the client's pace."""

import io
import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import IO, Any
from wsgiref.types import WSGIApplication

PIECE_BYTES = 64 * 1024


class Reply:
    """A request thread fills it while the event loop sends it. A short body is `content`; a longer one is in `file`."""

    def __init__(self, announce: Callable[[], object], give_way: Callable[[], object]) -> None:
        """Both are called on the request's thread: `announce` when the file has grown, `give_way` before more work."""
        self.status = 0
        self.headers: list[tuple[str, str]] = []
        self.content = b""
        self.file: IO[bytes] | None = None
        self.size = 0
        self.is_wanted = True
        self._is_temporary = True
        self._announce, self._give_way = announce, give_way

    def bytes_on_disk(self) -> int:
        return self.size if self._is_temporary else 0

    def fill(self, application: WSGIApplication, environ: dict[str, Any]) -> None:
        self._give_way()
        response: Any = application(environ, self._start)
        # On this thread, because closing it gives the thread's database connection back.
        with closing(response):
            if environ["REQUEST_METHOD"] == "HEAD":
                return
            source = getattr(response, "file_to_stream", None)
            if isinstance(source, io.BufferedReader | io.BufferedRandom) and source.tell() == 0:
                self._share(source.fileno())
            else:
                self._copy(response)

    def close(self) -> None:
        if self.file:
            self.file.close()

    def _start(self, status: str, headers: list[tuple[str, str]], _error: object = None) -> Any:
        self.status, self.headers = int(status[:3]), headers

    def _share(self, descriptor: int) -> None:
        facts = os.fstat(descriptor)
        self.size, self._is_temporary = facts.st_size, facts.st_nlink == 0
        self.file = os.fdopen(os.dup(descriptor), "rb", buffering=0)

    def _copy(self, chunks: Iterable[bytes]) -> None:
        pending = bytearray()
        for chunk in chunks:
            if not self.is_wanted:
                return
            pending += chunk
            if len(pending) > PIECE_BYTES:
                self._spool(pending)
                pending.clear()
                self._give_way()
        if self.file:
            self._spool(pending)
        else:
            self.content = bytes(pending)

    def _spool(self, piece: bytearray) -> None:
        self.file = self.file or tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        self.file.write(piece)
        self.file.flush()
        self.size += len(piece)
        self._announce()
