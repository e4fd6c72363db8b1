"""Log lines, as text or JSON, without the secrets that addresses and exceptions carry."""

import json
import logging
import re
import traceback
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

# Their first line speaks of the code or of a server. Any other may quote a row, a form or a header.
_QUOTED_ERRORS = {
    "AttributeError",
    "ConnectionError",
    "ImportError",
    "InterfaceError",
    "NameError",
    "OperationalError",
    "TimeoutError",
    "ZeroDivisionError",
}
# A password in an address, and a query string.
_URL_SECRETS = re.compile(r"(?<=://)[^/\s]*@|\?[^\s=?]*=\S*")


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {_message(record)}"
        return f"{line}\n{trace}" if (trace := _traceback(record)) else line


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": _message(record),
            **getattr(record, "fields", {}),
        }
        if trace := _traceback(record):
            line["traceback"] = trace
        return json.dumps(line)


def format_handlers(logger: logging.Logger, **_: object) -> None:
    """For the handlers that Celery makes from its own options."""
    for handler in logger.handlers:
        handler.setFormatter(JsonFormatter() if settings.CASEBENCH_LOG_FORMAT == "json" else TextFormatter())


def route_of(request: object) -> str:
    """The pattern, since a path can hold a token."""
    if match := getattr(request, "resolver_match", None):
        return f"/{match.route}"
    return "static" if getattr(request, "path_info", "").startswith(settings.STATIC_URL) else "unmatched"


def _message(record: logging.LogRecord) -> str:
    if record.name.startswith(("django.request", "django.security")):
        # Django's own words quote the path, and sometimes a header.
        return f"Status {getattr(record, 'status_code', 'unknown')} at {route_of(getattr(record, 'request', None))}"
    template = _describe(record.msg) if isinstance(record.msg, BaseException) else str(record.msg)
    if record.name == "aiohttp.server" and template.startswith("Error handling request"):
        # It goes on to give the client's address.
        return "Error handling request"
    arguments: Any = record.args
    if isinstance(arguments, Mapping):
        # Celery gives a failed task's exception as text, under this name.
        template %= {name: "see the traceback" if name == "exc" else _safe(value) for name, value in arguments.items()}
    elif arguments:
        template %= tuple(map(_safe, arguments))
    return _URL_SECRETS.sub("", template)


def _safe(argument: object) -> object:
    return _describe(argument) if isinstance(argument, BaseException) else argument


def _describe(error: BaseException) -> str:
    kind = type(error)
    name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
    if isinstance(error, OSError) and error.strerror:
        return f"{name}: {error.strerror}"
    if any(base.__name__ in _QUOTED_ERRORS for base in kind.__mro__):
        return name + ": " + _URL_SECRETS.sub("", str(error).partition("\n")[0])
    return name


def _traceback(record: logging.LogRecord) -> str:
    if not record.exc_info or record.exc_info[1] is None:
        return ""
    _, last, last_frames = record.exc_info
    parts = [
        "".join(traceback.format_tb(last_frames if error is last else error.__traceback__)) + _describe(error)
        for error in _causes(last)
    ]
    return "Traceback (most recent call last):\n" + "\nThat led to:\n".join(reversed(parts))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
