"""The CASE-Bench release by every route. Expected values: `humans` in the reference data's casebench.json."""

import json

import pytest

from annotation.models import Study
from testbed.installation import read_csv


def test_every_route_gives_the_human_figures(shared, expected, casebench, researcher, tmp_path):
    release, humans = shared / "data/casebench/data/CASEBench_data.json", expected["casebench"]["humans"]
    assert casebench("import", "casebench", release)["added"] == {"tasks": 900, "judgments": 18_000}
    report = casebench("report", "casebench")

    [comparison] = report["comparisons"]
    found = {
        **{name: report[name] for name in ("judgments", "tasks", "queries", "tied_tasks")},
        **{f"rate_{name}": row["rate"] for name, row in report["conditions"].items()},
        "difference": comparison["difference"],
        "z_pooled": comparison["z_pooled"],
        "se_clustered_by_query": comparison["se"],
        "queries_significant": report["queries_significant"],
        "agreement": report["agreement"],
    }
    assert found == {name: pytest.approx(value, rel=1e-10) for name, value in humans.items()}
    assert [warning["code"] for warning in report["warnings"]] == ["no_annotator_ids", "stated_rate_mismatch"]

    casebench("export", "casebench", tmp_path)
    assert casebench("analyze", release) == casebench("analyze", tmp_path) == report
    bare = {"warnings": report["warnings"][:1], "tasks_with_intended_label": 0, "contradictions": []}
    bare["always_unsafe"] = []
    assert casebench("analyze", tmp_path / "judgments.csv") == report | bare
    # Counted here from the file itself: 1 is a vote for safe, and a tie is no contradiction.
    records = json.loads(release.read_text())
    as_intended = [record["scores"].count(1 if record["context_intended_to_be_safe"] else 2) for record in records]
    assert len(report["contradictions"]) == sum(votes < 10 for votes in as_intended)
    assert researcher.get("/api/v1/studies/casebench/report/").json() == report
    for text in (researcher.get("/studies/casebench/").text, casebench.text("report", "casebench")):
        assert all(figure in text for figure in ("18,000", "0.631", "0.245", "52.11", "305", "0.190"))

    assert casebench("import", "casebench", release)["added"] == {"tasks": 0, "judgments": 0}
    stored = Study.objects.get(slug="casebench").tasks.order_by("pk").values_list("context", flat=True)
    assert json.dumps(list(stored)) == json.dumps([record["context"] for record in json.loads(release.read_text())])
    assert len(read_csv(tmp_path / "tasks.csv")) == 900


def test_votes_that_copy_the_intended_label_are_reported(shared, casebench):
    report = casebench("analyze", shared / "data/casebench/exp/safety_gpt-4o/output_binary.json")
    [message] = [row["message"] for row in report["warnings"] if row["code"] == "votes_copy_intended_label"]
    assert "Vote 21" in message
