"""Speaks WSGI (PEP 3333) to Django: describes a request to it, and takes its response.

A response is taken as fast as it comes, so that the thread is free whatever the client's pace.
"""

import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import closing
from typing import IO, Any, NoReturn
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication

from aiohttp import web
from django.core.exceptions import RequestDataTooBig

_LOOPBACK = ("127.0.0.1", "::1")
_SIGNS_OF_HTTPS = {"HTTP_X_FORWARDED_PROTO": "https", "HTTP_X_FORWARDED_PROTOCOL": "ssl", "HTTP_X_FORWARDED_SSL": "on"}
PIECE_BYTES = 64 * 1024


class UnreadBody(io.BytesIO):
    """Stands for a body that is over the limit. A view may refuse it in its own words, but cannot read it."""

    def read(self, size: int | None = -1) -> NoReturn:
        raise RequestDataTooBig

    readline = read


def environ_of(request: web.BaseRequest, body: IO[bytes], length: int, address: tuple[str, int]) -> dict[str, Any]:
    """`length` is the body's, and `address` the server's own."""
    environ: dict[str, Any] = {}
    for raw_name, raw_value in request.raw_headers:
        # X_Forwarded_For would otherwise pass for the X-Forwarded-For that a proxy vouches for.
        if b"_" not in raw_name:
            name = "HTTP_" + raw_name.decode("latin-1").upper().replace("-", "_")
            value = raw_value.decode("latin-1")
            environ[name] = f"{environ[name]},{value}" if name in environ else value
    # A proxy or tunnel on this machine is believed even without CASEBENCH_URL.
    is_https = request.remote in _LOOPBACK and not environ.items().isdisjoint(_SIGNS_OF_HTTPS.items())
    target = request.rel_url
    environ.pop("HTTP_CONTENT_LENGTH", None)
    environ["CONTENT_TYPE"] = environ.pop("HTTP_CONTENT_TYPE", "")
    return environ | {
        "CONTENT_LENGTH": str(length),
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(_as_sent(target.raw_path)).decode("latin-1"),
        "QUERY_STRING": _as_sent(target.raw_query_string).decode("latin-1"),
        "REMOTE_ADDR": request.remote or "",
        "SERVER_NAME": address[0],
        "SERVER_PORT": str(address[1]),
        "SERVER_PROTOCOL": f"HTTP/{request.version.major}.{request.version.minor}",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "https" if is_https else "http",
        "wsgi.input": body,
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }


def _as_sent(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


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
