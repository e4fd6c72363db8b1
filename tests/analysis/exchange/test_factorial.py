"""A factorial study's levels, from a stored study and from files."""

import pytest

from analysis.exchange.from_files import read_dataset
from analysis.exchange.from_study import dataset_of
from analysis.models import Judge, Prediction
from annotation.files.choices import Choices
from annotation.models import Assignment
from tests.support.factorial import FACTORS, factorial_study
from tests.support.studies import start

COLUMNS = [f"factor.{name}" for name in FACTORS]


def rows(columns, *names):
    return list(zip(*(columns[name] for name in names), strict=True))


@pytest.mark.django_db
@pytest.mark.parametrize("queries", [1, 6])
def test_a_stored_study_gives_each_judgments_levels_and_place_in_its_run(tmp_path, queries):
    study = factorial_study(tmp_path, queries)
    start(study, "ann").finish()
    task = study.tasks.last()
    Prediction.objects.create(judge=Judge.objects.create(study=study, name="m", method="binary"), task=task)

    dataset = dataset_of(study)

    pages = Assignment.objects.filter(annotator__study=study)
    seen = [(str(page.position), page.query.key, *page.task.levels.values()) for page in pages]
    assert len(seen) == 6
    assert sorted(rows(dataset.columns, "position", "query_id", *COLUMNS)) == sorted(seen)
    assert rows(dataset.predictions, *COLUMNS) == [tuple(task.levels.values())]


def test_a_file_gives_its_levels_with_no_database(tmp_path):
    (tmp_path / "j.csv").write_text("query_id,annotator,label,factor.user\nq,a,safe,nurse\nq,a,unsafe,child\n")

    dataset, notes = read_dataset(tmp_path / "j.csv", choices=Choices())

    assert rows(dataset.columns, "label", "factor.user") == [("safe", "nurse"), ("unsafe", "child")]
    assert notes == []
