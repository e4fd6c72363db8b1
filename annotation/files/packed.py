"""Zips and gzip, measured before they are unpacked."""

import gzip
import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from analysis.common import limits
from analysis.common.errors import InputError
from annotation.files import expansion
from annotation.files.held import HeldFile, holding, is_uploaded
from annotation.files.text import read_bytes

ZIP, GZIP = b"PK\x03\x04", b"\x1f\x8b"
DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError, UnicodeError)
_WORKBOOK_PARTS = {"[content_types].xml", "xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CHUNK = 4 * 1024**2


def is_archive(path: Path) -> bool:
    """A zip of files, and not a workbook."""
    if not path.is_file() or not (is_uploaded(path) or zipfile.is_zipfile(path)):
        return False
    raw = read_bytes(path)
    try:
        return raw.startswith(ZIP) and not _WORKBOOK_PARTS & set(map(str.lower, _zip(raw).namelist()))
    except (*DAMAGED, ValueError):
        return path.suffix.lower() == ".zip"


@contextmanager
def unzipped(path: Path) -> Iterator[list[Path]]:
    """Its files, as paths under the zip's own. Each is unpacked when it is read, and never to the disk."""
    try:
        archive = _zip(read_bytes(path))
    except (*DAMAGED, ValueError):
        raise InputError(f"{path} is not a zip that can be read. Pack it again.") from None
    check_size(path, archive)
    files = {}
    for part in archive.infolist():
        name = posixpath.normpath("/" + part.filename.replace("\\", "/"))
        if not part.is_dir() and name != "/" and "/." not in name and not name.startswith("/__MACOSX/"):
            read = partial(read_part, path, archive, part)
            files[posixpath.normpath(f"{path}{name}")] = HeldFile(part.file_size, read)
    with holding(files, uploaded=is_uploaded(path)) as kind:
        yield list(map(kind, files))


def gunzipped(path: Path, raw: bytes) -> bytes:
    """Unpacks twice, first only to measure."""
    size = 0
    try:
        with gzip.open(io.BytesIO(raw)) as stream:
            while chunk := stream.read(_CHUNK):
                expansion.count_unpacked(path, size := size + len(chunk))
            stream.seek(0)
            return stream.read()
    except DAMAGED:
        raise InputError(f"{path} is not a gzip file that can be read. Pack it again.") from None


def _zip(raw: bytes) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(raw))


def read_part(path: Path, archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(part) as stream:
            # With a size, a part that holds more than it declares fails its checksum instead of filling the memory.
            return stream.read(part.file_size + 1)
    except (*DAMAGED, ValueError):
        raise InputError(f"{path}: {part.filename} is damaged or needs a password. Pack it again.") from None


def check_size(path: Path, archive: zipfile.ZipFile) -> None:
    parts = archive.infolist()
    expansion.check_bytes(path, sum(part.file_size for part in parts))
    if len(parts) > limits.PACKED_FILES:
        raise InputError(f"{path} holds {len(parts):,} files, over the limit of {limits.PACKED_FILES:,}. Split it.")
    # The other methods cannot be unpacked a piece at a time.
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise InputError(f"{path} is packed in an unusual way. Pack it again as an ordinary zip.")
