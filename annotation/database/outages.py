"""Tells a database that is away, busy or full from a mistake in the program."""

import sqlite3

from django.db import InterfaceError, OperationalError

# SQLite calls a missing table or bad syntax an operational error too.
_SQLITE_OUTAGES = {
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL),
    *(sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY),
}
# PostgreSQL's answer to a write on a standby, as during a failover.
_READ_ONLY = "25006"


def is_outage(error: BaseException) -> bool:
    """Whether the same work may succeed later."""
    if (code := getattr(error.__cause__, "sqlite_errorcode", None)) is not None:
        return (code & 0xFF) in _SQLITE_OUTAGES
    is_read_only = getattr(error.__cause__, "sqlstate", None) == _READ_ONLY
    return is_read_only or isinstance(error, OperationalError | InterfaceError)
