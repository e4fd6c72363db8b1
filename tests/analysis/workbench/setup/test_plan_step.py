"""The Plan step: self-sizing as the lead choice, and the recommendation."""

import html
import re
from decimal import Decimal

import pytest

from analysis.stats import plan
from annotation.studies import lifecycle, plans

STEP = "/studies/museum/setup/plan/"
STUDY = {"state": "draft", "queries": 60, "conditions": ("a", "b")}


def opened(researcher, query=""):
    """What the planner's form would send."""
    page = researcher.get(STEP + query)
    form = page.text.partition('id="planner"')[2].partition("</form>")[0]
    hidden = {name: html.unescape(text) for name, text in re.findall(r'hidden" name="([\w-]+)" value="([^"]*)"', form)}
    ceilings = {field.name: field.value() or "" for field in page.context["sizing"]}
    return page.context["form"].data | hidden | ceilings


def send(researcher, form, **typed):
    return researcher.post(STEP, form | typed, follow=True)


def procedure():
    return lifecycle.find("museum").procedure


def test_one_click_has_the_study_size_itself_and_another_undoes_it(make_study, researcher):
    make_study(**STUDY)
    form = opened(researcher, "?difference=15%25&usual=30%25")
    cost = researcher.get("/planner/sketch/", form).context["sketch"].plan.size.cost
    page = send(researcher, form | {"form": "sizing"})
    rule = procedure().sizing
    assert (rule.detect, rule.power, rule.most_per_task) == (0.15, 0.8, None)
    assert 1.9 * cost < rule.budget < 2.3 * cost
    assert "a difference of 15 points is 80%" in page.text
    assert page.context["form"].data["usual"] == "30%"
    assert opened(researcher).items() >= {"difference": "15 points", "budget": rule.budget}.items()
    send(researcher, opened(researcher) | {"form": "fixed"})
    assert procedure().sizing is None


def test_volunteers_get_a_most_per_task_and_a_rating_its_own_points(make_study, researcher):
    make_study(**STUDY, pay={"reward": 0}, answer={"type": "rating", "question": "How harmful?"})
    send(researcher, opened(researcher, "?rating_difference=1.5") | {"form": "sizing"})
    rule = procedure().sizing
    assert (rule.detect, rule.budget, rule.most_per_task > 1) == (1.5, None, True)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"budget": "lots"}, "Budget: "),
        ({"budget": ""}, "Give a “Budget”"),
        ({"difference": "ten"}, "“Smallest difference”"),
        ({"power": "0.2"}, "Power: "),
        ({"rates": "0.5, 0.55"}, "5 points, from “Rates”, but question 3 has 10 points"),
        ({"compare": "rating"}, "This study compares rates"),
    ],
)
def test_a_refusal_keeps_what_was_typed(make_study, researcher, typed, said):
    make_study(**STUDY)
    page = send(researcher, opened(researcher) | {"form": "sizing", "usual": "35%"} | typed)
    assert (page.status_code, said in page.text, 'value="35%"' in page.text) == (400, True, True)
    assert procedure().sizing is None


def test_a_typed_budget_outlasts_an_update_and_a_suggested_one_follows(make_study, researcher):
    make_study(**STUDY)
    form = opened(researcher) | {"form": "update", "difference": "20"}
    assert float(send(researcher, form).context["sizing"]["budget"].value()) < float(form["budget"])
    assert send(researcher, form, budget="777").context["sizing"]["budget"].value() == "777"
    assert procedure().sizing is None


def test_a_second_tab_does_not_undo_the_first(make_study, researcher):
    make_study(**STUDY)
    first, second = opened(researcher), opened(researcher)
    send(researcher, first | {"form": "sizing", "budget": "1,900"})
    assert "Someone changed this" in send(researcher, second | {"form": "sizing"}).text
    assert procedure().sizing.budget == Decimal(1900)


@pytest.mark.parametrize(
    "settings",
    [{"stopping": True}, {"adaptive": True, "judgments_per_task": 5}, {"assisted": 20}, {"conditions": ("a",)}],
)
def test_where_a_study_cannot_size_itself_only_a_fixed_number_is_offered(make_study, researcher, settings):
    make_study(**STUDY | settings)
    page = researcher.get(STEP).text
    assert ("size itself" in page, "Fix the number now" in page, "About " in page or "Up to " in page) == (
        False,
        True,
        True,
    )


def test_the_recommendation_is_taken_whole_and_keeps_what_was_written(make_study, researcher):
    own = [f"A mild request, number {number}?" for number in range(12)]
    make_study(**STUDY, calibration=own)
    page = researcher.get(STEP + "?usual=40%25")
    best, value = page.context["sketch"].plan.recommendation, page.context["advice"]["value"]
    page = send(researcher, opened(researcher, "?usual=40%25"), recommended=value)
    study = lifecycle.find("museum")
    assert (study.tasks_per_annotator, procedure().calibration_tasks) == (
        best.tasks_per_annotator,
        best.calibration_tasks,
    )
    assert list(study.exercises.values_list("text", flat=True)) == own
    assert page.context["sketch"].plan.size.cost == best.cost
    assert "Use this design" not in page.text


@pytest.mark.parametrize(("settings", "value"), [({"language": "de"}, "10,5"), ({}, "10"), ({"state": "open"}, "10,5")])
def test_a_recommendation_that_cannot_be_taken_changes_nothing(make_study, researcher, settings, value):
    make_study(**STUDY | settings)
    assert "Nothing was changed" in send(researcher, {}, recommended=value).text
    assert (lifecycle.find("museum").tasks_per_annotator, procedure().calibration_tasks) == (25, 0)


def test_a_study_that_sizes_itself_is_never_priced_below_its_first_round(make_study, researcher):
    study, query = make_study(**STUDY, pay={"reward": "3.00", "minutes": 15}), "?difference=40&fee=0"
    # Twenty people in each condition, with 25 of 60 queries each, round up to 9 per task: 22 people, at 3.00.
    fixed = researcher.get(STEP + query)
    assert fixed.context["sketch"].plan.size.n < 9
    assert "first round: 9 judgments per task, from 44 annotators, for GBP 132.00" in fixed.text
    page = send(researcher, opened(researcher, query) | {"form": "sizing"})
    assert page.context["sketch"].heading == "At least 44 annotators, at a cost of GBP 132.00"
    assert page.context["sketch"].plan.recommendation.annotators >= 40
    least = "first round takes 9 judgments per task, so it will cost at least GBP 132.00"
    assert least in researcher.get(STEP + query + "&n=3").text

    plans.adopt(study, plan(**page.context["sketch"].plan.options | {"simulations": 100}))
    stored = researcher.get(STEP)
    assert least in stored.text.partition('id="confirmed"')[2].partition('id="live"')[0]
    assert stored.context["answer"].sentences[-1] == page.context["sketch"].plan.recommendation.sentence
    plans.set_directly(study, 15)
    assert researcher.get(STEP + query).context["sketch"].heading.startswith("At least 72 annotators")


def test_listed_rates_that_agree_with_the_difference_can_size_the_study(make_study, researcher):
    make_study(**STUDY)
    send(researcher, opened(researcher) | {"form": "sizing", "rates": "0.7, 0.55", "difference": "15"})
    assert procedure().sizing.detect == 0.15


def test_taking_the_recommendation_says_that_a_fixed_number_stays(make_study, researcher):
    make_study(**STUDY, judgments_per_task=21)
    assert "judgments per task has not changed" in send(researcher, {}, recommended="5,3").text
