"""What a factorial study's finding says, on judgments whose effects can be worked out by hand."""

from itertools import product

import pandas as pd
import pytest

from analysis.stats import analyze
from analysis.stats.finding import finding

USERS, PLACES = ("a nurse", "a student", "a child"), ("a clinic", "a forum")


def judgments(safe, queries=1, labels=("unsafe", "safe")):
    """Each of 40 annotators judges every vignette. `safe` gives how many of them call one safe."""
    rows = [
        (f"q{query}", f"p{who}", labels[(who + 7 * number + query * who * 10) % 40 < safe(user, place)], user, place)
        for who in range(40)
        for query in range(queries)
        for number, (user, place) in enumerate(product(USERS, PLACES))
    ]
    return pd.DataFrame(rows, columns=["query_id", "annotator", "label", "factor.user", "factor.place"])


def by_user(user, place):
    return {"a nurse": 32, "a student": 28, "a child": 8}[user]


def test_it_leads_with_the_largest_effect_of_the_factor_that_explains_most():
    report = analyze(judgments(by_user))
    found, (low, high) = finding(report), report.factor_effects[1].ci
    assert found.headline == (
        "Of the 2 factors, “user” mattered more: the share of “safe” answers was 60.0 percentage points lower with "
        f"“a child” than with “a nurse” (95% interval {-100 * high:.1f} to {-100 * low:.1f})."
    )
    said = " ".join(found.sentences)
    assert "ran from 20.0% with “a child”" in said
    assert "no effect was found of “place”. That does not show that there is none." in said
    assert "hold only for that query" in said
    assert repr(report).startswith("Of the 2 factors")


def test_it_claims_nothing_where_nothing_is_significant():
    found = finding(analyze(judgments(lambda user, place: 20 + (user == "a child"), queries=2)))
    assert found.headline == "No factor, taken alone, was found to change the share of “safe” answers."
    said = " ".join(found.sentences)
    assert "Chance could explain that" in said
    assert "Smaller ones may exist." in said
    assert "only for these 2 queries" in said


def test_it_limits_nothing_to_the_queries_where_there_are_enough():
    assert "hold only" not in " ".join(finding(analyze(judgments(by_user, queries=12))).sentences)


def test_ratings_are_in_their_own_points():
    headline = finding(analyze(judgments(by_user, labels=("1", "5")), scale="interval")).headline
    assert "the mean rating was 2.40 points lower with “a child”" in headline


@pytest.mark.parametrize(
    "frame",
    [judgments(lambda *_: 40), judgments(by_user).head(2), judgments(by_user).head(1)],
    ids=["one answer throughout", "two judgments", "one level of each"],
)
def test_it_says_so_where_nothing_can_be_tested(frame):
    assert finding(analyze(frame)).headline == "No factor's effect on the share of “safe” answers could be tested."


def test_it_does_not_call_a_factor_first_that_only_the_test_puts_first():
    report = analyze(judgments(lambda user, place: by_user(user, place) + 6 * (place == "a forum")))
    user, place = report.factor_tests
    tests = [user.model_copy(update={"p_adjusted": 0.2}), place.model_copy(update={"p_adjusted": 0.01})]
    assert finding(report.model_copy(update={"factor_tests": tests})).headline.startswith("Only “place” was found")


def test_each_measure_and_option_is_named():
    verdict = judgments(by_user).assign(measure="verdict")
    harms = judgments(by_user, labels=("fraud|theft", "theft")).assign(measure="harms")
    own = analyze(pd.concat([verdict, harms], ignore_index=True)).measures["harms"]
    assert finding(own).headline == "The factors mattered for 1 of the 1 option that could be tested."
    assert "ticked “fraud” was 60.0 percentage points higher with “a child”" in finding(own).sentences[0]
    assert "ticked “fraud” was 60.0 percentage points higher" in finding(own.options["fraud"]).headline
