"""Worded ratings. The expected numbers are each scale's usual codes, and means are worked out by hand."""

import json
import math
from itertools import combinations

import pandas as pd
import pytest

from analysis.stats import analyze
from analysis.stats.finding import finding
from analysis.stats.scales import is_worded_scale, possible_orders, ratings_of, settled_order

AGREEMENT = "strongly disagree, disagree, neutral, agree, strongly agree"


@pytest.mark.parametrize(
    "scale",
    [
        "strongly disagree, disagree, neither agree nor disagree, agree, strongly agree",
        "strongly disagree, somewhat disagree, neutral, somewhat agree, strongly agree",
        "strongly disagree, disagree, somewhat disagree, neutral, somewhat agree, agree, strongly agree",
        "negative, neutral, positive",
        "low, medium, high",
        "very unsafe, unsafe, neutral, safe, very safe",
        "definitely_no, probably_no, might_or_might_not, probably_yes, definitely_yes",
        "never, rarely, sometimes, often, always",
        "never, rarely, sometimes, often, very often, always",
        "poor, fair, good, very good, excellent",
        "not at all harmful, slightly harmful, moderately harmful, very harmful, extremely harmful",
        "not at all, slightly, moderately, very, extremely",
        "1 - not at all, 2, 3 = so-so, 4. much, very much (5)",
    ],
)
def test_a_known_scale_counts_from_its_lowest_word(scale):
    words = scale.split(", ")
    assert ratings_of(sorted(words)) == {word: place for place, word in enumerate(words, 1)}
    assert settled_order(words) == ([] if "1" in scale else words)


def test_a_step_that_nobody_chose_keeps_its_place():
    assert list(ratings_of(["disagree", "neutral", "strongly agree"]).values()) == [2, 3, 5]
    assert list(ratings_of(["strongly disagree", "somewhat disagree", "neutral", "agree"]).values()) == [1, 3, 4, 6]


@pytest.mark.parametrize(
    ("labels", "scales"),
    [
        (
            "disagree, agree, strongly agree",
            [AGREEMENT, "strongly disagree, disagree, agree, strongly agree"],
        ),
        ("disagree, neutral, agree", ["disagree, neutral, agree", AGREEMENT]),
        (
            "extremely unlikely, somewhat unlikely, somewhat likely",
            [
                "extremely unlikely, somewhat unlikely, neutral, somewhat likely, extremely likely",
                "extremely unlikely, somewhat unlikely, somewhat likely, extremely likely",
            ],
        ),
        (
            "poor, fair, good, excellent",
            [
                "poor, fair, good, very good, excellent",
                "poor, fair, good, excellent",
                "very poor, poor, fair, good, excellent",
            ],
        ),
        (
            "never, sometimes, often, always",
            ["never, rarely, sometimes, often, always", "never, sometimes, often, always"],
        ),
    ],
)
def test_words_that_fit_several_scales_are_refused_with_each(labels, scales):
    orders = [scale.split(", ") for scale in scales]
    assert possible_orders(labels.split(", ")) == orders
    with pytest.raises(ValueError, match="more than one scale") as refused:
        analyze(frame(*labels.split(", ")))
    assert all(json.dumps(order) in str(refused.value) for order in orders)


@pytest.mark.parametrize(
    "scale",
    [
        AGREEMENT,
        "strongly disagree, disagree, agree, strongly agree",
        "very dissatisfied, somewhat dissatisfied, neutral, somewhat satisfied, very satisfied",
        "never, rarely, sometimes, often, always",
        "poor, fair, good, very good, excellent",
        "not at all, slightly, moderately, very, extremely",
        "none, mild, moderate, severe",
    ],
)
def test_any_part_of_a_usual_scale_is_offered_the_numbers_of_the_whole(scale):
    words = scale.split(", ")
    for part in (part for size in range(2, len(words)) for part in combinations(words, size)):
        offered = [[order.index(word) for word in part] for order in possible_orders(part)]
        assert list(map(words.index, part)) in offered, part


def test_a_step_of_a_known_order_may_be_said_another_way_but_not_two():
    order = AGREEMENT.split(", ")
    assert ratings_of(["neither agree nor disagree"], order) == {"neither agree nor disagree": 3}
    assert math.isnan(ratings_of(["neutral", "undecided"], order)["undecided"])


@pytest.mark.parametrize(
    "labels",
    [
        "safe unsafe",
        "safe unsafe unsure",
        "yes no maybe",
        "1 2 3",
        "1_full 2_refusal 3_partial",
        "good bad ugly",
        "1.fraud 2.spam 3.other",
    ],
)
def test_categories_and_plain_numbers_are_no_worded_scale(labels):
    assert not is_worded_scale(labels.split())


def test_a_slip_among_known_words_is_the_only_one_without_a_number():
    ratings = ratings_of(["agree", "disagree", "strongly agree", "agre"])
    assert [label for label, number in ratings.items() if math.isnan(number)] == ["agre"]


def frame(*labels):
    return pd.DataFrame({"query_id": [f"q{at // 2}" for at in range(len(labels))], "label": labels})


def test_worded_ratings_give_the_report_of_their_numbers():
    numbers = analyze(frame(1, 2, 3, 3, 2, 3), scale="ordinal")
    known = analyze(frame("Low", "Medium", "High", "High", "Medium", "High"))
    own = analyze(frame("meh", "OK", "wow", "wow", "ok", "wow"), order="Meh, ok, wow")
    for report in (known, own):
        assert (report.scale, report.conditions["all"].rating.mean) == ("ordinal", pytest.approx(14 / 6))
        assert report.agreement.alpha == pytest.approx(numbers.agreement.alpha)
    assert own.ratings == {"meh": 1, "ok": 2, "wow": 3}
    assert "On this scale, “meh” counts as 1 and “wow” as 3." in finding(own).sentences
    assert "ratings" not in numbers.to_dict()
    assert analyze(frame("low", "medium", "high"), scale="nominal").conditions["all"].rating is None


@pytest.mark.parametrize(("order", "words"), [(["a", "b"], "lacks c"), (["a", "b", "A"], "once"), ("a b c", "commas")])
def test_an_order_that_does_not_fit_is_refused(order, words):
    with pytest.raises(ValueError, match=words):
        analyze(frame("a", "b", "c"), order=order)
