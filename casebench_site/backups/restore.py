"""Puts a backup in the database's place, in one transaction."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.core.management.sql import emit_post_migrate_signal
from django.db import DataError, IntegrityError, ProgrammingError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from analysis.common.errors import InputError
from annotation.database.connection import make_home
from annotation.models import Annotator
from casebench_site.backups import archive, carry_over, engines, keys, schema
from casebench_site.backups.backup import own_migrations, write_backup

_UNFIT_ROWS = (DataError, IntegrityError, ProgrammingError, ValueError, TypeError, IndexError, OverflowError)


@dataclass(frozen=True)
class Restored:
    manifest: archive.Manifest
    migrations_applied: int
    safety_copy: Path | None
    notes: list[str]


def restore(path: Path, *, replace: bool) -> Restored:
    with archive.reading(path) as backup, engines.connected() as engine:
        tables = _tables_of(backup)
        keys.check_can_adopt(backup)
        stem = f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}"
        safety_copy, old_key = (settings.CASEBENCH_HOME / f"{stem}.{ending}" for ending in ("zip", archive.KEY))
        try:
            with keys.adopting(backup.key, old_key), engine.alone():
                later = _clear(engine, safety_copy, replace)
                try:
                    applied = _rebuild(engine, backup, tables)
                    carried = carry_over.apply(later, backup.manifest.created_at)
                except BaseException:
                    # The rollback keeps the data, and the copy may be what filled the disk.
                    safety_copy.unlink(missing_ok=True)
                    raise
        except OSError as error:
            raise InputError(f"{error.filename or settings.CASEBENCH_HOME} cannot be used: {error.strerror}.") from None
    notes = (
        carried + keys.notes(backup.key) + [f"The secret key that was here is kept in {old_key}."] * old_key.exists()
    )
    return Restored(backup.manifest, applied, safety_copy if safety_copy.exists() else None, notes)


def _tables_of(backup: archive.Reader) -> list[schema.Table]:
    manifest = backup.manifest
    if name := schema.unknown(manifest.migrations):
        raise InputError(
            f"{backup.path} is from a newer release ({manifest.release}, migration {name}). Upgrade, then restore."
        )
    tables = schema.tables_after(manifest.migrations)
    listed = {name: sorted(contents.columns) for name, contents in manifest.tables.items()}
    if not tables or listed != {table.name: sorted(table.kinds) for table in tables}:
        raise archive.damaged(backup.path, "its tables are not those of its migrations")
    return [table.in_order(manifest.tables[table.name].columns) for table in tables]


def _clear(engine: engines.Engine, safety_copy: Path, replace: bool) -> carry_over.Later:
    tables = schema.tables_after(own_migrations())
    engine.lock(tables)
    if schema.hold_data(tables):
        if not replace:
            raise InputError(
                "The database already holds data. To put the backup in its place, add --replace, which first "
                f"saves that data in {safety_copy.parent}."
            )
        make_home()
        write_backup(safety_copy, engine)
    later = carry_over.read(tables)
    for name in (*(table.name for table in tables), MigrationRecorder.Migration._meta.db_table):
        engine.drop(name)
    return later


def _rebuild(engine: engines.Engine, backup: archive.Reader, tables: list[schema.Table]) -> int:
    """Loads at the backup's own migrations, and returns how many later ones followed."""
    schema.migrate(only=backup.manifest.migrations)
    _load(engine, backup, tables)
    applied = schema.migrate()
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
    return applied


def _load(engine: engines.Engine, backup: archive.Reader, tables: list[schema.Table]) -> None:
    try:
        with engine.loading(tables):
            for table in tables:
                _load_table(engine, backup, table)
    except IntegrityError:
        raise archive.damaged(backup.path, "a row refers to one that is missing") from None


def _load_table(engine: engines.Engine, backup: archive.Reader, table: schema.Table) -> None:
    try:
        engine.insert(table, table.from_json(backup.rows(table.name)))
    except _UNFIT_ROWS as error:
        raise InputError(
            f"{backup.path} has a row in {table.name} that this database refuses: {engines.first_line(error)}. "
            "Nothing was changed. Correct the row where the backup was made, and back up again."
        ) from None
    if table.is_numbered:
        last_id = backup.manifest.tables[table.name].last_id or 0
        if table.name == Annotator._meta.db_table:
            # Whoever arrived after the backup still holds a signed link with their number, which must never lead
            # into a newcomer's run. Fewer than one arrive in a millisecond.
            last_id += max(0, (timezone.now() - backup.manifest.created_at) // timedelta(milliseconds=1))
        engine.set_last_id(table, last_id)
