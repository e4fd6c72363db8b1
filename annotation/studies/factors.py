"""Reads a study file's `factors` from the table that it names, and places a refusal at its line or row."""

from collections.abc import Iterator
from contextlib import contextmanager

from analysis.common.errors import Place, worded
from annotation.files.rows.factor_table import read_factors
from annotation.specification.factors import has_settings
from annotation.studies.document import Document, Key, SettingError

KEY = "factors"


@contextmanager
def spelt_out(document: Document) -> Iterator[None]:
    """Check the document inside this block."""
    if not isinstance(name := document.values.get(KEY), str):
        document.lines |= _lines_as_checked(document)
        yield
        return
    if not (file := document.named_file(KEY, name)).is_file():
        raise document.error(KEY, f"there is no table {file}. Name one, or list each factor with its levels.")
    table = read_factors(file)
    document.values[KEY] = table.factors
    document.notes += table.notes
    try:
        yield
    except SettingError as error:
        place = tuple(part for part in error.path if isinstance(part, int))
        if error.path[:1] != (KEY,) or place not in table.rows:
            raise
        raise table.error(table.rows[place], worded(error.reason, Place.API)) from None


def _lines_as_checked(document: Document) -> dict[Key, int]:
    """Refusals know factors and levels by position, and sentences by their whole path, however they were written."""
    moved = dict(_factors(document.values.get(KEY)))
    lines: dict[Key, int] = {}
    for key, line in document.lines.items():
        if key[:1] == ("vignette",) and len(key) > 2:
            lines["vignette", ".".join(map(str, key[1:]))] = line
        for end in (end for end in range(len(key) + 1) if key[:end] in moved):
            lines.setdefault((*moved[key[:end]], *key[end:]), line)
    return lines


def _factors(given: object) -> Iterator[tuple[Key, Key]]:
    """Yields the key of each factor and level as it was written, and as it is checked."""
    for place, entry in enumerate(given if isinstance(given, dict | list) else ()):
        written: Key = (KEY, place)
        own = entry
        if isinstance(given, dict):
            written, own = (KEY, entry), given[entry]
        elif isinstance(entry, dict) and len(entry) == 1:
            [(name, own)] = entry.items()
            written = (KEY, place, name)
        yield written, (KEY, place)
        if isinstance(own, dict) and has_settings(own):
            written, own = (*written, "levels"), own.get("levels")
        for number, level in enumerate(own if isinstance(own, dict | list) else ()):
            yield (*written, level if isinstance(own, dict) else number), (KEY, place, "levels", number)
