"""The backup file: a zip with a manifest, the secret key, and the rows of each table as JSON Lines."""

import io
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from pydantic import AwareDatetime, BaseModel
from pydantic_core import from_json, to_json

from analysis.common.errors import InputError

FORMAT, VERSION = "casebench-backup", 1
KEY = "secret_key"
_MANIFEST = "manifest.json"
_LARGEST_MANIFEST = 10_000_000
_BUFFER = 1 << 20
# zipfile reports a damaged header in many ways: as an unknown method, a password, a negative offset...
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class Contents(BaseModel):
    """Of one table."""

    columns: list[str]
    rows: int
    last_id: int | None


class _Heading(BaseModel):
    """What every version of the format begins with."""

    format: str = ""
    version: int = 0


class Manifest(_Heading):
    release: str
    created_at: AwareDatetime
    database: str
    has_secret_key: bool
    migrations: list[tuple[str, str]]
    tables: dict[str, Contents]


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def add_rows(self, table: str, rows: Iterable[Sequence[Any]]) -> int:
        count = 0
        member: Any = self._archive.open(_member(table), "w", force_zip64=True)
        with io.BufferedWriter(member, _BUFFER) as lines:
            for row in rows:
                lines.write(to_json(row))
                lines.write(b"\n")
                count += 1
        return count

    def finish(self, manifest: Manifest, key: str | None) -> None:
        if key is not None:
            self._archive.writestr(KEY, key)
        self._archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))


class Reader:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path, self._archive = path, archive
        self.manifest = self._read_manifest()
        self.key = archive.read(KEY).decode() if self.manifest.has_secret_key else None

    def verify(self) -> None:
        """Reads every table to its end, where zipfile compares the checksum."""
        for table, contents in self.manifest.tables.items():
            with self._archive.open(_member(table)) as member:
                lines = sum(block.count(b"\n") for block in iter(lambda: member.read(_BUFFER), b""))
            if lines != contents.rows:
                raise damaged(self.path, f"{table} has {lines:,} rows in place of {contents.rows:,}")

    def rows(self, table: str) -> Iterator[list[Any]]:
        member: Any = self._archive.open(_member(table))
        with io.BufferedReader(member, _BUFFER) as lines:
            yield from map(from_json, lines)

    def _read_manifest(self) -> Manifest:
        if (heading := _heading(self._archive)).format != FORMAT:
            raise InputError(f"{self.path} is not a backup. Give a file that `casebench backup` wrote.")
        if heading.version > VERSION:
            raise InputError(f"{self.path} is from a newer release (format {heading.version}). Upgrade, then restore.")
        return Manifest.model_validate_json(self._archive.read(_MANIFEST))


def damaged(path: Path, how: str) -> InputError:
    return InputError(f"{path} is damaged: {how}. Nothing was changed. Copy it again, or use another backup.")


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    """The whole file is checked first."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give a backup file.") from None
    with file:
        if not file.seekable():
            raise InputError(f"{path} is a pipe. Save the backup as a file first.")
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not a backup. Give a file that `casebench backup` wrote.")
        try:
            reader = Reader(path, zipfile.ZipFile(file))
            reader.verify()
        except InputError:
            raise
        except _DAMAGE:
            raise damaged(path, "it is cut short or altered") from None
        yield reader


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    try:
        _check_replaceable(path)
        # The quickest level keeps the snapshot short, and the others gain little on these rows.
        with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            yield Writer(archive)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Nothing was changed. Make room, or choose another place."
        ) from None


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A private file, which takes the name only once it is whole and on the disk."""
    path = Path(os.path.realpath(path))
    handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".casebench-", suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _check_replaceable(path: Path) -> None:
    if not path.exists() or (path.is_file() and (path.stat().st_size == 0 or _is_backup(path))):
        return
    raise InputError(f"{path} exists and is not a backup, so it is left alone. Give the name of a new file.")


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _heading(archive).format == FORMAT
    except _DAMAGE:
        return False


def _heading(archive: zipfile.ZipFile) -> _Heading:
    if _MANIFEST not in archive.namelist() or archive.getinfo(_MANIFEST).file_size > _LARGEST_MANIFEST:
        return _Heading()
    text = archive.read(_MANIFEST)
    try:
        return _Heading.model_validate_json(text)
    except ValueError:
        return _Heading()


def _member(table: str) -> str:
    return f"tables/{table}.jsonl"
