"""The column `calibration` of a file of judgments. The expected report is that of the same rows as a data frame."""

import csv
import json

import pandas as pd
import pytest

from analysis.exchange.from_study import dataset_of
from analysis.stats import analyze
from analysis.workbench.uploads import take_back
from annotation.collection import decisions, erasure
from annotation.models import CheckAnswer, Study
from annotation.studies import lifecycle
from tests.support.invariants import check_invariants
from tests.support.judgment_files import table, with_calibration

pytestmark = pytest.mark.django_db
HEADER, ROWS = with_calibration()


@pytest.fixture
def write(tmp_path):
    def write(rows=ROWS, header=HEADER, name="votes.csv"):
        (tmp_path / name).write_text(table(header, rows))
        return tmp_path / name

    return write


def figures(report):
    flat = {key: report[key] for key in ("judgments", "tasks", "queries", "annotators")}
    flat |= {f"calibration {name}": value for name, value in report["calibration_tasks"].items()}
    for key in ("comparisons", "comparisons_unadjusted"):
        flat |= {f"{key} {name}": report[key][0][name] for name in ("difference", "se", "p")}
    return flat


def expected(rows=ROWS):
    return pytest.approx(figures(analyze(pd.DataFrame(rows, columns=HEADER)).to_dict()))


def stored(slug="museum"):
    return figures(dataset_of(Study.objects.get(slug=slug)).analyze().to_dict())


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_file_an_import_and_an_export_give_one_report(casebench, write, tmp_path):
    by_file = casebench("analyze", write())
    assert figures(by_file) == expected()
    assert (by_file["judgments"], by_file["tasks"], by_file["calibration_tasks"]["answers"]) == (288, 24, 96)
    assert "288 judgments and 96 calibration answers" in casebench.text("import", "museum", write())
    casebench("export", "museum", tmp_path / "out")
    casebench("import", "again", tmp_path / "out")
    for report in (
        casebench("report", "museum"),
        casebench("report", "again"),
        casebench("analyze", tmp_path / "out"),
        casebench("analyze", tmp_path / "out" / "judgments.csv"),
        analyze(pd.read_csv(tmp_path / "out" / "judgments.csv")).to_dict(),
    ):
        assert figures(report) == expected()
    check_invariants()


def test_an_export_marks_them_and_counts_them_nowhere(casebench, write, tmp_path):
    casebench("import", "museum", write())
    casebench("export", "museum", out := tmp_path / "out")
    marked = [row for row in read_csv(out / "judgments.csv") if row["calibration"] == "true"]
    assert (len(marked), {row["condition"] for row in marked}) == (96, {""})
    assert sum(int(row["usable"]) for row in read_csv(out / "tasks.csv")) == 288
    assert sum(int(row["usable"]) for row in read_csv(out / "annotators.csv")) == 288
    assert sum(json.loads(line)["n"] for line in (out / "dataset.jsonl").read_text().splitlines()) == 288
    schema = json.loads((out / "datapackage.json").read_text())["resources"][0]["schema"]
    assert (schema["fields"][-1]["name"], "foreignKeys" in schema) == ("calibration", False)
    assert "4 calibration tasks" in (out / "README.md").read_text()


def test_an_export_with_none_has_no_such_column(casebench, write, tmp_path):
    casebench("import", "museum", write([row for row in ROWS if not row[-1]]))
    casebench("export", "museum", tmp_path / "out")
    assert "calibration" not in "".join(path.read_text() for path in (tmp_path / "out").glob("*.[cmj][sd]*"))


@pytest.mark.parametrize(("mark", "condition"), [("TRUE", "A"), ("1", "calibration"), ("yes", "b"), (" True", "NA")])
def test_the_mark_has_several_spellings_and_the_condition_is_ignored(casebench, write, mark, condition):
    rows = [[*row[:-1], row[-1] or "FALSE"] for row in with_calibration(mark=mark, condition=condition)[1]]
    assert figures(casebench("analyze", write(rows))) == expected()
    assert set(casebench("import", "museum", write(rows))["conditions"]) == {"a", "b"}
    assert stored() == expected()


@pytest.mark.parametrize(
    ("row", "words"),
    [
        (["c1", "", "p0", "safe", "maybe"], "row 386, column 'calibration': 'maybe' is neither true nor false"),
        (["c9", "", "", "safe", "true"], "row 386, column 'annotator'"),
        (["c9", "", "p0", "", "true"], "row 386, column 'label'"),
        (["c1", "a", "p0", "safe", "true"], "the same calibration task in row 3"),
    ],
)
def test_a_bad_row_is_refused_by_its_number(casebench, write, row, words):
    path = write([*ROWS, row])
    assert words in casebench.refused("analyze", path)
    assert words in casebench.refused("import", "museum", path)
    assert not Study.objects.exists()


def test_a_file_of_nothing_else_is_refused(casebench, write):
    assert "every row is of a calibration task" in casebench.refused("analyze", write([row for row in ROWS if row[-1]]))


def test_a_second_import_adds_only_what_is_new_and_overwrites_nothing(casebench, write):
    casebench("import", "museum", write([row for row in ROWS if not row[-1]], name="bare.csv"))
    assert casebench("import", "museum", write())["added_calibration_answers"] == 96
    assert figures(casebench("report", "museum")) == expected()
    assert "added_calibration_answers" not in casebench("import", "museum", write())
    other = [*ROWS[0][:3], {"safe": "unsafe", "unsafe": "safe"}[ROWS[0][3]], "true"]
    assert "Imports never overwrite" in casebench.refused("import", "museum", write([other, *ROWS[1:]]))


def test_someone_whose_judgments_come_in_a_later_file_gets_their_condition(casebench, write):
    late = [row for row in ROWS if row[2] == "p0" and not row[-1]]
    casebench("import", "museum", write([row for row in ROWS if row not in late]))
    casebench("import", "museum", write(late, name="late.csv"))
    assert not Study.objects.get().annotators.filter(condition=None).exists()
    assert stored() == expected()


def test_taking_an_import_back_leaves_what_another_has_too(casebench, write):
    half = ROWS[: len(ROWS) // 2]
    casebench("import", "museum", write())
    casebench("import", "museum", write(half, name="half.csv"))
    study = Study.objects.get()
    assert "48 calibration answers." in take_back.take_back(study.imports.get(name="votes.csv"), "owner").goes
    assert stored() == expected(half)
    take_back.take_back(study.imports.get(), "owner")
    assert [CheckAnswer.objects.count(), study.exercises.count(), study.annotators.count()] == [0, 0, 0]


def test_exclusion_and_erasure_cover_them(casebench, write, tmp_path):
    casebench("import", "museum", write())
    study, rest = Study.objects.get(), [row for row in ROWS if row[2] != "p0"]
    person = erasure.find(study, "p0")
    decisions.exclude(study, [person.pseudonym], "Too fast", "owner")
    assert stored() == expected(rest)
    casebench("export", "museum", tmp_path / "out")
    casebench("import", "again", tmp_path / "out")
    assert stored("again") == expected(rest)
    decisions.restore(Study.objects.get(slug="again"), [person.pseudonym], "owner")
    assert stored("again") == expected()
    erasure.erase(person, "owner")
    casebench("import", "museum", write())
    assert not person.check_answers.exists()


def test_a_surplus_answer_does_not_count(casebench, write):
    rows = [[*row, "surplus" * (row[0] == "c3")] for row in ROWS]
    without = [row for row in ROWS if row[0] != "c3"]
    assert figures(casebench("analyze", write(rows, [*HEADER, "status"]))) == expected(without)


def test_a_copy_of_an_imported_study_asks_none(casebench, write):
    casebench("import", "museum", write())
    assert not lifecycle.clone(Study.objects.get(), "copy").exercises.exists()


def test_texts_and_contexts_beside_them_make_no_tasks_of_them(casebench, write):
    rows = [[*row, f"Text of {row[0]}{row[-1]}", row[1] and f"Place {row[1]}"] for row in ROWS]
    casebench("import", "museum", write(rows, [*HEADER, "query", "context.place"]))
    assert stored() == expected()
    assert Study.objects.get().exercises.get(key="q0").text == "Text of q0true"


def test_worded_ratings_are_adjusted_as_their_numbers_are(casebench, write):
    words = ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"]
    points = [number % 3 + 2 * (row[3] == "safe") for number, row in enumerate(ROWS)]
    worded, numbered = (
        [[*row[:3], name(point), row[4]] for row, point in zip(ROWS, points, strict=True)]
        for name in (words.__getitem__, str)
    )
    by_number = pytest.approx(figures(casebench("analyze", write(numbered), "--scale", "interval")))
    assert figures(casebench("analyze", write(worded))) == by_number
    casebench("import", "museum", write(worded))
    assert stored() == by_number


def test_deleting_the_study_wipes_them(casebench, write):
    casebench("import", "museum", write())
    casebench("study", "delete", "museum", "--yes")
    assert not CheckAnswer.objects.exists()
