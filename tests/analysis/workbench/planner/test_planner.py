import html
import re
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from analysis import stats
from analysis.models import Simulation
from analysis.stats.power.options import TESTS
from analysis.workbench.planner import jobs
from analysis.workbench.planner.jobs import SimulationRunner
from testbed.known_truth.crowds import Crowd
from tests.support.pages import figures, rows

SMALL = {"rates": "0.3, 0.7", "queries": 20, "simulations": 200}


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
    assert "“Effect size” is 0" in html.unescape(response.text)
    assert "zero effect" in researcher.get("/api/v1/power/?test=t&effect=0").json()["detail"]


def test_a_stored_plan_sets_n_until_the_study_opens(make_study, researcher):
    study = make_study(state="draft")
    researcher.post("/planner/store/?test=anova&groups=5&effect=0.4", {"study": "museum"})
    researcher.post("/studies/museum/setup/launch/", {"form": "open"})
    late = researcher.post("/planner/store/?test=t&effect=0.5", {"study": "museum"}, follow=True)
    assert "has opened" in late.text
    assert set(study.tallies.values_list("wanted", flat=True)) == {21}
    assert study.plans.get().analysis["n"] == 16


def test_every_case_from_r_comes_through_the_page_and_the_api(expected, researcher):
    """Expected values: the reference data's power.json."""
    for case in expected["power"]["cases"]:
        test, *words = case["args"].replace("--", "").split()
        values = {"test": test, **dict(zip(words[::2], words[1::2], strict=True))}
        answer = researcher.get("/api/v1/power/", values).json()
        assert (answer["n"], answer["power"]) == (case["n"], pytest.approx(case["power"], abs=2e-6)), case
        n, power = re.search(
            r"n = ([\d,]+) [a-z ]+ gives power ([\d.]+)", researcher.get("/planner/", values).text
        ).groups()
        assert (n, float(power)) == (f"{case['n']:,}", pytest.approx(case["power"], abs=6e-4)), case


def simulated(researcher, **values):
    path = researcher.post("/planner/simulations/", SMALL | values).url.removesuffix("#answer")
    SimulationRunner.run(*SimulationRunner.due())
    return path


def test_the_page_the_api_and_the_command_simulate_alike(researcher, casebench):
    wanted = casebench("power", "design", "--p1", 0.3, "--p2", 0.7, "--queries", 20, "--simulations", 200)
    started = researcher.post("/api/v1/simulations/", SMALL | {"rates": [0.3, 0.7]}, "application/json")
    assert (started.status_code, started.json()["state"]) == (202, "waiting")
    SimulationRunner.run(started.json()["id"])
    assert researcher.get(started["Location"]).json()["result"] == wanted

    path = simulated(researcher)
    page = researcher.get(path).text
    assert wanted["summary"] in page
    assert f"at a cost of {wanted['cost']:,.2f}" in page
    assert [list(row) for row in figures(page)[0].data[0].z] == wanted["heat_map"]["power"]
    cells = rows(researcher.get(f"{path}heat-map.csv"))
    assert [float(cell["cost"]) for cell in cells] == [cost for row in wanted["heat_map"]["cost"] for cost in row]


def test_a_page_never_simulates(researcher):
    assert "Waiting for a worker" in researcher.post("/planner/simulations/", SMALL, follow=True).text
    assert "POST" in researcher.get("/api/v1/power/?test=design").json()["detail"]


def test_a_bad_option_keeps_the_form_and_too_few_queries_are_explained(researcher):
    response = researcher.post("/planner/simulations/", SMALL | {"dropout": "20"})
    assert (response.status_code, 'value="0.3, 0.7"' in response.text) == (400, True)
    assert "“Dropout” is 20" in html.unescape(response.text)
    for body in ([1], {}):
        assert researcher.post("/api/v1/simulations/", body, "application/json").status_code == 400
    assert "20 queries are too few" in researcher.get(simulated(researcher, rates="0.5 0.51")).text


def test_a_plan_names_its_studys_conditions_and_gives_money_two_decimals(make_study, researcher):
    make_study(state="draft", queries=20, conditions=("safe_context", "no_context", "c"), baseline="no_context")
    started = researcher.post("/planner/simulations/?study=museum", SMALL | {"rates": "0.5, 0.8, 0.2", "n": 4})
    SimulationRunner.run(*SimulationRunner.due())
    page = researcher.get(started.url.partition("?")[0]).text
    assert '</svg>No context (baseline)</td><td class="number">0.5<' in page
    assert "Safe context minus No context" in page
    cost = re.search(r"at a cost of ([\d,]+\.\d\d)<", page)[1]
    assert f'with the fee</td><td class="number">{cost}<' in page


def test_one_click_makes_unequal_n_the_quota_with_the_baseline_first(make_study, researcher):
    study = make_study(state="draft", queries=20, conditions=("a", "base", "c"), baseline="base")
    path = simulated(researcher, rates="0.5, 0.8, 0.2", allocation="2:1:1", n=4)
    assert "8 under Base" in researcher.post(f"{path}store/", {"study": "museum"}, follow=True).text
    assert set(study.tallies.values_list("condition__name", "wanted")) == {("a", 4), ("base", 8), ("c", 4)}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"queries": 30}, "queries 30 where the study has 20"),
        ({"design": "counterbalanced"}, "design counterbalanced where the study has between"),
        ({"rates": "0.5, 0.8, 0.2", "allocation": "2, 1, 1"}, "Give a rate for each of: a, b"),
    ],
)
def test_a_plan_for_another_study_is_not_stored(make_study, researcher, values, words):
    study = make_study(state="draft", queries=20, conditions=("a", "b"))
    page = researcher.post(f"{simulated(researcher, n=4, **values)}store/", {"study": "museum"}, follow=True).text
    assert words in page
    assert 'name="queries" value="20"' in page
    assert (study.plans.count(), set(study.tallies.values_list("wanted", flat=True))) == (0, {1})


def test_a_pilot_gives_one_plan_as_a_file_as_a_study_and_in_a_study_file(make_study, casebench, researcher, tmp_path):
    next(Crowd(40, (6, 6), (0.5, 0.6)).studies(1, np.random.default_rng(1))).to_csv(tmp_path / "pilot.csv", index=False)
    casebench("import", "pilot", tmp_path / "pilot.csv", "--positive", 1)
    options = ["design", "--rates", "0.3,0.7", "--queries", 20, "--simulations", 200, "--positive", 1]
    wanted = casebench("power", *options, "--pilot", tmp_path / "pilot.csv")
    assert [spread["source"] for spread in wanted["spreads"]] == ["pilot", "pilot", "pilot", "default"]
    assert casebench("power", *options[:-2], "--pilot-study", "pilot") == wanted
    simulated(researcher, pilot_study="pilot")
    assert Simulation.objects.get().result == wanted

    plan = {"test": "design", "rates": [0.3, 0.7], "simulations": 200, "positive": 1, "pilot": "pilot.csv"}
    study = make_study(queries=20, conditions=("a", "b"), judgments_per_task=None, plan=plan)
    assert study.plans.get().analysis == wanted
    assert set(study.tallies.values_list("wanted", flat=True)) == {wanted["n"]}


def test_a_study_file_plans_ratings_with_percentages(make_study):
    plan = {"test": "design", "means": [3, 4], "sd_rating": 1.2, "power": "90%", "simulations": 200}
    study = make_study(queries=20, conditions=("a", "b", "c"), judgments_per_task=None, plan=plan)
    stored = study.plans.get().analysis
    assert (stored["outcome"], stored["options"]["power"]) == ("rating", 0.9)
    assert "The plan is for 2 conditions" in stored["warnings"][0]["message"]


def test_an_adaptive_study_is_refused_as_a_pilot_by_every_route(make_study, casebench, tmp_path):
    frame = next(Crowd(40, (6, 6), (0.5, 0.6)).studies(1, np.random.default_rng(1))).assign(design="between+adaptive")
    frame.to_csv(tmp_path / "pilot.csv", index=False)
    casebench("import", "pilot", tmp_path / "pilot.csv", "--positive", 1)
    reason, options = "stopped on their own answers", ["design", "--n", 5, "--simulations", 200, "--positive", 1]
    assert reason in casebench.refused("power", *options, "--pilot", tmp_path / "pilot.csv")
    assert reason in casebench.refused("power", *options, "--pilot-study", "pilot")
    simulation = jobs.request({**SMALL, "pilot_study": "pilot"})
    SimulationRunner.run(simulation.pk)
    simulation.refresh_from_db()
    assert simulation.result is None
    assert reason in simulation.message
    with pytest.raises(ValueError, match=reason):
        stats.plan("design", pilot=frame, positive="1", n=5)
    plan = {"test": "design", "rates": [0.3, 0.7], "simulations": 200, "positive": 1, "pilot": "pilot.csv"}
    with pytest.raises(ValueError, match=reason):
        make_study(queries=20, conditions=("a", "b"), judgments_per_task=None, plan=plan)


def test_simulations_run_one_at_a_time_and_a_dead_workers_is_taken_over(db):
    first, second = jobs.request(SMALL), jobs.request(SMALL)
    SimulationRunner.claim(first.pk)
    for simulation in (first, second):
        SimulationRunner.run(simulation.pk)
    assert list(Simulation.objects.order_by("pk").values_list("state", flat=True)) == ["running", "waiting"]
    Simulation.objects.filter(pk=first.pk).update(heard_at=timezone.now() - timedelta(minutes=2))
    for simulation in (first, second):
        SimulationRunner.run(simulation.pk)
    assert list(Simulation.objects.order_by("pk").values_list("state", "attempts")) == [("done", 2), ("done", 1)]


def test_a_simulation_that_keeps_killing_its_worker_is_given_up(db):
    simulation = jobs.request(SMALL)
    for _ in range(3):
        assert SimulationRunner.claim(simulation.pk)
        Simulation.objects.update(heard_at=timezone.now() - timedelta(minutes=2))
    SimulationRunner.run(simulation.pk)
    assert "stopped 3 times" in Simulation.objects.get(state="failed").message


def test_cancelling_stops_a_running_simulation(researcher, monkeypatch):
    simulation, real, finished = jobs.request(SMALL), jobs.simulate, []

    def cancelled_midway(*arguments):
        researcher.post(f"/planner/simulations/{simulation.pk}/cancel/")
        finished.append(real(*arguments))

    monkeypatch.setattr(jobs, "simulate", cancelled_midway)
    SimulationRunner.run(simulation.pk)
    assert finished == []
    assert "Cancelled" in researcher.get(f"/planner/simulations/{simulation.pk}/").text


def test_the_study_being_planned_for_is_the_one_offered(make_study, researcher):
    for slug in ("first", "second"):
        make_study(state="draft", slug=slug, queries=20, conditions=("a", "b"))
    action = re.search(r'action="(/planner/simulations/[^"]*)"', researcher.get("/planner/?study=first").text)[1]
    path = researcher.post(action, SMALL).url.partition("#")[0]
    SimulationRunner.run(*SimulationRunner.due())
    assert re.findall(r'value="(first|second)" selected', researcher.get(path).text) == ["first"]
    assert '<option value="">Choose a study' in researcher.get(path.partition("?")[0]).text


def test_a_pilots_conditions_get_their_n_by_name_and_replaced_options_are_named(make_study, tmp_path):
    next(Crowd(40, (4, 4, 4), (0.5, 0.7, 0.3)).studies(1, np.random.default_rng(1))).to_csv(tmp_path / "pilot.csv")
    plan = {"test": "design", "pilot": "pilot.csv", "positive": 1, "allocation": [2, 1, 3], "n": 5, "queries": 99}
    study = make_study(queries=20, conditions="210", baseline="0", judgments_per_task=None, plan=plan)
    assert dict(study.conditions.values_list("name", "judgments_per_task")) == {"0": 10, "1": 5, "2": 15}
    assert "own queries, 20, and not 99" in study.plans.get().analysis["warnings"][0]["message"]
