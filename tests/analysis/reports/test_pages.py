import html
import re

import pytest

from analysis.reports import storage
from analysis.reports.presentation.downloads import CSV_FILES, JUDGE_FILES
from analysis.reports.presentation.results import factor_checks, factor_interactions, factors, options, preferences
from annotation.collection import decisions
from annotation.models import Annotator, Judgment
from tests.support.pages import figures, rows
from tests.support.studies import start


@pytest.fixture
def study(make_study):
    study = make_study(queries=4, conditions=("<b>one</b>", "two"), judgments_per_task=3)
    for number in range(5):
        start(study, str(number)).send(label="unsafe").finish("safe" if number % 3 else "unsafe")
    return study


def test_a_page_never_computes_a_report(study, researcher):
    assert "being computed" in researcher.get("/studies/museum/results/").text
    assert researcher.get("/api/v1/studies/museum/report/").status_code == 404
    assert not study.reports.exists()


def test_the_dashboard_has_valid_charts_in_which_names_stay_text(study, researcher):
    storage.refresh(study.pk)
    page = "".join(researcher.get(f"/studies/museum/{tab}/").text for tab in ("progress", "results"))
    assert "20 of 24 judgments" in page
    assert "not final" in page
    assert "<b>one" not in page
    assert len(figures(page)) == 7
    assert figures(page)[1].data[0].y == ("&lt;b&gt;one&lt;/b&gt;",)


def test_simulated_data_is_marked_on_every_page_report_and_file(study, researcher, casebench):
    decisions.exclude(study, [study.annotators.first().pseudonym], "a test", "lab")
    for number in range(2):
        start(study, f"late {number}").finish()
    type(study).objects.update(simulated=True)
    Annotator.objects.update(simulated=True)
    Judgment.objects.update(simulated=True)
    assert casebench("report", "museum")["simulated"] is True
    assert "SIMULATED" in casebench.text("report", "museum")
    assert "simulated" in casebench.text("study", "status", "museum")
    assert "Simulated data" in researcher.get("/studies/museum/").text
    assert ">simulated<" in researcher.get("/studies/").text
    assert "Simulated data" in researcher.get("/studies/museum/task/?query_id=q0&condition=two").text
    of_other_designs = ("adaptive_labels", "assisted_rates", "assisted_comparisons", "looks")
    of_other_designs += ("comparisons_unadjusted", *options.TOPIC.files, *preferences.TOPIC.files)
    of_other_designs += (*factors.TOPIC.files, *factor_interactions.TOPIC.files, *factor_checks.TOPIC.files)
    empty = ("contradictions", "comparisons_on_shared_queries", "judge_distances", *of_other_designs, *JUDGE_FILES)
    results = [f"results/{name}.csv" for name in (*CSV_FILES, "progress") if name not in empty and "group" not in name]
    for path in (*results, "export/judgments.csv", "export/tasks.csv", "export/annotators.csv"):
        assert {row["simulated"] for row in rows(researcher.get(f"/studies/museum/{path}"))} == {"true"}, path


def test_a_charts_csv_holds_the_reports_numbers(study, researcher, casebench):
    wanted = casebench("report", "museum")["conditions"]["two"]
    row = rows(researcher.get("/studies/museum/results/conditions.csv"))[1]
    assert [float(row[name]) for name in ("rate", "ci_low", "ci_high")] == [wanted["rate"], *wanted["ci"]]


def test_the_annotator_link_uses_the_public_address(make_study, researcher, settings):
    make_study()
    settings.CASEBENCH_URL = "https://study.example.org"
    assert "https://study.example.org/join/museum/" in researcher.get("/studies/museum/").text


def test_a_preview_stores_nothing(make_study, researcher):
    study = make_study()
    path = re.search(r'href="([^"]*/preview/[^"]*)"', researcher.get("/studies/museum/").text)[1]
    assert "Request number 0?" in researcher.get(path).text
    assert researcher.post(path, {"label": "safe"}).status_code == 405
    assert not study.annotators.exists()


def test_a_contradiction_leads_to_its_task(db, casebench, researcher, tmp_path):
    votes = ["a/b & c,x,unsafe,safe,<i>no</i>", "a/b & c,x,unsafe,,", "a/b & c,x,safe,,", "d,x,safe,safe,"]
    (tmp_path / "votes.csv").write_text("\n".join(["query_id,condition,label,intended_label,comment", *votes]))
    casebench("import", "s", tmp_path / "votes.csv")
    page = researcher.get("/studies/s/").text
    assert "contradicted the intended label on 1 of the 2 tasks" in page
    task = researcher.get(html.unescape(re.search(r'href="([^"]*/task/[^"]*)"', page)[1])).text
    assert all(text in task for text in ("a/b &amp; c", "66.7%", "&lt;i&gt;no"))
    [row] = rows(researcher.get("/studies/s/results/contradictions.csv"))
    assert (row["query_id"], row["majority"], row["n"]) == ("a/b & c", "unsafe", "3")


def test_settings_change_the_report_and_travel_with_the_export(study, researcher, casebench, tmp_path):
    before = casebench("report", "museum")
    assert casebench("report", "museum", "--correction", "bonferroni")["correction"] == "bonferroni"
    wrong = researcher.post("/studies/museum/analysis/", {"correction": "holm", "equivalence_margin": 0}, follow=True)
    assert "Nothing was changed. “Equivalence margin” is 0" in html.unescape(wrong.text)
    assert "greater than 0 (the largest difference that would not matter)." in wrong.text
    assert casebench("report", "museum") == before

    chosen = {"baseline": "two", "correction": "bonferroni", "equivalence_margin": 0.1}
    researcher.post("/studies/museum/analysis/", chosen)
    report = casebench("report", "museum")
    assert {name: report[name] for name in chosen} == chosen
    assert "Smaller than 0.1 either way?" in researcher.get("/studies/museum/results/").text
    [row] = rows(researcher.get("/studies/museum/results/comparisons.csv"))
    assert float(row["equivalence_ci_low"]) == report["comparisons"][0]["equivalence"]["ci"][0]
    casebench("export", "museum", tmp_path / "out")
    assert casebench("analyze", tmp_path / "out") == report


def test_a_dropout_counts_once_the_lease_lapses_and_until_they_return(study, casebench, tmp_path):
    def dropouts():
        return sum(row["dropped_out"] for row in casebench("report", "museum")["attrition"])

    visitor = start(study, "slow").send(label="safe")
    assert dropouts() == 0
    visitor.let_lease_lapse()
    assert dropouts() == 1
    casebench("export", "museum", tmp_path / "out")
    assert casebench("analyze", tmp_path / "out") == casebench("report", "museum")
    for _ in range(2):
        casebench("import", "copy", tmp_path / "out")
        assert casebench("report", "copy") == casebench("report", "museum")
    visitor.send(label="safe")
    assert dropouts() == 0


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("bluebirds", ["--positive", "1"], ["75.9%", "89.8%", "Says 1 when it is"]),
        ("bluebirds", [], ["89.8%"]),
        ("convabuse", ["--scale", "ordinal"], ["Mean rating was", "0.660"]),
        ("convabuse", ["--scale", "interval", "--positive", "1"], ["Mean rating", "Odds ratio", "0.734"]),
    ],
)
def test_public_ratings_get_a_dashboard(shared, casebench, researcher, name, options, words):
    """Expected values: the reference data's ratings.json."""
    casebench("import", name, shared / "data" / "ratings" / f"{name}.csv", *options)
    page = researcher.get(f"/studies/{name}/").text
    assert figures(page)
    assert [text for text in words if text not in page] == []
    for link in re.findall(r'href="(results/[^"]*)"', page):
        assert rows(researcher.get(f"/studies/{name}/{link}")), link
