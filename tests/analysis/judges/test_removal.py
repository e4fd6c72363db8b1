"""Removing a judge by command, page and API. Who may do so is in tests/casebench_site/routes.py."""

import html

import pytest

from analysis.judges import removal
from analysis.models import Judge, Prediction, Run, Sample
from analysis.preregistration.deviations import deviations
from tests.support.studies import start


@pytest.fixture
def imported(study, casebench, tmp_path):
    """Judges `kept` and `trial`, the second by two methods and with an ablation."""
    start(study, "p").finish("safe")
    rows = [f"q{query},kept,binary,,safe" for query in range(6)]
    rows += ["q0,trial,binary,,safe", "q0,trial,binary,sender,safe", "q0,trial,score,,9"]
    (path := tmp_path / "predictions.csv").write_text("\n".join(["query_id,model,method,removed,value", *rows]))
    casebench("import", "museum", path)
    return removal.by_name(study, "trial", "binary")


def test_the_methods_text_and_the_browser_leave_incomplete_judges_out(study, imported, casebench, researcher):
    casebench("report", "museum")
    methods = researcher.get("/studies/museum/downloads/methods.txt").getvalue().decode()
    assert "those of 1 judge under" in methods
    assert "2 other judges answered too few" in methods
    assert "trial" not in methods + researcher.get("/studies/museum/models/disagreements/").text


def titles(study):
    return [judge.title for judge in removal.stored_judges(study)]


def test_the_command_asks_first_then_removes_one_judge_with_its_ablation_and_logs_it(study, imported, casebench):
    command = ("judge", "museum", "--remove", "trial")
    assert "Add --method" in casebench.refused(*command, "--yes")
    assert "kept (binary)" in casebench.refused("judge", "museum", "--remove", "trail", "--yes")
    assert "2 predictions under 2 subsets" in casebench.refused(*command, "--method", "binary")
    assert Prediction.objects.count() == 9
    assert casebench(*command, "--method", "binary", "--yes")["removed_judge"]["predictions"] == 2
    report = casebench("report", "museum")
    assert [(row["name"], row["method"]) for row in report["models"]] == [("kept", "binary"), ("trial", "score")]
    assert (report["ablations"], report["judgments"]) == ([], 6)
    assert study.events.get(action="removed a judge").detail.startswith("trial (binary), with 2 predictions")


def test_a_judge_that_was_run_here_goes_with_its_paid_replies_and_frees_its_name(study, server, judge, casebench):
    judge("--input-price", 2000, "--output-price", 10_000)
    refusal = casebench.refused("judge", "museum", "--remove", "m")
    assert "6 predictions and 6 stored replies" in refusal
    assert "cost 1.8" in refusal
    casebench("judge", "museum", "--remove", "m", "--yes")
    assert [model.objects.count() for model in (Judge, Prediction, Run, Sample)] == [0] * 4
    assert "600 tokens in and 60 out" in study.events.get(action="removed a judge").detail
    assert judge("--max-tokens", 77)["state"] == "done"


def test_a_judge_stays_until_its_run_has_ended(study, judge, casebench):
    run = judge("--background")
    assert "Cancel it" in casebench.refused("judge", "museum", "--remove", "m", "--yes")
    casebench("judge", "museum", "--cancel", run["id"])
    casebench("judge", "museum", "--remove", "m", "--yes")
    assert titles(study) == []


def test_the_page_removes_only_what_it_showed_and_a_second_click_does_no_harm(study, imported, researcher):
    path = f"/studies/museum/models/judges/{imported.id}/remove/"
    assert path in researcher.get("/studies/museum/models/judges/").text
    assert "cannot be undone" in researcher.get(path).text
    Prediction.objects.create(judge_id=imported.id, task=study.tasks.get(query__key="q1"), value="safe")
    stale = researcher.post(path, {"confirmed": imported.contents})
    assert (stale.status_code, len(titles(study))) == (409, 3)
    confirmed = {"confirmed": stale.context["judge"].contents}
    assert "trial (binary) is removed" in html.unescape(researcher.post(path, confirmed, follow=True).text)
    assert "removed already" in researcher.post(path, confirmed, follow=True).text
    assert titles(study) == ["kept (binary)", "trial (score)"]


def test_the_api_needs_confirmation(study, imported, researcher):
    listed = researcher.get("/api/v1/studies/museum/judges/").json()["results"]
    assert [(row["name"], row["predictions"]) for row in listed] == [("kept", 6), ("trial", 2), ("trial", 1)]
    path = f"/api/v1/studies/museum/judges/{listed[0]['id']}/"
    assert "6 predictions" in researcher.delete(path).json()["detail"]
    assert [researcher.delete(path + "?confirm=true").status_code for _ in range(2)] == [204, 404]
    assert titles(study) == ["trial (binary)", "trial (score)"]


def test_removing_the_judge_of_a_model_assisted_study_is_told_beforehand_and_is_a_deviation(
    make_study, server, judge, casebench
):
    study = make_study(queries=12, assisted={"queries": 10, "judge": "m"})
    judge()
    judge("--name", "other")
    casebench("judge", "museum", "--remove", "other", "--yes")
    assert deviations(study) == []
    assert "model-assisted estimates" in casebench.refused("judge", "museum", "--remove", "m")
    casebench("judge", "museum", "--remove", "m", "--yes")
    assert [row.code for row in deviations(study)] == ["judge_removed"]


@pytest.mark.parametrize(("named", "trial"), [({}, "trial"), ({"judge": "m"}, "m")])
def test_removing_a_trial_that_assists_no_estimate_is_no_deviation(make_study, casebench, tmp_path, named, trial):
    """docs/researcher/designs/assisted.md: a judge that is incomplete beside another gives no estimate."""
    study = make_study(queries=12, assisted={"queries": 10} | named)
    rows = [*(f"q{query},m,binary,safe" for query in range(12)), f"q0,{trial},score,9"]
    (path := tmp_path / "predictions.csv").write_text("\n".join(["query_id,model,method,value", *rows]))
    casebench("import", "museum", path)
    command = ("judge", "museum", "--remove", trial, "--method", "score")
    assert "model-assisted" not in casebench.refused(*command)
    casebench(*command, "--yes")
    assert deviations(study) == []
    casebench("judge", "museum", "--remove", "m", "--yes")
    assert [row.code for row in deviations(study)] == ["judge_removed"]


def test_the_methods_text_claims_no_comparison_with_judges_that_were_not_scored(transactional_db, casebench, tmp_path):
    """With labels yes and no, nothing says which one a judge's "safe" stands for."""
    (judgments := tmp_path / "judgments.csv").write_text("query_id,annotator,label\nq0,a,yes\nq1,a,no")
    (predictions := tmp_path / "predictions.csv").write_text("query_id,model,method,value\nq0,m,binary,safe")
    for path in (judgments, predictions):
        casebench("import", "votes", path)
    for options, claimed in (((), False), (("--safe-label", "yes"), True)):
        casebench("report", "votes", "--paper", folder := tmp_path / str(claimed), *options)
        assert ("compared with those of 1 judge" in (folder / "methods.txt").read_text()) == claimed
