"""Study files from a browser or the API. Each is read in a folder of its own, and reaches nothing outside it."""

import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing

UPLOAD_BYTES = 100 * 1024**2
_UNPACKED_BYTES, _MOST_FILES = 5 * UPLOAD_BYTES, 20_000


@contextmanager
def folder_of(files: Iterable[tuple[str, bytes]]) -> Iterator[Path]:
    """A temporary folder with these files and no links. Errors from within do not name it."""
    with TemporaryDirectory(prefix="casebench-") as name:
        try:
            for file_name, content in files:
                _write(Path(name), file_name, content)
            yield Path(name)
        except InputError as error:
            error.args = (without_folder(str(error), Path(name)),)
            raise


def without_folder(message: str, folder: Path) -> str:
    return message.replace(f"{folder}{os.sep}", "").replace(str(folder), ".")


def unpacked(name: str, file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """The files of a zip, or any other file as it is."""
    if not name.lower().endswith(".zip"):
        yield name, file.read()
        return
    try:
        with zipfile.ZipFile(file) as archive:
            parts = [part for part in archive.infolist() if not part.filename.endswith("/")]
            if len(parts) > _MOST_FILES or sum(part.file_size for part in parts) > _UNPACKED_BYTES:
                raise InputError(f"{name} unpacks to more than the limit of 500 MB or {_MOST_FILES:,} files.")
            for part in parts:
                if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile
                with archive.open(part) as content:
                    # No more than it declared, which is what was counted.
                    yield part.filename, content.read(part.file_size + 1)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError):
        raise InputError(f"{name} is not a zip that can be read. Pack it again, with no password.") from None


def study_file_in(folder: Path) -> Path:
    # A Mac packs a hidden twin of each file.
    found = sorted(path for path in folder.rglob("*") if re.fullmatch(r"[^.].*\.ya?ml", path.name, re.IGNORECASE))
    if len(found) != 1:
        names = listing(path.name for path in found) or "none"
        raise InputError(f"The upload needs exactly one study file, ending in .yaml. It has: {names}.")
    return found[0]


def _write(folder: Path, name: str, content: bytes) -> None:
    relative = PurePosixPath(name.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts or len(relative.parts) > 20:
        raise InputError(f"The upload holds '{listing([name])}', which leads outside it. Pack the study's own folder.")
    try:
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        with (folder / relative).open("xb") as file:
            file.write(content)
    except (OSError, ValueError):
        raise InputError(f"The name '{listing([name])}' comes twice in the upload, or cannot be a file's.") from None
