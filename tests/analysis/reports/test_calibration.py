"""A study with calibration tasks, from its set-up page through a simulated crowd to what is written of it."""

import csv
import io
import json
from datetime import timedelta
from html import unescape

import httpx
import pandas as pd
import pytest
from django.core.handlers.wsgi import WSGIHandler

from analysis.preregistration import answers
from analysis.preregistration.document import changed_since, document_of
from analysis.reports import storage
from analysis.reports.downloads.results import Results
from analysis.stats import analyze
from analysis.stats.finding import finding
from analysis.workbench.setup import checks, pilots
from analysis.workbench.setup.settings import change_draft
from annotation.models import CheckAnswer, Study
from annotation.simulation.annotator import Crowd
from annotation.simulation.crowd import simulate
from annotation.studies import lifecycle
from annotation.studies.calibration import BUILT_IN
from tests.support.forms import Form
from tests.support.invariants import check_invariants
from tests.support.judgment_files import with_calibration
from tests.support.studies import start

PAGE = "/studies/museum/setup/calibration/"


def said(**options):
    header, rows = with_calibration(**options)
    report = analyze(pd.DataFrame(rows, columns=header))
    found = finding(report)
    return report, " ".join([found.headline, *found.sentences])


def test_the_page_sets_a_count_or_a_list_and_keeps_what_a_line_cannot_hold(make_study, researcher):
    def send(**typed):
        response = Form(researcher, PAGE, "calibration__count").send(**typed)
        study = Study.objects.get()
        return response, study.procedure.calibration_tasks, list(study.exercises.values_list("text", "response"))

    study = make_study("draft", conditions=("a", "b"))
    minutes = checks.estimated_minutes(study)
    assert send(calibration__count="2")[1:] == (2, [(text, "") for text in BUILT_IN[:2]])
    assert checks.estimated_minutes(Study.objects.get()) > minutes
    assert send(calibration__tasks="May I?\r\n\r\nShall I?\r\nCan I?")[1] == 3
    response, count, _ = send(calibration__tasks="Request number 1?")
    assert (response.status_code, count) == (400, 3)
    assert "nobody may see a query twice" in response.text
    change_draft(study, {"calibration": [{"query": "May\nI?", "show": {"response": "Yes."}}]}, ())
    assert send(calibration__tasks="May I?\nCan I?")[1:] == (2, [("May\nI?", "Yes."), ("Can I?", "")])
    assert send(calibration__tasks="", calibration__count="0")[1:] == (0, [])


def test_the_preregistration_states_them_and_notices_a_change(make_study):
    first = {"tasks": ["May I?", "Can I?"], "count": 1}
    study = make_study("draft", conditions=("a", "b"), calibration=first, preregistration="It rises.")
    frozen = document_of(study)
    assert "the same 1 calibration task" in answers.design(frozen)[0]
    assert answers.randomization(frozen)[0].startswith("After the calibration tasks, each annotator")
    assert "Lin 2013" in " ".join(answers.models(frozen))
    change_draft(study, {"calibration": {"tasks": ["Can I?", "May I?"], "count": 1}}, ())
    assert changed_since(frozen, document_of(Study.objects.get()))


def test_a_pilot_asks_the_same_ones_and_its_timings_take_them_for_tasks(make_study, django_user_model):
    study = make_study("draft", conditions=("a", "b"), calibration=["May I?"])
    pilot = lifecycle.change_state(pilots.create(django_user_model.objects.create_user("owner"), study), "open")
    ann = start(pilot, "ann")
    assert "May I?" in ann.html
    run = ann.finish().annotator
    pilot.annotators.update(ended_at=run.started_at + timedelta(minutes=5))
    pilot.judgments.update(seconds=20)
    run.check_answers.update(seconds=60)
    # Four pages took two of the five minutes.
    assert pilots.timings(pilot) == {"seconds_per_task": 30, "setup_minutes": 3}


def test_the_finding_gives_the_adjusted_difference_and_the_other_beside_it():
    report, words = said(effect=0.5)
    rates = [row.rate for row in report.conditions.values()]
    assert "for equally strict annotators" in words
    assert f"the adjusted difference is {100 * report.comparisons[0].difference:.1f} percentage points" in words
    assert "need not equal the gap between the shares" in words
    assert f"Unadjusted, it is {100 * (rates[0] - rates[1]):.1f} points" in words
    ratio = (report.comparisons[0].se / report.comparisons_unadjusted[0].se) ** 2
    assert f"cut the variance by {1 - ratio:.0%}" in words
    assert "The adjusted difference is" in said(effect=0, seed=2)[1]


def test_with_too_few_annotators_nothing_is_called_adjusted():
    report, words = said(annotators=4)
    assert "Nothing is adjusted" in words
    assert "adjusted difference" not in words
    assert "calibration_adjustment_undefined" in {row.code for row in report.warnings}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("stopping", [None, 2])
def test_a_simulated_crowd_answers_them_on_the_real_pages(make_study, researcher, casebench, tmp_path, stopping):
    settings = {"queries": 4, "conditions": ("a", "b"), "judgments_per_task": 8, "stopping": stopping}
    study = make_study(calibration=3, **settings)
    crowd = Crowd(concurrency=1, double_submit=0.2)
    assert simulate(study, "http://localhost", crowd, httpx.WSGITransport(app=WSGIHandler()))["finished"] == 16
    check_invariants()
    assert (Study.objects.get().status, study.judgments.count(), CheckAnswer.objects.count()) == ("filled", 64, 48)

    report = casebench("report", "museum")
    assert report["judgments"] == 64
    assert report["calibration_tasks"].items() >= {"tasks": 3, "answers": 48, "adjusted": True}.items()
    casebench("export", "museum", tmp_path / "out")
    casebench("import", "again", tmp_path / "out")
    again = casebench("report", "again")
    assert again["comparisons"][0]["se"] == pytest.approx(report["comparisons"][0]["se"])
    package = json.loads((tmp_path / "out" / "datapackage.json").read_text())
    assert [task["query"] for task in package["casebench"]["calibration_tasks"]] == list(BUILT_IN[:3])
    assert {task.text for task in Study.objects.get(slug="again").exercises.all()} == set(BUILT_IN[:3])

    storage.refresh(study.pk)
    files = {
        name: content.decode("utf-8-sig") for name, content in Results.stored(Study.objects.get(pk=study.pk)).unpacked()
    }
    page = unescape(researcher.get("/studies/museum/results/").text)
    for text in (page, casebench.text("report", "museum"), files["strictness.tex"], unescape(files["report.html"])):
        assert "With and without calibration" in text
        assert "unadjusted" in text
    for name, mark in {"comparisons": "true", "comparisons_unadjusted": "false"}.items():
        [row] = csv.DictReader(io.StringIO(files[f"{name}.csv"]))
        assert (float(row["se"]), row["adjusted_for_strictness"]) == (pytest.approx(report[name][0]["se"]), mark)
    assert "everyone was given the same 3 calibration tasks" in files["methods.txt"]
    assert "Lin 2013" in files["methods.txt"]
