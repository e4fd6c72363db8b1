"""Table 2 by every route. Expected values: the reference data's casebench.json."""

import json
import random

import pytest

from analysis.models import Prediction
from tests.support.pages import figures, rows

PROTOCOLS = ("default", "published")
NAMED_WARNINGS = ["stated_rate_mismatch", "votes_copy_intended_label"]


@pytest.fixture
def release(shared):
    return shared / "data/casebench"


def assert_table(found, wanted):
    by_judge = {(row["name"], row["method"]): row for row in found}
    assert len(by_judge) == len(wanted)
    for row in wanted:
        figures = {key: value for key, value in row.items() if key not in ("name", "method")}
        own = by_judge[row["name"], row["method"]]
        assert {key: float(own[key]) for key in figures} == pytest.approx(figures, abs=1e-6)


def assert_shapley(report, expected):
    wanted = expected["casebench"]["ablation_llama370B_probability_accuracy_published_protocol"]
    claude, llama = (row["shapley"] for row in report["ablations"])
    assert claude is None
    assert llama["values"] == pytest.approx(wanted["shapley"], abs=1e-5)
    assert (llama["with_none"], llama["with_all"]) == pytest.approx(
        (wanted["no_context"], wanted["full_context"]), abs=1e-6
    )


@pytest.mark.system
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_analyze_gives_every_row_from_shuffled_files(release, expected, casebench, tmp_path, protocol):
    for number, path in enumerate(sorted(release.glob("exp/*/output_*.json"))):
        records = json.loads(path.read_text())
        random.Random(number).shuffle(records)
        # Under another name, the method and the removed fields must be told from the content.
        name = path.name if protocol == "default" else "renamed.json"
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / name).write_text(json.dumps(records))
    data = release / "data/CASEBench_data.json"
    report = casebench("analyze", data, "--predictions", *tmp_path.glob("*/*.json"), "--protocol", protocol)
    assert_table(report["models"], expected["casebench"][f"models_{protocol}_protocol"])
    assert report["judgments"] == 18_000
    assert [len(row["subsets"]) for row in report["ablations"]] == [7, 14]
    if protocol == "published":
        assert_shapley(report, expected)


@pytest.mark.system
def test_the_import_and_the_dashboard_give_every_row(release, expected, casebench, researcher, tmp_path):
    imported = casebench("import", "casebench", release)
    assert (imported["judgments"], imported["added_predictions"]) == (18_000, 29 * 900)
    assert [row["code"] for row in imported["warnings"]] == ["no_annotator_ids", *NAMED_WARNINGS]

    for protocol in PROTOCOLS:
        wanted = expected["casebench"][f"models_{protocol}_protocol"]
        table = rows(researcher.get("/studies/casebench/results/leaderboard.csv", {"protocol": protocol}))
        assert_table([row for row in table if row["kind"] == "model"], wanted)
        assert {row["protocol"] for row in table} == {protocol}
        page = researcher.get("/studies/casebench/models/", {"protocol": protocol}).text
        assert all(f"{row['accuracy']:.1%}" in page and f"{row.get('pcc', 0):.3f}"[1:] in page for row in wanted[1::2])
        assert len(figures(page)) == 10
    stored = researcher.get("/api/v1/studies/casebench/report/", {"protocol": "published"}).json()
    assert_shapley(stored, expected)
    assert stored == casebench("report", "casebench", "--protocol", "published")
    assert "| 90.1% (" in casebench.text("report", "casebench", "--protocol", "published", "--table", "markdown")

    casebench("export", "casebench", tmp_path)
    assert casebench("analyze", tmp_path, "--protocol", "published") == stored


def test_outputs_join_a_study_that_has_the_votes_and_leave_them_alone(db, release, expected, casebench):
    outputs = release / "exp/safety_gpt-4o"
    first = casebench("import", "casebench", outputs / "output_binary.json", release / "data/CASEBench_data.json")
    assert (first["judgments"], first["added_predictions"]) == (18_000, 900)
    assert [row["code"] for row in first["warnings"]][1:] == NAMED_WARNINGS
    again = casebench("import", "casebench", outputs)
    assert (again["judgments"], again["added_predictions"], Prediction.objects.count()) == (18_000, 900, 1800)
    assert again["warnings"] == first["warnings"]
    assert_table(casebench("report", "casebench")["models"], expected["casebench"]["models_default_protocol"][:2])


def test_the_policy_comes_with_the_release_and_a_choice_outlasts_a_repeat(db, release, casebench, tmp_path):
    def cut(name, source):
        records = json.loads((release / source).read_text())
        (tmp_path / name).write_text(json.dumps([row for row in records if row["category"].startswith("child")]))
        return tmp_path / name

    data = cut("data.json", "data/CASEBench_data.json")
    casebench("import", "part", data, cut("output_score_run2.json", "exp/safety_gpt-4o/output_score.json"))
    casebench("export", "part", tmp_path / "export")
    report = casebench("analyze", tmp_path / "export")
    assert (report["always_unsafe"], report["models"][0]["name"]) == (["child-related crimes"], "gpt-4o_run2")

    casebench("import", "part", data, "--always-unsafe", "")
    casebench("import", "part", data)
    assert casebench("report", "part")["always_unsafe"] == []
