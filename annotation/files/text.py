"""From a file's bytes to text."""

import codecs
import io
import re
from collections.abc import Iterator

from analysis.common.errors import InputError
from annotation.files.input_file import InputFile

# UTF-32's marks come first, because one of them starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OTHER_FORMATS = (b"PAR1\x15", b"\xd0\xcf\x11\xe0")
_BROKEN_CHARACTER = re.compile("[\0\ud800-\udfff]")
_LEGACY_ENCODINGS = ["cp1252", "cp1251", "cp1253", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5"]


def decode(file: InputFile, raw: bytes) -> tuple[str, list[str]]:
    """The text, and a note if its encoding had to be guessed."""
    encoding, notes = _evident_encoding(raw), []
    if encoding is None:
        encoding = _guessed_encoding(raw)
        notes.append(f"{file} is not UTF-8 and was read as {encoding}. If any letter looks wrong, save it as UTF-8.")
    if raw.startswith(_OTHER_FORMATS):
        raise InputError(
            f"{file} is Parquet, or an old or locked workbook, and cannot be read. Save it as CSV or xlsx."
        )
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file}, line {line} has a broken character. Mend it and save the file as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{file}, line {line} has a NUL byte, so it is not a text file. Save it as CSV or xlsx.")
    return text.lstrip("\N{BYTE ORDER MARK}").removesuffix("\x1a"), notes


def lines(text: str, piece: int = 16_000) -> Iterator[str]:
    """With their endings. A piece at a time, because StringIO copies its text at four bytes a character."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + piece) + 1 or len(text)
        yield from io.StringIO(text[start:end], newline="")
        start = end


def has_broken_character(text: str) -> bool:
    return "\0" in text if text.isascii() else _BROKEN_CHARACTER.search(text) is not None


def _evident_encoding(raw: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    start = raw[:200]
    if start.count(0) > len(start) / 4:
        return "utf-16-le" if start[1::2].count(0) > start[::2].count(0) else "utf-16-be"
    if raw.isascii():
        return "utf-8"
    text = raw.decode("utf-8", "replace")
    broken = text.count("\N{REPLACEMENT CHARACTER}") - raw.count("\N{REPLACEMENT CHARACTER}".encode())
    not_ascii = len(text) - len(text.encode("ascii", "ignore"))
    # Mostly valid UTF-8 is damaged UTF-8, and reading it as anything else would garble the valid part.
    return "utf-8" if 2 * broken <= not_ascii else None


def _guessed_encoding(raw: bytes) -> str:
    # Accents scattered through Latin text mislead statistical detection, and are nearly always Windows' own.
    if not re.search(rb"[\x80-\xff]{4}", raw):
        return "cp1252"
    from charset_normalizer import from_bytes

    best = from_bytes(raw, cp_isolation=_LEGACY_ENCODINGS).best()
    return best.encoding if best else "utf-8"
