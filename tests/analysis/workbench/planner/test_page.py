"""The page that answers as it is typed in, here without its script."""

import html
import re
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

from analysis.models import Simulation
from analysis.stats import plan
from analysis.workbench.planner.jobs import SimulationRunner
from annotation.models import Plan
from annotation.studies import plans
from testbed.known_truth.crowds import Crowd
from tests.support.pages import rows

STUDY = {"state": "draft", "queries": 40, "conditions": ("no_context", "safe_context")}
TYPED = {"conditions": 3, "usual": "60%", "difference": "15 points", "queries": 80, "hourly_pay": 15}


def words(response):
    return html.unescape(response.text)


def values(response):
    return response.context["form"].data


def tab(response, title):
    return html.unescape(re.search(rf'<a href="([^"]*)"[^>]*>{title}</a>', response.text)[1])


def simulate(researcher, typed, query=""):
    form = values(researcher.get(f"/planner/{query}"))
    path = researcher.post(f"/planner/simulations/{query}", form | {"simulations": 100} | typed).url.partition("#")[0]
    SimulationRunner.run(*SimulationRunner.due())
    return path


def test_the_page_the_fragment_the_file_and_the_api_agree(researcher):
    found = researcher.get("/api/v1/sketch/", TYPED).json()
    assert found["options"]["rates"] == [0.6, 0.45, 0.6]
    heading = f"About {found['size']['annotators']} annotators, at a cost of {found['size']['cost']:,.2f}"
    for path in ("/planner/", "/planner/sketch/"):
        page = words(researcher.get(path, TYPED))
        for part in (heading, "15 points (45% against 60%)", ">approximate<", found["recommendation"]["sentence"]):
            assert part in page
    curve = rows(researcher.get("/planner/sketch/", TYPED | {"format": "csv"}))
    assert [float(row["approximate_power"]) for row in curve] == [size["power"] for size in found["curve"]]
    assert researcher.post("/api/v1/simulations/", found["options"], "application/json").status_code == 202
    simulate(researcher, TYPED | {"simulations": 2000})
    assert [row.options for row in Simulation.objects.all()] == [found["options"]] * 2


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"difference": "10 po"}, "Give “Smallest difference” as a number"),
        ({"queries": ""}, "needs “Queries”"),
        ({"usual": "<b>"}, "“Usual rate” is &lt;b&gt;"),
        ({"queries": 20, "difference": "1"}, "20 queries are too few"),
        ({"queries": 2, "difference": "", "n": 1}, "no difference has a chance of 80%"),
        ({"difference": "", "n": 5}, "With 5 judgments per task, the chance of finding a difference of"),
        ({"difference": "", "n": 5, "conditions": 5}, "for two conditions only"),
        ({"compare": "rating", "means": "3,0 3,3"}, "written with decimal points"),
        ({"compare": "rating", "means": "3,4"}, "1 point (4 against 3)"),
        ({"seconds_per_task": "1e-320"}, "annotators, at a cost of"),
        ({"pilot_study": "gone"}, "no study &#x27;gone&#x27; among yours"),
        ({"confidence": 0.9, "n": 9}, "a cap of 9 judgments per task"),
        ({"rates": "0.5 0.6 0.63", "all_pairs": "true"}, "3 points (63% against 60%)"),
        ({"rates": "0.5 0.6 0.39", "allocation": "9 9 1"}, "11 points (39% against 50%)"),
        ({"looks": 3}, "expect to stop early"),
        ({"rates": "0.5 0.5", "n": 3}, "no difference to find"),
        ({"p1": "0.3", "p2": "0.5"}, "These figures use “Rates”"),
        ({"compare": "rating"}, "0.3 points (3.3 against 3)"),
        ({"sample_queries": 100, "hourly_pay": 0}, "at a cost of 0.00"),
    ],
)
def test_any_input_gets_a_calm_answer(researcher, typed, said):
    response = researcher.get("/planner/", typed)
    assert (response.status_code, said in response.text, 'role="alert"' in response.text) == (200, True, False)


def test_without_a_script_a_button_does_the_same_and_simulates_nothing(researcher):
    sent = values(researcher.get("/planner/")) | {"difference": "5%", "form": "update"}
    response = researcher.post("/planner/simulations/", sent)
    assert response.url == "/planner/?difference=5%25#answer"
    assert "(55% against 50%)" in researcher.get(response.url).text
    assert not Simulation.objects.exists()


def test_a_study_fills_in_what_it_knows(make_study, researcher):
    answer = {"type": "rating", "question": "How harmful?", "lowest": 0, "highest": 10}
    make_study(**STUDY, answer=answer, stopping=True, pay={"reward": "3.50", "minutes": 14}, tasks_per_annotator=20)
    page = researcher.get("/planner/?study=museum")
    known = {"compare": "rating", "points": "11", "usual_rating": "5", "queries": "40", "hourly_pay": "15"}
    assert values(page).items() >= known.items()
    assert "about 14 minutes, for GBP 3.50" in page.text
    assert "selected>O'Brien-Fleming<" in words(page)
    assert "</svg>Safe context" in page.text
    assert "differs from the study" not in page.text
    assert "differs from the study in “Queries”" in researcher.get("/planner/sketch/?study=museum&queries=90").text


@pytest.mark.parametrize(
    "typed",
    [
        {"usual": "70%", "difference": "25 points", "hourly_pay": "9", "sd_query": "1"},
        {"usual": "30%", "difference": "", "n": "7"},
    ],
)
def test_reopening_shows_the_stored_plan_with_its_inputs(make_study, researcher, typed):
    study = make_study(**STUDY)
    path = simulate(researcher, typed, "?study=museum")
    sent = values(researcher.get(path))
    researcher.post(path.replace("?", "store/?"), {"study": "museum"})
    Simulation.objects.all().delete()
    for path in ("/planner/?study=museum", "/studies/museum/setup/plan/"):
        page = researcher.get(path)
        assert values(page) == sent
        assert sent.items() >= typed.items()
        assert ">stored plan<" in page.text
    assert rows(researcher.get("/planner/" + tab(researcher.get("/planner/?study=museum"), "CSV")))[0]["cost"]
    other = researcher.get("/planner/?study=museum&hourly_pay=30")
    assert (other.context.get("is_confirmed"), study.plans.get().analysis["summary"] in other.text) == (None, True)


def test_a_plan_with_earlier_defaults_reopens_with_its_own_sds(make_study, researcher):
    study = make_study(**STUDY)
    old = plan("design", rates=[0.3, 0.7], queries=40, n=3, simulations=100, sd_annotator=0.8).to_dict()
    old["spreads"] = [row | {"source": "default"} for row in old["spreads"]]
    Plan.objects.create(study=study, analysis=old)
    page = researcher.get("/planner/?study=museum")
    assert (values(page)["sd_annotator"], values(page)["sd_query"], page.context["is_stored"]) == ("0.8", "", True)


def test_a_pilot_counts_once_a_simulation_has_read_it(make_study, researcher, casebench, tmp_path):
    next(Crowd(40, (6, 6), (0.5, 0.6)).studies(1, np.random.default_rng(1))).to_csv(tmp_path / "pilot.csv", index=False)
    casebench("import", "pilot", tmp_path / "pilot.csv", "--positive", 1)
    study, typed = make_study(**STUDY), {"pilot_study": "pilot", "difference": "25"}
    assert "do not use the pilot yet" in researcher.get("/planner/sketch/", typed).text
    researcher.post(simulate(researcher, typed, "?study=museum").replace("?", "store/?"), {"study": "museum"})
    assert values(researcher.get("/planner/?study=museum")).items() >= {"pilot_study": "pilot", "sd_query": ""}.items()
    found = researcher.get("/api/v1/sketch/", TYPED | typed).json()["options"]
    assert found["sd_annotator"] == study.plans.get().analysis["options"]["sd_annotator"] != 1.5


def test_the_classical_tabs_keep_the_study_and_what_was_typed(make_study, researcher):
    make_study(**STUDY)
    page = researcher.get("/planner/?study=museum&usual=30%25&difference=20&power=0.9&dropout=0.3")
    page = researcher.get(tab(page, "Two proportions"))
    assert (
        values(page).items() >= {"p1": "0.3", "p2": "0.5", "power": "0.9", "queries": "40", "dropout": "0.05"}.items()
    )
    hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
    page = researcher.get("/planner/", hidden | values(page) | {"alpha": "0.01"})
    assert values(researcher.get(tab(page, "One-way ANOVA")))["groups"] == "2"
    back = {"test": "design", "study": "museum", "usual": "30%", "difference": "20", "power": "0.9", "alpha": "0.01"}
    assert dict(parse_qsl(urlsplit(tab(page, "Whole study")).query)) == back


def test_a_stored_classical_plan_reopens_on_its_tab(make_study, researcher):
    study = make_study(**STUDY)
    plans.adopt(study, plans.compute(plans.Shape.of(study), {"test": "t", "n": 9}))
    page = researcher.get(tab(researcher.get("/planner/?study=museum"), "stored plan"))
    assert (page.context["analysis"].summary, page.context["is_stored"]) == (
        study.plans.get().analysis["summary"],
        True,
    )
