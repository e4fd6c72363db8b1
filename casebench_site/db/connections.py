"""How to connect to the database, in either mode."""

import os
from typing import Any

import dj_database_url

from analysis.common.errors import InputError
from casebench_site.environment import home
from casebench_site.server.lanes import LANES


def database() -> dict[str, Any]:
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
