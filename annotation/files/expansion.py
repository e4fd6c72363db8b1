"""Limits on what a file expands to. Each is checked before the memory is spent."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from analysis.common import limits
from analysis.common.errors import InputError

# The bytes that each packed file of the current upload expands to. None on the command line.
_unpacked: ContextVar[dict[str, int] | None] = ContextVar("unpacked", default=None)


@contextmanager
def upload_limits() -> Iterator[None]:
    """Holds whatever is read inside to the limits of one upload."""
    token = _unpacked.set({})
    try:
        yield
    finally:
        _unpacked.reset(token)


def is_upload() -> bool:
    return _unpacked.get() is not None


def most_cells() -> int:
    return limits.UPLOAD_CELLS if is_upload() else limits.FILE_CELLS


def check_extent(path: Path, rows: int, columns: int) -> None:
    """Short rows are filled out, so a small file can stand for a huge table."""
    if is_upload() and columns > limits.UPLOAD_COLUMNS:
        raise InputError(f"{path} has {columns:,} columns, over the limit of {limits.UPLOAD_COLUMNS:,} per upload.")
    check_cells(path, rows * columns)


def check_cells(path: Path, cells: int) -> None:
    if cells > most_cells():
        unit = "upload" if is_upload() else "file"
        raise InputError(f"{path} is over the limit of {most_cells():,} cells per {unit}. Split it.")


def check_bytes(path: Path, size: int) -> None:
    if is_upload() and size > limits.UPLOAD_BYTES:
        raise InputError(
            f"{path} unpacks to more than the limit of 100 MB per upload. Split it, or use the command line."
        )
    if size > limits.FILE_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of 2 GB per file. Split it.")


def count_unpacked(path: Path, size: int) -> None:
    """The packed files inside one upload share its limit, however many they are."""
    sizes = _unpacked.get()
    if sizes is not None:
        sizes[str(path)] = size
    check_bytes(path, size if sizes is None else sum(sizes.values()))


def check_repeated_text(path: Path, characters: int, own_size: int = 0) -> None:
    """For text that a file holds once and that will be copied many times. A large file may repeat more."""
    most = limits.UPLOAD_BYTES if is_upload() else min(max(limits.UPLOAD_BYTES, 20 * own_size), limits.FILE_BYTES)
    if characters > most:
        raise InputError(
            f"{path} repeats its texts so often that they expand to more than the limit of {most // 1024**2:,} MB. "
            "Shorten the repeated texts, or split the file."
        )
