"""Changes that may take seconds, such as an import or a clone. They are all or nothing, and hold up no annotator.

On PostgreSQL a long write is a plain transaction. SQLite has one writer at a time, so there it is committed in short
steps, and taken back if it fails. Until it ends it *holds* each study that it creates or locks: whoever else wants to
read or lock that study waits, and so never sees it half changed.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from django.db import connection, transaction

from annotation.database.statements import every_row, first_row

EVERYONE, RESEARCHERS = "everyone", "researchers"
PATIENCE_SECONDS = 600
_HOLD_LOCK = 0xCA5E
_MANY_ROWS = 2000
_sqlite: Any = connection


@contextmanager
def long_write() -> Iterator[None]:
    """Use it like `transaction.atomic`. On SQLite it lets other writers in between steps, unless it is nested."""
    gives_way = connection.vendor == "sqlite" and not connection.in_atomic_block
    with _sqlite.in_steps() if gives_way else nullcontext(), transaction.atomic():
        yield
        if connection.vendor == "postgresql" and not transaction.get_rollback():
            _survey_grown_tables()


def _survey_grown_tables() -> None:
    """Have PostgreSQL update its statistics of the tables that this transaction added many rows to.

    Until autovacuum comes, it would take the new rows for a few, and join them in quadratic time.
    """
    grown = every_row("SELECT relid::regclass::text FROM pg_stat_xact_user_tables WHERE n_tup_ins >= %s", _MANY_ROWS)

    def survey() -> None:
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(name for (name,) in grown)}")

    if grown:
        transaction.on_commit(survey, robust=True)


def long_write_if(may_be_long: bool) -> AbstractContextManager[None]:
    """Return a long write or a plain transaction. Long writes take turns, so a short one should not queue there."""
    return long_write() if may_be_long else transaction.atomic()


def between_long_writes() -> AbstractContextManager[None]:
    """Keep long writes out during work on the whole database, such as a backup.

    One that a crash left half done is taken back first.
    """
    in_steps = connection.vendor == "sqlite" and not connection.in_atomic_block
    return _sqlite.between_long_writes() if in_steps else nullcontext()


def take_back_abandoned(**_: object) -> None:
    """Takes back a long write whose process died. One that is still under way is left alone."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        _sqlite.take_back_abandoned()


def current() -> Any:
    """The steps of the long write that this thread is in. None outside one, and on PostgreSQL."""
    return getattr(connection, "steps", None)


def hold(study_id: int) -> None:
    """Keep other long writes out of a study, while its annotators carry on.

    This is for adding or removing rows that collection never touches, such as predictions. Take the study's lock
    afterwards, for the last few statements.
    """
    if connection.vendor == "postgresql":
        first_row("SELECT pg_advisory_xact_lock(%s, %s::integer)", _HOLD_LOCK, study_id)
    elif steps := current():
        steps.hold(study_id, steps.hold_on(study_id) or RESEARCHERS)
    else:
        wait_for(study_id)


def lock(study_id: int) -> None:
    """Lock a study inside a long write on SQLite, where others would otherwise get in between the steps.

    The study is held against everyone. If it has opened, its annotators must not wait that long, so the rest of the
    write becomes one last step instead.
    """
    steps = current()
    with steps.writing():
        is_collecting = first_row("SELECT 1 FROM annotation_study WHERE id = %s AND opened_at IS NOT NULL", study_id)
        if is_collecting and steps.hold_on(study_id) != EVERYONE:
            steps.make_last()
        else:
            steps.hold(study_id, EVERYONE)


def finish_at_once() -> None:
    """Make the rest of the long write one step, so that nobody sees it before the end.

    That holds up other writers, so keep it short.
    """
    if steps := current():
        steps.make_last()


def is_held(study_id: int) -> bool:
    """Whether someone else's long write holds the study."""
    if connection.vendor != "sqlite" or current():
        return False
    return bool(first_row("SELECT 1 FROM annotation_hold WHERE study_id = %s", study_id))


def wait_for(study_id: int, seconds: float = PATIENCE_SECONDS) -> bool:
    """Returns once nobody else's long write holds the study, and says whether it had to wait.

    After that many seconds it raises OperationalError, as any other wait for a busy database does.
    """
    waited = False
    while is_held(study_id):
        _sqlite.wait_while(lambda: is_held(study_id), seconds)
        waited = True
    return waited
