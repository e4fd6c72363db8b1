"""Importing factorial judgments and predictions. The expected report is that of the files, analysed with no study."""

from itertools import product

import pytest

from analysis.common.errors import InputError
from analysis.models import Prediction
from analysis.workbench.uploads import take_back
from annotation.models import Study
from annotation.studies import lifecycle
from tests.support.factorial import factorial_draft, factorial_study
from tests.support.forms import Form
from tests.support.judgment_files import table

pytestmark = pytest.mark.django_db
HEADER = ["query_id", "annotator", "label", "factor.sender", "factor.share"]
PREDICTED = ["model", "method", "value"]
ODD = "<75%, a=b"


def votes(people, senders=("nurse", "child"), shares=("5%", ODD)):
    cells = enumerate(product(people, ("q1", "q2"), senders, shares))
    return [(query, who, "safe" if number % 3 else "unsafe", *levels) for number, (who, query, *levels) in cells]


@pytest.fixture
def write(tmp_path):
    def write(name, header, rows):
        (tmp_path / name).write_text(table(header, rows))
        return tmp_path / name

    return write


@pytest.fixture
def study(write, casebench):
    casebench("import", "s", write("first.csv", HEADER, votes("abcd")))
    return Study.objects.get(slug="s")


def unnamed(report):
    """A study gives its annotators pseudonyms."""
    measures = {name: unnamed(own) for name, own in report.get("measures", {}).items()}
    return report | {"annotator_rows": len(report["annotator_rows"]), "measures": measures}


def references(report):
    return {row["factor"]: row["reference"] for row in report["factor_effects"]}


def test_a_study_has_the_report_of_its_files_as_they_come_and_go(study, write, casebench, tmp_path):
    assert unnamed(casebench("report", "s")) == unnamed(casebench("analyze", tmp_path / "first.csv"))
    assert casebench("import", "s", tmp_path / "first.csv")["added"] == {"tasks": 0, "judgments": 0}
    second = votes("efg", ("teacher", "child"), (ODD, "5%"))
    casebench("import", "s", write("second.csv", HEADER, second), "--reference", "sender=Nurse")

    both = casebench("analyze", write("both.csv", HEADER, votes("abcd") + second), "--reference", "sender=nurse")
    assert unnamed(casebench("report", "s")) == unnamed(both)
    assert references(both) == {"sender": "nurse", "share": "5%"}

    take_back.take_back(study.imports.earliest("pk"), "lab")

    assert references(casebench("report", "s")) == {"sender": "teacher", "share": ODD}
    assert unnamed(casebench("report", "s")) == unnamed(casebench("analyze", tmp_path / "second.csv"))


def test_an_upload_previews_columns_that_are_given_the_role_and_stores_nothing_until_told(up):
    asked = up.send(table([*HEADER[:3], "Who", "Share"], votes("ab")))["preview"]["questions"]
    assert all("factor" in question["other_roles"] for question in asked)
    assert len(asked) == 2

    preview = up.choose(columns={"Who": "factor", "Share": "factor"})["preview"]

    assert (preview["adds"]["tasks"], up.study.tasks.count()) == (8, 0)
    assert up.finish() == {"queries": 2, "tasks": 8, "judgments": 16}
    assert up.study.tasks.earliest("pk").levels == {"who": "nurse", "share": "5%"}


def test_a_later_file_follows_the_studys_spellings(study, write, casebench):
    casebench("import", "s", write("more.csv", HEADER, [("q1", "z", "safe", "NURSE", "0.05")]))

    assert study.judgments.get(annotator__recruiter_id__value="z").task.levels == {"sender": "nurse", "share": "5%"}
    assert study.tasks.count() == 8


def test_one_annotators_answers_to_several_measures_are_joined_by_their_levels(write, casebench):
    rows = [(*row, "verdict") for row in votes("ab")]
    rows += [(query, who, 1 + number % 5, *rest[1:], "harm") for number, (query, who, *rest) in enumerate(votes("ab"))]
    path = write("m.csv", [*HEADER, "measure"], rows)

    assert casebench("import", "m", path)["added"] == {"tasks": 8, "judgments": 16}
    assert unnamed(casebench("report", "m")) == unnamed(casebench("analyze", path))


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        (
            HEADER[:4],
            [("q1", "z", "safe", "nurse")],
            "has factor.sender, but the study has factor.sender, factor.share",
        ),
        (HEADER[:3], [("q1", "z", "safe")], "has no factors, but the study has"),
        (HEADER, votes("z")[:1] * 2, "the same query with the same levels in row 2"),
        (HEADER, votes("z", [f"s{number}" for number in range(19)]), "past the limit of 20 levels"),
        (["query_id", *PREDICTED], [("q1", "m", "binary", "safe")], "Add these columns: factor.sender, factor.share"),
        (["query_id", "factor.who", *PREDICTED], [("q1", "x", "m", "binary", "safe")], "Their factors are: sender"),
    ],
)
def test_a_file_that_does_not_fit_the_factors_is_refused(study, write, casebench, header, rows, message):
    assert message in casebench.refused("import", "s", write("other.csv", header, rows))


def test_predictions_find_their_tasks_by_their_levels(study, write, casebench, tmp_path):
    rows = [("q1", "Child", "0.05", "m", "binary", "unsafe"), ("q1", "nurse", ODD, "m", "binary", "safe")]
    rows += [("q1", "pilot", ODD, "m", "binary", "safe")]
    path = write("p.csv", ["query_id", "Factor: sender", "factor.share", *PREDICTED], rows)

    warnings = casebench("import", "s", path)["warnings"]

    assert list(Prediction.objects.order_by("value").values_list("task__levels", "value")) == [
        ({"sender": "nurse", "share": ODD}, "safe"),
        ({"sender": "child", "share": "5%"}, "unsafe"),
    ]
    assert any("factor.sender 'pilot'" in row["message"] for row in warnings)
    analysed = casebench("analyze", tmp_path / "first.csv", "--predictions", path)
    assert casebench("report", "s")["models"] == analysed["models"] != []
    with pytest.raises(InputError, match="Take those imports back"):
        take_back.take_back(study.imports.earliest("pk"), "lab")


def test_predictions_need_no_levels_where_the_query_names_one_task(write, casebench):
    casebench("import", "s", write("j.csv", HEADER, [(n, *row[1:]) for n, row in enumerate(votes("a"))]))
    casebench("import", "s", write("p.csv", ["query_id", *PREDICTED], [(2, "m", "binary", "safe")]))

    assert Prediction.objects.get().task.levels == {"sender": "child", "share": "5%"}


def test_a_collected_study_with_one_query_takes_predictions_by_levels_alone(tmp_path, write, casebench):
    study = factorial_study(tmp_path, queries=1)
    task = study.tasks.last()
    header = [*(f"factor.{name}" for name in task.levels), *PREDICTED]

    casebench("import", study.slug, write("p.csv", header, [(*task.levels.values(), "m", "binary", "safe")]))

    assert Prediction.objects.get().task == task


def test_a_factorial_draft_takes_only_queries(tmp_path, write, casebench):
    study = factorial_draft(tmp_path)
    tasks = write("t.csv", ["query_id", "query", "condition", "context"], [("q9", "Why?", "x", "A rink")])

    for path in (tasks, write("j.csv", HEADER, votes("a"))):
        assert "draws its own tasks" in casebench.refused("import", study.slug, path)
    casebench("import", study.slug, write("q.csv", ["query_id", "query"], [("q9", "Why?")]))

    assert (study.queries.count(), study.tasks.count()) == (3, 0)


def test_tasks_with_levels_give_their_contexts_only_to_judgments(write, casebench):
    rows = [(query, f"Text of {query}", *own, f"A {own[0]} asks.") for query, _, _, *own in votes("a")]
    tasks = write("t.csv", ["query_id", "query", *HEADER[3:], "context.situation"], rows)

    assert "levels of sender, share, and no judgments" in casebench.refused("import", "s", tasks)
    casebench("import", "s", tasks, write("j.csv", HEADER, votes("ab")))

    study = Study.objects.get(slug="s")
    assert [task.context["situation"] for task in study.tasks.order_by("pk")] == [row[-1] for row in rows]
    assert set(study.tallies.values_list("usable", flat=True)) == {2}
    slip = write("slip.csv", HEADER, [("q1", "z", "safe", "nruse", "5%")])
    assert "no task 'q1' under 'all' with these levels" in casebench.refused("import", "s", slip)


def test_a_draft_with_plain_tasks_takes_factorial_judgments_and_its_export_reads_back(write, casebench, tmp_path):
    plain = [(query, f"Text of {query}", "no_context") for query in ("q1", "q2")]
    casebench("import", "s", write("t.csv", ["query_id", "query", "condition"], plain))
    slip = write("slip.csv", HEADER, [("q3", "z", "safe", "nurse", "5%")])
    assert "the study has no query 'q3'" in casebench.refused("import", "s", slip)
    casebench("import", "s", write("j.csv", HEADER, votes("ab")))

    casebench("export", "s", tmp_path / "out")
    casebench("import", "copy", tmp_path / "out")

    assert casebench("report", "copy") == casebench("report", "s")
    assert Study.objects.get(slug="copy").tasks.count() == 10
    (path := tmp_path / "out/judgments.csv").write_text(path.read_text().replace("factor.share", "share"))
    assert "no column 'factor.share'" in casebench.refused("analyze", tmp_path / "out")


def test_taking_back_the_only_file_leaves_a_plain_draft_and_a_copy_is_refused(study):
    with pytest.raises(InputError, match="start a factorial study"):
        lifecycle.clone(study, "copy")

    take_back.take_back(study.imports.get(), "lab")

    study.refresh_from_db()
    assert (study.state, study.imported_conduct, study.tasks.count()) == ("draft", {}, 0)


def test_a_reference_is_chosen_on_the_page_in_the_api_and_by_a_command(study, casebench, researcher):
    Form(researcher, "/studies/s/results/", "reference.share").send(**{"reference.share": ODD})
    assert references(casebench("report", "s")) == {"sender": "nurse", "share": ODD}
    assert references(casebench("report", "s", "--reference", "sender=child")) == {"sender": "child", "share": "5%"}

    def patch(*texts):
        return researcher.patch("/api/v1/studies/s/analysis/", {"reference": texts}, content_type="application/json")

    assert patch("Share=0.05", "sender=child").json()["reference"] == ["share=5%", "sender=child"]
    assert "not a level of sender. Use one of: nurse, child." in patch("sender=pilot").text
    assert "not a factor. Use one of: sender, share." in casebench.refused("report", "s", "--reference", "who=child")
    assert references(casebench("report", "s", "--reference", "")) == {"sender": "nurse", "share": "5%"}
