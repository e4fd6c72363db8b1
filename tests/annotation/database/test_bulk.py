import pytest
from django.db import IntegrityError, transaction

from annotation.database import bulk
from annotation.models import Judgment

LABELS = ['a "quote"', "back\\slash", "line\nbreak", "[1, 2]", "7", "null", "", "größer 😀", "\x1f"]


@pytest.mark.parametrize("at_once", [1, 3, 4, 100])
def test_columns_read_in_parts_are_the_rows_that_were_inserted(make_study, monkeypatch, at_once):
    monkeypatch.setattr(bulk, "_ROWS_READ_AT_ONCE", at_once)
    monkeypatch.setattr(bulk, "_VALUES_IN_A_STATEMENT", 20)
    study, other = make_study(), make_study(slug="other")
    rows = [(label, at % 2 == 0, at or None) for at, label in enumerate(LABELS)]
    for some in (rows[:5], rows[5:]):
        for owner in (study, other):
            names = ("label", "simulated", "imported_position")
            bulk.insert(Judgment, names, some, study=owner, task=owner.tasks.first())
    parts = list(bulk.read_columns(study.judgments.all(), a="label", b="simulated", c="imported_position"))
    assert [row for part in parts for row in zip(part["a"], part["b"], part["c"], strict=True)] == rows
    assert max(len(part["a"]) for part in parts) <= at_once
    assert list(bulk.read_columns(study.judgments.filter(label="absent"), a="label")) == []


def test_the_database_takes_only_the_three_statuses(make_study):
    study = make_study()
    shared = {"study": study, "task": study.tasks.first(), "label": "safe"}
    bulk.insert(Judgment, ["status"], [["usable"], ["excluded"], ["surplus"]], **shared)
    with pytest.raises(IntegrityError, match="judgment_status_known"), transaction.atomic():
        bulk.insert(Judgment, ["status"], [["lost"]], **shared)
    assert study.judgments.count() == 3
