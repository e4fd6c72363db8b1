"""The plain questions. Expected levels are worked out by hand."""

import pytest

from analysis.common.errors import InputError
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.options import DESIGN
from analysis.workbench.planner.forms import field_names
from analysis.workbench.planner.questions import answers_for, plan_options

ANSWERS = {"compare": "rate", "conditions": "2", "usual": "40%", "difference": "10 points"}
RATING = {"compare": "rating", "usual_rating": "3", "rating_difference": "0.3 points"}


@pytest.mark.parametrize("usual", ["40%", "0.4", " 40 % ", ".4"])
@pytest.mark.parametrize("difference", ["10 points", "10%", "0.1", "10", "10pp", "10 Percentage Points", "+10 pts"])
def test_every_way_of_writing_them_gives_the_same_rates(usual, difference):
    assert plan_options(ANSWERS | {"usual": usual, "difference": difference}) == {"rates": [0.4, 0.5]}


@pytest.mark.parametrize(
    ("typed", "options"),
    [
        ({"usual": "80%"}, {"rates": [0.8, 0.7]}),
        ({"usual": "80%", "difference": "+10%"}, {"rates": [0.8, 0.9]}),
        ({"difference": "0.5 points"}, {"rates": [0.4, 0.405]}),
        ({"conditions": "4"}, {"rates": [0.4, 0.5, 0.4, 0.4]}),
        ({"conditions": "3", "allocation": "1:2:1"}, {"rates": [0.4, 0.4, 0.5], "allocation": "1:2:1"}),
        ({"difference": "", "n": "5"}, {"rates": [0.4], "n": "5"}),
        ({"rates": "0.1, 0.2", "usual": "nonsense"}, {"rates": "0.1, 0.2"}),
        ({"usual": "", "difference": "", "pilot_study": "p"}, {"pilot_study": "p"}),
        (RATING | {"rates": "0.1, 0.2", "points": "7"}, {"means": [3, 3.3], "sd_rating": 1.8}),
        (RATING | {"pilot_study": "p"}, {"means": [3, 3.3], "pilot_study": "p"}),
        ({"means": "3, 4", "sd_rating": "1"}, {"rates": [0.4, 0.5]}),
    ],
)
def test_the_options_that_answers_lead_to(typed, options):
    assert plan_options(ANSWERS | typed) == options


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        *[({"difference": text}, "difference") for text in ("", "10 poi", "0", "0.", "nan", "1e9", "70%", "9" * 500)],
        *[({"usual": text}, "usual") for text in ("", "60", "100%", "inf")],
        *[({"conditions": text}, "conditions") for text in ("", "1", "21")],
        *[(RATING | {"rating_difference": text}, "rating_difference") for text in ("10%", "10 points")],
    ],
)
def test_a_wrong_answer_is_named(typed, field):
    with pytest.raises(InputError) as raised:
        plan_options(ANSWERS | typed)
    assert raised.value.field == field


@pytest.mark.parametrize(
    ("options", "answers"),
    [
        ({"rates": [0.6, 0.5]}, {"usual": "60%", "difference": "10 points", "rates": None}),
        ({"rates": [0.6, 0.67, 0.6]}, {"difference": "+7 points", "conditions": 3, "rates": None}),
        ({"rates": [0.5, 0.7, 0.4]}, {"difference": "10 points", "rates": [0.5, 0.7, 0.4]}),
        ({"rates": [0.5, 0.5], "n": 3}, {"difference": None, "rates": [0.5, 0.5]}),
        ({"rates": [0.3], "n": 3}, {"usual": "30%", "difference": None, "rates": None}),
        ({"means": [3, 2.5], "sd_rating": 1.2}, {"rating_difference": "-0.5 points", "means": None}),
        ({"means": [3, 3.3], "sd_rating": 0.9}, {"compare": "rating", "sd_rating": 0.9}),
    ],
)
def test_a_plans_options_come_back_from_their_answers(options, answers):
    assert answers_for(options).items() >= answers.items()
    assert plan_options(answers_for(options)) == options


def test_the_page_has_a_field_for_every_option():
    assert DesignOptions.model_fields.keys() - set(field_names(DESIGN)) == {"test", "p1", "p2", "baseline"}
