"""Limits on what a file expands to. Each is checked before the memory is spent."""

from analysis.common import limits
from analysis.common.errors import InputError
from annotation.files.inputs.input_file import InputFile


def most_cells(file: InputFile) -> int:
    return limits.UPLOAD_CELLS if file.uploaded else limits.FILE_CELLS


def check_extent(file: InputFile, rows: int, columns: int) -> None:
    """Refuses a table that is too large once short rows are filled out, as even a small file's can be."""
    if file.uploaded and columns > limits.UPLOAD_COLUMNS:
        raise InputError(f"{file} has {columns:,} columns, over the limit of {limits.UPLOAD_COLUMNS:,} per upload.")
    check_cells(file, rows * columns)


def check_cells(file: InputFile, cells: int) -> None:
    if cells > most_cells(file):
        unit = "upload" if file.uploaded else "file"
        raise InputError(f"{file} is over the limit of {most_cells(file):,} cells per {unit}. Split it.")


def check_bytes(file: InputFile, size: int) -> None:
    if file.uploaded and size > limits.UPLOAD_BYTES:
        raise InputError(
            f"{file} unpacks to more than the limit of 100 MB per upload. Split it, or use the command line."
        )
    if size > limits.FILE_BYTES:
        raise InputError(f"{file} unpacks to more than the limit of 2 GB per file. Split it.")


def count_unpacked(file: InputFile, size: int) -> None:
    """Records what a packed file expands to, and refuses too much. Those of one upload share its limit."""
    file.unpacked[str(file)] = size
    check_bytes(file, sum(file.unpacked.values()) if file.uploaded else size)


def check_repeated_text(file: InputFile, characters: int, own_size: int = 0) -> None:
    """Refuses text that the file holds once but that would be copied too often. A large file may repeat more."""
    most = limits.UPLOAD_BYTES if file.uploaded else min(max(limits.UPLOAD_BYTES, 20 * own_size), limits.FILE_BYTES)
    if characters > most:
        raise InputError(
            f"{file} repeats its texts so often that they expand to more than the limit of {most // 1024**2:,} MB. "
            "Shorten the repeated texts, or split the file."
        )
