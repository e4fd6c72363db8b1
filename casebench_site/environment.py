"""Settings that depend on the environment. docs/operator/running.md lists the variables."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import dj_database_url

from analysis.common.errors import InputError
from casebench_site.lanes import LANES


def home() -> Path:
    return Path(os.environ.get("CASEBENCH_HOME") or "~/.casebench").expanduser().absolute()


def is_site_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and parts.path in ("", "/")
        )
    except ValueError:
        return False


def public_url() -> str:
    url = os.environ.get("CASEBENCH_URL", "").rstrip("/")
    if url and not is_site_address(url):
        raise InputError(f"CASEBENCH_URL is '{url}'. Give the public address with no path: https://study.example.org")
    return url


def prolific_url() -> str:
    """Empty where Prolific must not be contacted."""
    url = os.environ.get("CASEBENCH_PROLIFIC_URL", "").rstrip("/") or "https://api.prolific.com"
    if url == "off":
        return ""
    # The API token travels to this address.
    if is_site_address(url) and (url.startswith("https:") or urlsplit(url).hostname in ("127.0.0.1", "localhost")):
        return url
    raise InputError(f"CASEBENCH_PROLIFIC_URL is '{url}'. Give an HTTPS address with no path, or 'off'.")


def mail() -> dict[str, Any]:
    """The mail server, or nothing. The message never repeats the address, which holds a password."""
    if not (url := os.environ.get("CASEBENCH_MAIL_URL")):
        return {}
    try:
        parts = urlsplit(url)
        port = parts.port or {"smtp": 587, "smtps": 465}.get(parts.scheme)
    except ValueError:
        port = None
    if not port or parts.scheme not in ("smtp", "smtps") or not parts.hostname:
        raise InputError("CASEBENCH_MAIL_URL must look like smtp://USER:PASSWORD@HOST:PORT, or start with smtps://.")
    if not public_url():
        raise InputError("CASEBENCH_MAIL_URL needs CASEBENCH_URL, which starts the links in emails. Set that too.")
    return {
        "host": parts.hostname,
        "port": port,
        "user": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
        "ssl": parts.scheme == "smtps",
        "starttls": parts.scheme == "smtp" and parts.hostname not in ("127.0.0.1", "localhost", "::1"),
        "sender": os.environ.get("CASEBENCH_MAIL_FROM") or f"casebench@{urlsplit(public_url()).hostname}",
    }


def report_delay() -> float:
    text = os.environ.get("CASEBENCH_REPORT_DELAY") or "5"
    with suppress(ValueError):
        if 0 <= float(text) <= 3600:
            return float(text)
    raise InputError(f"CASEBENCH_REPORT_DELAY is '{text}'. Give a number of seconds from 0 to 3600.")


def log_format() -> str:
    name = os.environ.get("CASEBENCH_LOG_FORMAT") or "text"
    if name not in ("text", "json"):
        raise InputError(f"CASEBENCH_LOG_FORMAT is '{name}'. Give text or json.")
    return name


def metrics_token() -> str:
    """Empty where there are no metrics."""
    token = os.environ.get("CASEBENCH_METRICS_TOKEN", "")
    if token and not re.fullmatch(r"[!-~]{16,}", token):
        raise InputError("CASEBENCH_METRICS_TOKEN needs 16 or more ASCII characters, no spaces: openssl rand -hex 32")
    return token


@cache
def secret_key() -> str:
    """From the environment, or made once for this installation."""
    if key := os.environ.get("CASEBENCH_SECRET_KEY"):
        return key
    path = home() / "secret_key"
    if not path.exists():
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linked into place whole, so that processes which start together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=home()) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


def database() -> dict[str, Any]:
    """Returns Django's settings for the database: PostgreSQL at DATABASE_URL, or else SQLite in the home folder."""
    url = os.environ.get("DATABASE_URL")
    if not url:
        options = {
            # Writers queue for the lock at BEGIN. A deferred transaction that wants it later fails at once.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            # FULL, so that an acknowledged judgment outlives a power cut and not only a crash.
            # secure_delete, so that erased answers leave the file.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        }
        name = home() / "casebench.sqlite3"
        return {"ENGINE": "casebench_site.db.sqlite", "NAME": name, "OPTIONS": options, "CONN_MAX_AGE": None}
    try:
        config = dict(dj_database_url.parse(url))
    except ValueError:
        config = {}
    if config.get("ENGINE") != "django.db.backends.postgresql" or not config["NAME"]:
        raise InputError("DATABASE_URL must look like postgres://USER:PASSWORD@HOST:PORT/NAME. Unset it for SQLite.")
    given: Any = config.get("OPTIONS", {})
    pool = {"min_size": 1, "max_size": sum(lane.threads for lane in LANES)}
    return config | {
        "ENGINE": "casebench_site.db.postgresql",
        "OPTIONS": {"pool": pool, "connect_timeout": 10, **given},
    }
