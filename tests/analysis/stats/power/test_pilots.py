"""What the planner takes from a pilot. The truth is that of the simulated crowd which made it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special

from analysis.stats import plan
from analysis.stats.power.design.approximation import approximate_power
from analysis.stats.power.design.crowd import NODES, WEIGHTS
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.solver import first_design
from testbed.known_truth import plans
from testbed.known_truth.crowds import Crowd

WORDS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def pilot_of(crowd):
    return next(crowd.studies(1, np.random.default_rng(1)))


def read(pilot, **options):
    return first_design(DesignOptions(**({"queries": 100, "n": 12} | options)), pilot)[0]


@pytest.mark.parametrize(("shape", "skewness"), [("normal", 0), ("two camps", 2 / 3**0.5)])
def test_people_keep_their_shape_and_their_noise_is_not_counted_twice(shape, skewness):
    """With five answers each, people's means vary nearly twice as much as the people do."""
    crowd = Crowd(800, (10, 10), (0.4, 0.5), shape=shape, sd_annotator=1.2, batch=5)
    population = read(pilot_of(crowd), positive="1").population
    assert population.sd_annotator == pytest.approx(1.2, abs=0.12)
    assert population.strictness(NODES) ** 3 @ WEIGHTS == pytest.approx(skewness, abs=0.4)


def test_a_small_pilots_doubts_cost_power_unless_its_sds_are_given():
    pilot, options = pilot_of(Crowd(40, (5, 5), (0.5, 0.6))), {"rates": (0.5, 0.65), "positive": "1"}
    design = read(pilot, **options)
    sds = {name: getattr(design.population, name) for name in ("sd_annotator", "sd_interaction")}
    sure = read(pilot, **options, **sds)
    assert (len(design.population.worlds) > 1, len(sure.population.worlds)) == (True, 1)
    assert approximate_power(read(pilot, **options, sd_interaction=sds["sd_interaction"])) < approximate_power(sure)


@pytest.mark.system
def test_plans_from_small_pilots_reach_their_power_on_average():
    source, random = plans.Source.simulated(Crowd(100, (1, 1), (0.5, 0.6), shape="skewed")), np.random.default_rng(0)
    assert 0.75 < np.mean([plans.plan_from_small_pilot(source, random)[1] for _ in range(50)]) < 0.87


def test_queries_that_differ_past_the_limit_do_not_hide_the_annotators(shared):
    """ConvAbuse's eight annotators have a variance of 0.0037 in a least-squares fit of annotator and query effects."""
    frame = pd.read_csv(shared / "data" / "ratings" / "convabuse.csv").rename(columns={"item": "query_id"})
    pilot = frame[["query_id", "annotator"]].assign(label=(frame.label < 0).astype(int))
    assert read(pilot, positive="1").population.moments.same_annotator[0, 0] == pytest.approx(0.0037, rel=0.15)


def test_a_counterbalanced_pilot_shows_the_reaction():
    pilot = pilot_of(Crowd(600, (12, 12), (0.5, 0.6), layout="counterbalanced", sd_reaction=0.6))
    population = read(pilot, positive="1").population
    assert (population.sd_annotator, population.sd_reaction) == pytest.approx((1, 0.6), abs=0.1)


@pytest.mark.parametrize("reaction", [0, 1])
def test_calibration_rows_show_the_reaction_and_count_in_nothing_else(reaction):
    random, frame = np.random.default_rng(0), Crowd(1000, (10, 10), (0.5, 0.5)).assignments(np.random.default_rng(0))
    people = frame.annotator.max() + 1
    common = pd.MultiIndex.from_product([range(1000, 1020), range(people)], names=["query_id", "annotator"])
    frame = pd.concat([frame.assign(calibration=False), common.to_frame().assign(calibration=True)], ignore_index=True)
    strictness = random.normal(0, (1.5**2 - reaction**2) ** 0.5, (people, 1)) + random.normal(0, reaction, (people, 2))
    logits = strictness[frame.annotator, frame.calibration.astype(int)] + random.normal(0, 0.5, 1020)[frame.query_id]
    frame["label"] = (random.random(len(frame)) < special.expit(logits)).astype(int)
    design, without = (read(own, positive="1") for own in (frame, frame[~frame.calibration]))
    assert design.population.sd_reaction == pytest.approx(reaction, abs=0.15 if reaction else 0.35)
    same = ("rates", "sd_annotator", "sd_query")
    assert [getattr(design.population, name) for name in same] == [getattr(without.population, name) for name in same]


def test_a_pilot_of_ratings_plans_their_means_in_numbers_or_in_words(casebench, tmp_path):
    crowd = Crowd(60, (7, 7), (2.0, 2.5), cuts=(-2, -0.5, 0.5, 2))
    pilot = pilot_of(replace(crowd, queries=1_000))
    answer = plan("design", pilot=pilot, means=(2, 2.5), queries=60, n=7)
    assert answer.power == pytest.approx(plans.reached_power(crowd, [0], range(30)), abs=0.06)
    assert answer.options["sd_rating"] == pytest.approx(pilot.groupby("condition").label.std().mean(), rel=0.01)

    pilot.assign(label=np.array(WORDS)[pilot.label]).to_csv(tmp_path / "pilot.csv", index=False)
    flags = ["power", "design", "--pilot", tmp_path / "pilot.csv", "--queries", 60, "--simulations", 50]
    means = pilot.groupby("condition").label.mean().to_numpy()
    for order, wanted in (((), 1 + means), (("--order", ",".join(WORDS[::-1])), 5 - means)):
        assert [row["mean"] for row in casebench(*flags, *order)["conditions"]] == pytest.approx(wanted)
    assert casebench(*flags, "--positive", "Strongly agree", "--n", 5)["outcome"] == "rate"


def test_a_files_calibration_rows_reach_the_plan(casebench, tmp_path):
    frame = pilot_of(Crowd(40, (5, 5), (0.5, 0.6))).assign(calibration="")
    common = frame.groupby("annotator").head(3).assign(condition="", calibration="true")
    common["query_id"] = 100 + common.groupby("annotator").cumcount()
    pd.concat([frame, common]).to_csv(tmp_path / "pilot.csv", index=False)
    answer = casebench(
        "power", "design", "--pilot", tmp_path / "pilot.csv", "--positive", 1, "--n", 5, "--simulations", 50
    )
    assert (answer["options"]["queries"], len(answer["conditions"])) == (40, 2)
    assert {spread["source"] for spread in answer["spreads"]} == {"pilot"}
