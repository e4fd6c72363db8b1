"""Describes a request to Django, as WSGI (PEP 3333) asks."""

import io
import sys
from typing import IO, Any, NoReturn
from urllib.parse import unquote_to_bytes

from aiohttp import web
from django.core.exceptions import RequestDataTooBig

_LOOPBACK = ("127.0.0.1", "::1")
_SIGNS_OF_HTTPS = {"HTTP_X_FORWARDED_PROTO": "https", "HTTP_X_FORWARDED_PROTOCOL": "ssl", "HTTP_X_FORWARDED_SSL": "on"}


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
