"""A study takes a plan for its own design, and no other."""

import html
import re
from importlib import import_module

import pytest
from django.apps import apps

from analysis.common.errors import InputError
from analysis.models import Simulation
from analysis.stats import plan
from analysis.workbench.planner.jobs import SimulationRunner
from annotation.studies import plans

STUDY = {"state": "draft", "queries": 20, "conditions": ("a", "b")}
ADAPTIVE = {"adaptive": {"confidence": 0.9}, "judgments_per_task": 3}
SMALL = {"rates": "0.3, 0.7", "queries": 20, "simulations": 100, "n": 5}
DESIGNS = [
    ({"design": "counterbalanced"}, {"design": "counterbalanced"}),
    ({"stopping": {"looks": 4, "spending": "pocock"}}, {"looks": 4, "spending": "pocock", "futility": False}),
    ({"assisted": {"queries": 12}}, {"sample_queries": 12}),
    ({"calibration": 3}, {"calibration_tasks": 3}),
]


def stored_from_the_page(researcher, **values):
    form = researcher.get("/planner/?study=museum").context["form"]
    path = researcher.post("/planner/simulations/", form.data | SMALL | values).url.removesuffix("#answer")
    SimulationRunner.run(*SimulationRunner.due())
    assert "What each design costs" in researcher.get(path).text
    return html.unescape(researcher.post(f"{path}store/", {"study": "museum"}, follow=True).text)


@pytest.mark.parametrize(("settings", "options"), DESIGNS)
def test_the_page_plans_for_the_studys_design(make_study, researcher, settings, options):
    study = make_study(**STUDY, **settings)
    assert "The plan is stored" in stored_from_the_page(researcher)
    assert study.plans.get().analysis["options"].items() >= options.items()
    assert set(study.tallies.values_list("wanted", flat=True)) == {5}


@pytest.mark.parametrize(("settings", "options"), DESIGNS)
def test_a_study_file_plans_for_its_design(make_study, settings, options):
    study = make_study(**STUDY, **settings, judgments_per_task=None, plan={"test": "design", **SMALL})
    assert study.plans.get().analysis == plan("design", **SMALL, **options).to_dict()


@pytest.mark.parametrize("settings", [*(row[0] for row in DESIGNS), ADAPTIVE])
def test_a_fixed_plan_is_refused_by_any_other_design(make_study, settings):
    study, fixed = make_study(**STUDY, **settings), plan("design", **SMALL)
    with pytest.raises(InputError, match="for another design"):
        plans.adopt(study, fixed)
    assert not study.plans.exists()
    assert [notice.code for notice in plans.mismatch(plans.Shape.of(study), fixed.options)] == ["plan_mismatch"]


def test_a_refused_plan_returns_to_a_form_with_the_studys_design(make_study, researcher):
    study = make_study(**STUDY)
    page = stored_from_the_page(researcher, looks=3, at_work=5)
    assert "looks 3 where the study has none" in page
    assert not re.search(r'name="looks" value|name="at_work" value="5"', page)
    assert not study.plans.exists()


def test_an_adaptive_study_takes_the_cap_and_cites_no_power(make_study, researcher):
    study = make_study(**STUDY, **ADAPTIVE)
    assert "The cap is set" in stored_from_the_page(researcher, n=9)
    assert (study.plans.count(), set(study.tallies.values_list("wanted", flat=True))) == (0, {9})


def test_a_classical_plan_says_that_it_ignores_the_design(make_study, researcher):
    make_study(**STUDY, stopping={"looks": 3})
    page = researcher.post("/planner/store/?test=t&effect=0.8", {"study": "museum"}, follow=True).text
    assert "takes no account of this study's design, between+sequential" in html.unescape(page)


def test_the_api_and_the_command_price_alike(researcher, casebench):
    words = "--rates 0.3,0.7 --queries 20 --simulations 100 --n 5 --looks 3 --futility"
    started = researcher.post("/api/v1/simulations/", SMALL | {"looks": 3, "futility": True}, "application/json")
    SimulationRunner.run(started.json()["id"])
    assert researcher.get(started["Location"]).json()["result"] == casebench("power", "design", *words.split())
    refused = researcher.post("/api/v1/simulations/", SMALL | {"looks": 3, "confidence": 0.9}, "application/json")
    assert (refused.status_code, "cannot be combined" in refused.text) == (400, True)


def test_a_refusal_that_was_stored_before_the_upgrade_names_no_option(researcher):
    message = "The label '--none' is not clear. Give --positive, or --n to see other sizes."
    options = {"test": "design", **SMALL, "rates": [0.3, 0.7]}
    stored = Simulation.objects.create(options=options, state="failed", message=message)
    import_module("analysis.migrations.0021_stored_simulations").reword(apps, None)
    page = html.unescape(researcher.get(f"/planner/simulations/{stored.pk}/").text)
    assert "The label '--none' is not clear. Give “Positive label”, or “Fixed n” to see other sizes." in page
