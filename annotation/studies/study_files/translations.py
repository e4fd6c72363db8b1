"""A table that puts the annotator pages' phrases into other words."""

from collections.abc import Iterator

from analysis.common.vocabulary import listing
from annotation.collection import phrases
from annotation.files.table import Table
from annotation.files.writer import csv_chunks

_LONGEST = 1000


def blank_translation() -> Iterator[bytes]:
    return csv_chunks(["phrase", "english", "text"], ([key, english, ""] for key, english in phrases.ENGLISH.items()))


def read_translation(table: Table, notes: list[str]) -> dict[str, str]:
    table.require("phrase", "text")
    table.columns["phrase"] = [key.lower() for key in table["phrase"]]
    table.check_length(_LONGEST, "text")
    table.check_one_per(["phrase"], "text")
    translation = {}
    for index, (key, text) in enumerate(table.rows("phrase", "text")):
        if not text:
            continue
        if key not in phrases.ENGLISH:
            problem = f"'{listing([key])}' is not a phrase. Start from the file of: casebench study phrases FILE"
            raise table.error(index, "phrase", problem)
        if phrases.blanks(text) != (blanks := phrases.blanks(phrases.ENGLISH[key])):
            wanted = listing(f"{{{name}}}" for name in sorted(blanks)) or "none"
            raise table.error(index, "text", f"keep the English phrase's blanks as they are. It has: {wanted}.")
        translation[key] = text
    notes += table.notes
    return translation
