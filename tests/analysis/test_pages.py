import csv
import html
import io
import json
import re

import plotly.graph_objects as go
import pytest

from analysis import reports
from analysis.presentation.downloads import RESULT_COLUMNS
from analysis.stats.power.options import TESTS
from annotation.models import Annotator, Judgment
from tests.support.studies import start


def figures(page):
    """Plotly's own validator refuses any attribute that its script would ignore."""
    return [go.Figure(json.loads(text)) for text in re.findall(r'application/json">(.*?)</script>', page)]


def rows(response):
    return list(csv.DictReader(io.StringIO(b"".join(response.streaming_content).decode("utf-8-sig"))))


@pytest.fixture
def study(make_study):
    study = make_study(queries=4, conditions=("<b>one</b>", "two"), judgments_per_task=3)
    for number in range(5):
        start(study, str(number)).send(label="unsafe").finish("safe" if number % 3 else "unsafe")
    return study


def test_a_page_never_computes_a_report(study, researcher):
    assert "being computed" in researcher.get("/studies/museum/").text
    assert researcher.get("/api/v1/studies/museum/report/").status_code == 404
    assert not study.reports.exists()


def test_the_dashboard_has_valid_charts_in_which_names_stay_text(study, researcher):
    reports.refresh(study.pk)
    page = researcher.get("/studies/museum/").text
    assert "20 of 24 judgments" in page
    assert "not final" in page
    assert "<b>one" not in page
    assert len(figures(page)) == 5
    assert figures(page)[1].data[0].y == ("&lt;b&gt;one&lt;/b&gt;",)


def test_simulated_data_is_marked_on_every_page_report_and_file(study, researcher, casebench):
    type(study).objects.update(simulated=True)
    Annotator.objects.update(simulated=True)
    Judgment.objects.update(simulated=True)
    assert casebench("report", "museum")["simulated"] is True
    assert "SIMULATED" in casebench.text("report", "museum")
    assert "simulated" in casebench.text("study", "status", "museum")
    assert "Simulated data" in researcher.get("/studies/museum/").text
    assert ">simulated<" in researcher.get("/studies/").text
    results = [f"results/{name}.csv" for name in (*RESULT_COLUMNS, "progress")]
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


@pytest.mark.parametrize("test", TESTS)
def test_the_planner_opens_on_a_worked_example_of_each_test(researcher, test):
    page = researcher.get("/planner/", {"test": test}).text
    assert all(f'name="{option}"' in page for option in TESTS[test].options)
    assert len(figures(page)[0].data[0].x) > 10


def test_the_planner_and_the_api_agree_with_the_command(researcher, casebench):
    wanted = casebench("power", "t", "--effect", "0.5")
    assert researcher.get("/api/v1/power/?test=t&effect=0.5").json() == wanted
    curve = rows(researcher.get("/planner/?test=t&effect=0.5&format=csv"))
    assert [float(row["power"]) for row in curve] == [point["power"] for point in wanted["curve"]]


def test_the_planner_explains_an_impossible_design(researcher):
    response = researcher.get("/planner/?test=t&effect=0")
    assert response.status_code == 400
    assert '"Effect size" is 0' in html.unescape(response.text)
    assert "zero effect" in researcher.get("/api/v1/power/?test=t&effect=0").json()["detail"]


def test_a_stored_plan_sets_n_until_the_study_opens(make_study, researcher):
    study = make_study(state="draft")
    researcher.post("/planner/store/?test=anova&groups=5&effect=0.4", {"study": "museum"})
    researcher.post("/studies/museum/state/", {"action": "open"})
    late = researcher.post("/planner/store/?test=t&effect=0.5", {"study": "museum"}, follow=True)
    assert "has opened" in late.text
    assert set(study.tallies.values_list("wanted", flat=True)) == {21}
    assert study.plans.get().analysis["n"] == 16
