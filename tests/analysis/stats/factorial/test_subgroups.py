"""A factor's results by category and by group of annotators, against statsmodels and plain counting."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from analysis.stats import analyze
from tests.analysis.stats.factorial.frames import codes, crossed, plain


def shown(report, question):
    rows = (row for row in report.factor_subgroups if row.question == question)
    return {row.factor: sorted({mean.group for mean in row.means}) for row in rows}


def test_groups_have_the_split_plot_test():
    frame = crossed(20)
    frame["question.side"] = np.where(frame.index < 180, "left", "right")
    row = next(row for row in analyze(frame).factor_subgroups if row.factor == "who")
    means = plain(frame).assign(side=frame["question.side"]).groupby(["person", "side", "who"]).y.mean().reset_index()
    is_left = means.side == "left"
    means = means.assign(first=is_left & (means.who == "NA"), second=is_left & (means.who == "none"))
    null, full = (ols(f"y ~ C(person) + who{more}", means).fit() for more in ("", " + first + second"))
    assert row.f == pytest.approx(anova_lm(null, full).F[1])
    assert {(own.group, own.level): own.mean for own in row.means} == pytest.approx(
        means.groupby(["side", "who"]).y.mean().to_dict()
    )


def test_a_factor_that_matters_in_one_category_alone_is_found():
    frame = crossed(40, queries=20)
    frame["category"] = np.where(frame.query_id.str.len() == 2, "health", "law")
    frame.loc[(frame.category == "law") & (frame["factor.who"] == "NA"), "label"] = "unsafe"
    assert [(row.question, row.factor) for row in analyze(frame).factor_subgroups if row.p < 0.001] == [(None, "who")]


def between(people):
    """`people` has each annotator's level of being asked, and their replies."""
    frame = crossed(len(people))
    person = plain(frame).person
    for place, name in enumerate(["held", "question.a", "question.b"][: len(people[0])]):
        frame[name] = person.map(lambda number, place=place: people[number][place])
    return frame[frame["factor.asked"] == frame.held].drop(columns="held")


def test_a_group_with_four_annotators_at_one_level_is_hidden_with_the_group_that_would_give_it_away():
    people = [("no", "x")] * 8 + [("yes", "x")] * 4
    people += [
        (level, group) for level in ("no", "yes") for group, size in (("w", 7), ("y", 5), ("z", 6)) for _ in range(size)
    ]
    report = analyze(between(people))
    assert shown(report, "a") == {"who": list("wxyz"), "cost": list("wxyz"), "asked": ["w", "z"]}
    assert "factor_groups_undefined" in codes(report)


def test_two_questions_that_differ_by_one_annotator_at_a_level_are_not_both_shown():
    people = [("no", "x", "x")] * 6 + [("no", "y", "y")] * 6 + [("no", "x", "y")]
    people += [("yes", a, b) for a in "xy" for b in "xy"] * 5
    report = analyze(between(people))
    assert "asked" in shown(report, "a")
    assert list(shown(report, "b")) == ["who", "cost"]


def test_a_run_that_ended_early_is_a_dropout_though_it_met_the_only_query():
    assert [row.dropped_out for row in analyze(crossed()[:-3]).attrition] == [1]


def test_losses_at_one_level_of_a_factor_between_annotators_are_warned_of():
    frame = between([("no",), ("yes",)] * 15)
    assert "losses_differ_by_level" not in codes(analyze(frame))
    leaves = (frame["factor.asked"] == "yes") & (plain(frame).person < 20) & (frame.position > 8)
    [notice] = [own for own in analyze(frame[~leaves]).warnings if own.code == "losses_differ_by_level"]
    assert "0 of 15 at no, 10 of 15 at yes" in notice.message


def test_a_group_that_is_one_annotator_more_than_a_level_is_hidden():
    # By counting: the total of x less the marginal mean of "no" is one person's answers.
    report = analyze(between([("no", "x")] * 10 + [("yes", "x")] + [("yes", "y")] * 10))
    assert not report.group_rates


def test_a_cell_that_is_one_annotator_more_than_a_group_of_another_question_is_hidden():
    # By counting: the cell of a = x at "no" is the group b = u, and one person more.
    people = [(level, a, "v") for level, a in (("no", "y"), ("yes", "x"), ("yes", "y"))] * 6
    report = analyze(between([*people, *[("no", "x", "u")] * 6, ("no", "x", "v")]))
    assert {(row.question, row.group) for row in report.group_rates} >= {("b", "u")}
    assert "asked" not in shown(report, "a")


def test_a_follow_up_hides_what_its_measure_hides_at_a_level():
    # By counting: none of x's 3 people at "yes" was asked why, so the follow-up's table would show what they said.
    frame = between([("no", "x")] * 8 + [("yes", "x")] * 3 + [("no", "y"), ("yes", "y")] * 8)
    frame.loc[(frame["question.a"] == "x") & (frame["factor.asked"] == "yes"), "label"] = "safe"
    why = frame[frame.label == "unsafe"].assign(measure="why", label=lambda own: own.position % 5 + 1)
    report = analyze(pd.concat([frame.assign(measure="safety"), why]))
    for own in report.measures.values():
        assert sorted(shown(own, "a")) == ["cost", "who"]


def test_a_group_that_is_one_annotator_more_than_a_cell_of_two_factors_is_hidden():
    # By counting: the total of x less the interaction's cell of "no" at "home" is one person's answers.
    places = [("no", "home", "x")] * 6 + [("yes", "work", "x")]
    places += [("no", "work", "y"), ("yes", "home", "y"), ("yes", "work", "y")] * 7
    frame = between([(level, group) for level, _, group in places])
    frame["factor.place"] = plain(frame).person.map(lambda number: places[number][1])
    report = analyze(frame)
    assert {"asked", "place"} in [{row.a, row.b} for row in report.factor_interactions if row.cells]
    assert not report.group_rates
