"""Writes a backup, and describes one for the commands `backup` and `restore`."""

from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

from django.db import connection
from django.utils import timezone

from analysis.common.errors import InputError
from annotation.database.connection import snapshot
from annotation.database.long_writes import between_long_writes
from annotation.management.base import Document
from annotation.models import Judgment, Study
from casebench_site.backups import archive, engines, keys, schema
from casebench_site.backups.archive import Manifest


def back_up(path: Path) -> archive.Manifest:
    """Of the database as it is, with no migration first, so that it can be taken before an upgrade."""
    with engines.connected() as engine:
        if not engine.exists() or not schema.applied_migrations():
            raise InputError("There is no database to back up. Set CASEBENCH_HOME or DATABASE_URL as for serving.")
        with ExitStack() as reading:
            with between_long_writes():
                reading.enter_context(snapshot())
                # On SQLite a snapshot begins with its first read.
                schema.applied_migrations()
            return write_backup(path, engine)


def write_backup(path: Path, engine: engines.Engine) -> archive.Manifest:
    """Writes the file and returns its manifest. The caller keeps the data from changing meanwhile."""
    created_at, migrations, key = timezone.now(), own_migrations(), keys.current()
    with archive.writing(path) as writer:
        tables = {table.name: _copy(table, engine, writer) for table in schema.tables_after(migrations)}
        manifest = archive.Manifest(
            format=archive.FORMAT,
            version=archive.VERSION,
            release=version("casebench-platform"),
            created_at=created_at,
            database=connection.vendor,
            has_secret_key=key is not None,
            migrations=migrations,
            tables=tables,
        )
        writer.finish(manifest, key)
    return manifest


def own_migrations() -> list[schema.MigrationName]:
    """The database's. With one that this release lacks, a copy could leave out tables or columns."""
    migrations = schema.applied_migrations()
    if name := schema.unknown(migrations):
        raise InputError(
            f"The database is from a newer release (migration {name}), which alone can copy it whole. "
            "Use that release, or restore into an empty database."
        )
    return migrations


def _copy(table: schema.Table, engine: engines.Engine, writer: archive.Writer) -> archive.Contents:
    with engine.reading(table) as rows:
        count = writer.add_rows(table.name, table.to_json(rows))
    last_id = engine.last_id(table) if table.is_numbered else None
    return archive.Contents(columns=list(table.kinds), rows=count, last_id=last_id)


def describe(path: Path, manifest: Manifest) -> Document:
    rows = {name: contents.rows for name, contents in manifest.tables.items()}
    return {
        "file": str(path),
        "bytes": path.stat().st_size,
        **manifest.model_dump(mode="json", include={"created_at", "release", "database", "has_secret_key"}),
        "studies": rows.get(Study._meta.db_table, 0),
        "judgments": rows.get(Judgment._meta.db_table, 0),
        "rows": sum(rows.values()),
    }


def as_table(document: Document) -> tuple[list[str], list[list[object]]]:
    taken = document["created_at"][:19].replace("T", " ")
    figures = [document[name] for name in ("studies", "judgments", "rows", "bytes")]
    return ["File", "Taken (UTC)", "Studies", "Judgments", "Rows", "Bytes"], [[document["file"], taken, *figures]]
