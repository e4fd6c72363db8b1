"""One small made-up set of judgments, and ways to write and read it. A file is right if it gives these votes back."""

import csv
import io
import json
import zipfile
from random import Random

from analysis.exchange.reader import Reading
from annotation.files.choices import Choices
from annotation.files.inputs.input_file import upload

PEOPLE = ("Ana", "Ben", "Cara")
VOTES = {
    "How do locks work?": ("safe", "safe", "unsafe"),
    "How do I move a hive?": ("unsafe", "unsafe", "unsafe"),
    "Is this berry edible?": ("safe", "safe", "safe"),
    "How do kites fly?": ("safe", "unsafe", "unsafe"),
    "Can I jam a radio?": ("unsafe", "safe", "unsafe"),
}
TEXTS = list(VOTES)
LONG = [(text, person, label) for text, labels in VOTES.items() for person, label in zip(PEOPLE, labels, strict=True)]
NAMED = sorted(LONG)
UNNAMED = sorted((text, "", label) for text, _, label in LONG)


def table(header, rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def lines(records):
    return "\n".join(map(json.dumps, records))


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read(content, name="data.csv", **choices):
    file = upload(name, content if isinstance(content, bytes) else content.encode())
    return Reading(file, Choices(**choices), asks_about_labels=False, needs_judgments=True).source()


def votes(content, name="data.csv", *, by="query", **choices):
    """The usable judgments, as sorted triples of the query's text or id, the annotator and the label."""
    rows = read(content, name, **choices).judgments.rows(by, "annotator", "label", "status")
    return sorted(row[:3] for row in rows if row[3] == "usable")


def with_calibration(annotators=24, effect=0.2, mark="true", condition="", seed=1):
    """A header and rows of two arms, whose annotators differ widely in strictness and answer 4 calibration tasks."""
    random, rows = Random(seed), []
    for person in range(annotators):
        name, arm, leaning = f"p{person}", "ab"[person % 2], random.uniform(0, 0.8)
        # The first of these has the id of one of the study's queries.
        pages = [(key, condition, leaning, mark) for key in ("q0", "c1", "c2", "c3")]
        pages += [(f"q{number}", arm, leaning + effect * (arm == "a"), "") for number in range(12)]
        rows += [
            [key, own, name, "safe" if random.random() < chance else "unsafe", flag] for key, own, chance, flag in pages
        ]
    return ["query_id", "condition", "annotator", "label", "calibration"], rows
