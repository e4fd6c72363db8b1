"""From a file's bytes to text."""

import io
import math
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from analysis.common.errors import InputError
from annotation.files.inputs.input_file import InputFile

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_OTHER_FORMATS = (b"PAR1\x15", b"\xd0\xcf\x11\xe0")
_BROKEN_CHARACTER = re.compile("[\0\ud800-\udfff]")


def decode(file: InputFile, raw: bytes) -> tuple[str, list[str]]:
    """Returns the file's text, and a note if it was not saved as Unicode."""
    if raw.startswith(_OTHER_FORMATS):
        raise InputError(
            f"{file} is Parquet, or an old or locked workbook, and cannot be read. Save it as CSV or xlsx."
        )
    # With a sample of one byte and no threshold, the choice rests on the byte-order mark and on what decodes.
    # Judging by how the text looks would misread valid UTF-8 that has emoji, look-alike letters or just "€20".
    match = from_bytes(
        raw, cp_isolation=_ENCODINGS, steps=1, chunk_size=1, threshold=math.inf, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{file} is not a text file in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    text = str(match)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{file}, line {line} has a NUL byte, so it is not a text file. Save it as UTF-8 CSV or xlsx.")
    note = f"{file} is not UTF-8 and was read as cp1252. If any letter looks wrong, save it as UTF-8."
    return text.lstrip("\N{BYTE ORDER MARK}").removesuffix("\x1a"), [note] if match.encoding == "cp1252" else []


def lines(text: str, piece: int = 16_000) -> Iterator[str]:
    """Yields the lines with their endings.

    It works a piece at a time, because StringIO copies its text at four bytes a character.
    """
    start = 0
    while start < len(text):
        end = text.find("\n", start + piece) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


def has_broken_character(text: str) -> bool:
    return "\0" in text if text.isascii() else _BROKEN_CHARACTER.search(text) is not None
