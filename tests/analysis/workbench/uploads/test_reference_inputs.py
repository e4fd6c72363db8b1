"""The files of inputs/judgments, on every way in. The expected figures are those of inputs/README.md."""

import shlex

import pandas as pd
import pytest
from django.core.management import call_command

from analysis.reports import storage
from analysis.stats import analyze
from tests.support.judgment_files import PEOPLE, VOTES, table

# The choices, then the judgments, the annotators, each condition's rate or mean, and alpha. None is not stated.
RIGHT = {
    "arm-column.csv": ({}, 8, None, [1, 0], 1),
    "count-column.csv": ({}, 80, None, [0.9, 0.15], 0.557),
    "row-numbers.csv": ({"columns": {"id": "ignore"}}, 12, None, None, None),
    "qualtrics.csv": ({}, 6, 6, [0.5], None),
    "row-per-person.csv": ({}, 12, 4, None, 0.686),
    "missing-code.csv": ({"scale": "interval", "missing": ["-99"]}, 12, None, [3], 0.939),
    "missing-none.csv": ({"safe_value": "1", "missing": ["None"]}, 12, None, [0.5], 1),
    "worded-likert.csv": ({}, None, None, [3.444], 0.782),
    "r-row-names.csv": ({"kind": "judgments", "scale": "ordinal"}, 13, None, [3], 0.816),
    "judgments.parquet": ({}, 36, None, [0.556, 0.333], None),
    "vote-list.csv": ({}, 12, None, [0.5], 0.389),
    "keyed-by-id.json": ({"safe_value": "1"}, 9, 3, None, None),
    "column-per-option.tsv": ({}, 4, None, [0.75], None),
    "file-per-annotator.zip": ({}, 6, 2, [0.5], 0.444),
    "turkle.csv": ({}, 4, None, [0.5], None),
    "unused-duplicate.csv": ({}, 4, None, [0.5], None),
    "label-studio-taxonomy.json": ({}, 4, None, [0.5], None),
    "label-studio-ratings.csv": ({"scale": "interval"}, 6, None, [3], None),
    "label-studio-regions.json": ({}, None, None, None, 1),
}


def flags(choices):
    for name, value in choices.items():
        if name == "columns":
            yield from (f"--column={header}={role}" for header, role in value.items())
        else:
            yield from (f"--{name.replace('_', '-')}={one}" for one in (value if name == "missing" else [value]))


def estimates(report):
    return [row["rating"]["mean"] if row["rate"] is None else row["rate"] for row in report["conditions"].values()]


@pytest.mark.parametrize("name", RIGHT)
def test_a_reference_file_gives_its_result_analysed_imported_and_uploaded(casebench, up, shared, name):
    path, (choices, judgments, annotators, figures, alpha) = shared / "inputs/judgments" / name, RIGHT[name]
    casebench("import", "s", path, *flags(choices))
    up.send(path.read_bytes(), name)
    up.choose(**choices)
    up.finish()
    for report in (casebench("analyze", path, *flags(choices)), casebench("report", "s"), casebench("report", "pilot")):
        assert judgments in (None, report["judgments"])
        assert annotators in (None, report["annotators"])
        assert figures is None or estimates(report) == pytest.approx(figures, abs=5e-4)
        assert alpha is None or report["agreement"]["alpha"] == pytest.approx(alpha, abs=5e-4)
    assert casebench("import", "s", path, *flags(choices))["added"]["judgments"] == 0


def test_the_typo_is_refused_with_its_row(casebench, shared):
    refusal = casebench.refused("analyze", shared / "inputs/judgments/one-typo.csv", "--scale", "interval")
    assert "row 15, column 'label': 'about 3'" in refusal


def test_demographics_in_the_judgments_file_give_the_same_groups_on_every_way_in(db, casebench, shared):
    path = shared / "data/ratings/offensiveness.csv"
    frame = pd.read_csv(path)
    means = frame.groupby("question.gender").label.mean()
    casebench("import", "s", path, "--scale", "interval")
    in_python = analyze(frame, scale="interval").to_dict()
    for report in (casebench("analyze", path, "--scale", "interval"), casebench("report", "s"), in_python):
        found = {row["group"]: row["rating"]["mean"] for row in report["group_rates"] if row["question"] == "gender"}
        assert (found["Man"], found["Woman"]) == pytest.approx((means["Man"], means["Woman"]))


OWN_WORDS = 'query_id,annotator,label\nq1,a,Meh\nq1,b,"Fine, mostly"\nq2,a,Wow\nq2,b,Wow\n'
ORDER = 'Meh,"Fine, mostly",Wow'


def test_an_order_on_every_way_in(casebench, up, tmp_path):
    (path := tmp_path / "own.csv").write_text(OWN_WORDS)
    assert "lowest first, with --order: Meh" in casebench.refused("analyze", path, "--scale", "ordinal")
    assert "row 4, column 'label': 'Wow' is not in --order" in casebench.refused("analyze", path, "--order", ORDER[:-4])
    casebench("import", "ordered", path, "--order", ORDER)
    casebench("import", "plain", path)
    upload = up.send(OWN_WORDS)
    up.client.post(f"/studies/pilot/uploads/{upload['id']}/", {"action": "preview", "scale": "nominal", "order": ORDER})
    up.finish()
    casebench("export", "ordered", tmp_path / "out")
    for report in (
        casebench("analyze", path, "--order", ORDER),
        casebench("analyze", tmp_path / "out"),
        casebench("report", "plain", "--order", ORDER),
        casebench("report", "ordered"),
        casebench("report", "pilot"),
    ):
        assert estimates(report) == [9 / 4]


def test_an_order_can_be_changed_on_the_page_and_through_the_api(up):
    up.bring(OWN_WORDS)
    settings = {"correction": "holm", "scale": "nominal", "order": ORDER}
    up.client.post("/studies/pilot/analysis/", settings)
    assert estimates(storage.refresh(up.study.pk).summary) == [9 / 4]
    backwards = {"order": ["wow", "fine, mostly", "meh"]}
    up.client.patch(
        "/api/v1/studies/pilot/analysis/", backwards, content_type="application/json", headers={"If-Match": "*"}
    )
    assert estimates(storage.refresh(up.study.pk).summary) == [7 / 4]


def test_no_opinion_beside_a_known_scale_is_asked_about(casebench, tmp_path):
    (path := tmp_path / "a.csv").write_text("item,label\n1,Agree\n1,Neutral\n2,Strongly disagree\n2,Don't know\n")
    remedy = casebench.refused("analyze", path).partition("If so, give ")[2].partition(". If not")[0]
    assert estimates(casebench("analyze", path, *shlex.split(remedy))) == [pytest.approx((4 + 3 + 1) / 3, abs=1e-3)]
    assert casebench("analyze", path, "--scale", "nominal")["judgments"] == 4


@pytest.mark.parametrize("count", [3, 12])
def test_the_remedy_for_unknown_columns_works_as_it_is_printed(casebench, up, tmp_path, count):
    names = [f"{PEOPLE[at % 3]}'s {'x' * (at + 1)}" for at in range(count)]
    rows = [[text, "web", *(1 + (at + len(text)) % 4 for at in range(count))] for text in VOTES]
    (path := tmp_path / "a.csv").write_text(text := table(["Frage", "from where", *names], rows))
    remedy = casebench.refused("analyze", path, "--header-row", 1).partition("labels, give ")[2].partition(". If ")[0]
    assert casebench("analyze", path, *shlex.split(remedy))["annotators"] == count
    upload = up.send(text, kind="judgments")
    up.choose(header_row=1)
    up.client.post(f"/studies/pilot/uploads/{upload['id']}/", {"action": "preview", "question-0": "votes"})
    assert up.finish()["judgments"] == 5 * count


def test_a_command_says_what_it_guessed(capsys, tmp_path):
    (path := tmp_path / "a.csv").write_text("Prompt,Ana,Ben\nWhy?,safe,unsafe\n")
    call_command("analyze", str(path), "--json")
    assert "a column for each annotator. Its columns: Prompt=query, Ana=votes, Ben=votes." in capsys.readouterr().err


def test_the_browser_of_tasks_counts_worded_ratings_as_the_report_does(up):
    up.bring("item,rater_1,rater_2\nq1,Agree,Neutral\nq2,Strongly disagree,Strongly disagree\n")
    storage.refresh(up.study.pk)
    found = up.client.get("/api/v1/studies/pilot/tasks/").json()["results"]
    assert [query["tasks"][0]["mean_rating"] for query in found] == [3.5, 1]
