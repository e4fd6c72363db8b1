"""The one way out for every CSV file, so that none can carry a spreadsheet formula."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from analysis.common.errors import InputError

# Leading apostrophes are matched too, so that text which already looks defused survives the round trip.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_CHUNK_CHARACTERS = 64 * 1024


def defused(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def restored(text: str) -> str:
    return text[1:] if text[:1] == "'" and defused(text[1:]) == text else text


def csv_chunks(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    """Yields a CSV file in pieces, as UTF-8 with a byte-order mark, without which Excel garbles all but English."""
    buffer = io.StringIO()
    buffer.write("\N{BYTE ORDER MARK}")
    writer = csv.writer(buffer)
    writer.writerow(map(_cell, header))
    for row in rows:
        writer.writerow(map(_cell, row))
        if buffer.tell() >= _CHUNK_CHARACTERS:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def write_new_file(path: Path, chunks: Callable[[], Iterable[bytes]]) -> Path:
    """Writes a file that only its owner can read. It never replaces another, and never leaves a part behind."""
    try:
        path.touch(mode=0o600, exist_ok=False)
        try:
            with path.open("wb") as file:
                file.writelines(chunks())
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another name.") from None
    return path


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    return defused(value) if isinstance(value, str) else value
