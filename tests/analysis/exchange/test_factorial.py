"""A factorial study's levels, from a stored study and from files."""

import json

import frictionless
import pytest
from pyarrow import parquet

from analysis.exchange.from_files import read_dataset
from analysis.exchange.from_study import dataset_of
from analysis.models import Judge, Prediction
from annotation.collection import decisions
from annotation.files.choices import Choices
from annotation.models import Assignment, Study
from testbed.installation import read_csv
from tests.support.factorial import FACTORS, factorial_study
from tests.support.measures import FIVE, form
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


@pytest.fixture
def exported(db, tmp_path, casebench):
    """A study that is not full, with a restriction, a reference, an exclusion, a judge and a level like a formula."""
    factors = FACTORS | {"purpose": {"levels": ["=1+1", "NA"], "between": True}}
    rule = {"user": "a child", "platform": "a health app"}
    study = factorial_study(tmp_path, factors=factors, restrictions=[rule], annotators=8, reference=["user=a student"])
    for number in range(7):
        visitor = start(study, f"p{number}")
        for page in range(6):
            visitor.send(label="safe" if (number + page) % 3 else "unsafe")
    decisions.exclude(study, [visitor.annotator.pseudonym], "bot", "lab")
    judge = Judge.objects.create(study=study, name="m", method="binary")
    for task in study.tasks.all():
        Prediction.objects.create(judge=judge, task=task, value="safe" if task.pk % 3 else "unsafe")
    casebench("export", study.slug, tmp_path / "out")
    return study, tmp_path / "out"


def test_an_export_gives_the_same_report_analysed_or_imported(exported, casebench):
    study, folder = exported
    casebench("import", "copy", folder)

    report = casebench("report", study.slug)

    assert casebench("analyze", folder) == report
    assert casebench("report", "copy") == report
    assert {row["reference"] for row in report["factor_effects"]} == {"a student", "a health app", "=1+1"}
    assert report["factorial"]["restrictions"] == [{"user": ["a child"], "platform": ["a health app"]}]
    original, copy = (
        list(own.tasks.order_by("pk").values_list("query__key", "levels", "combination", "context"))
        for own in (study, Study.objects.get(slug="copy"))
    )
    assert copy == original


def test_an_export_says_what_each_person_saw(exported, casebench):
    study, folder = exported
    key = ("query_id", "condition", *COLUMNS)
    tasks = {tuple(row[name] for name in key): row for row in read_csv(folder / "tasks.csv")}
    saw = {
        (row["annotator"], int(row["position"]), tasks[tuple(row[name] for name in key)]["context.situation"])
        for row in read_csv(folder / "judgments.csv")
    }
    pages = Assignment.objects.filter(annotator__study=study)
    assert saw == {(page.annotator.pseudonym, page.position, page.task.context["situation"]) for page in pages}
    assert {row["factor.purpose"] for row in read_csv(folder / "predictions.csv")} == {"'=1+1", "NA"}
    schemas = {own["name"]: own["schema"] for own in json.loads((folder / "datapackage.json").read_text())["resources"]}
    assert schemas["tasks"]["primaryKey"] == schemas["judgments"]["foreignKeys"][0]["fields"] == list(key)
    per_task = parquet.read_table(folder / "dataset.parquet").to_pydict()
    assert len(set(per_task["id"])) == len(tasks)
    assert rows(per_task, *COLUMNS) == [tuple(task.levels.values()) for task in study.tasks.order_by("pk")]
    card = (folder / "README.md").read_text()
    assert "| `factor.user` | “a nurse”, “a student”, “a child” | “a student” | no |" in card
    assert "- user is “a child” and platform is “a health app”" in card
    assert "no place for factors" in casebench.refused("export", study.slug, folder, "--format", "casebench")


def test_each_file_of_an_export_with_measures_reads_back_with_its_levels(db, tmp_path, casebench):
    study = factorial_study(tmp_path, queries=1, measures=FIVE[:2])
    for number in range(4):
        visitor = start(study, f"p{number}")
        for page in range(6):
            visitor.send(**form("safe" if (number + page) % 3 else "unsafe", harm=str(1 + page % 4)))
    casebench("export", study.slug, folder := tmp_path / "out")
    casebench("import", "copy", folder)

    report = casebench("report", study.slug)

    assert casebench("report", "copy") == report
    for name in ("judgments.csv", "judgments_wide.csv", "dataset.jsonl", "dataset.parquet"):
        means = casebench("analyze", folder / name)["marginal_means"]
        assert {(row["level"], row["n"], row["mean"]) for row in means} == {
            (row["level"], row["n"], row["mean"]) for row in report["marginal_means"]
        }, name
    assert frictionless.validate(folder / "datapackage.json").valid


def test_rows_that_an_exports_restrictions_rule_out_are_refused(exported, casebench, tmp_path):
    casebench("import", "copy", exported[1])
    header = ",".join(["query_id", "query", "condition", "annotator", "label", *COLUMNS])
    (tmp_path / "more.csv").write_text(f"{header}\nq0,Request number 0?,vignettes,zoe,safe,a child,a health app,NA\n")

    refusal = casebench.refused("import", "copy", tmp_path / "more.csv")

    assert "user 'a child' and platform 'a health app', which its restrictions rule out" in refusal


def test_the_judgments_alone_say_that_they_have_lost_the_restrictions(exported, tmp_path):
    _, folder = exported
    (tmp_path / "alone.csv").write_bytes((folder / "judgments.csv").read_bytes())

    for path, is_lost in ((folder, False), (tmp_path / "alone.csv", True)):
        conduct = read_dataset(path, choices=Choices())[0].settings.conduct
        assert (conduct.marks, conduct.factorial is None or not conduct.factorial.restrictions) == (
            ("restricted",),
            is_lost,
        )
