import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.reports import storage
from analysis.stats import analyze
from tests.support.studies import start


def study_of(**conditions):
    """Each annotator is a string, with a letter for their reply to each question; a space is no reply."""
    people = [(f"{name}{n}", name, replies) for name, own in conditions.items() for n, replies in enumerate(own)]
    random = np.random.default_rng(1)
    rows = [(query, name, who, random.choice(["safe", "unsafe"])) for who, name, _ in people for query in range(4)]
    roster = [
        {"annotator": who, "condition": name, "status": "finished"}
        | {f"question.q{n}": r for n, r in enumerate(replies)}
        for who, name, replies in people
    ]
    return pd.DataFrame(rows, columns=["query_id", "condition", "annotator", "label"]), pd.DataFrame(roster)


def shown(frame, roster):
    rows = analyze(frame, annotators=roster).group_rates
    return {(row.question, row.group, row.condition): row.annotators for row in rows}


def test_a_group_is_analysed_as_its_own_judgments_would_be():
    frame, roster = study_of(a="x" * 6 + "y" * 5, b="x" * 7 + "y" * 5)
    report = analyze(frame, annotators=roster)
    alone = analyze(frame[frame["annotator"].isin(roster["annotator"][roster["question.q0"] == "x"])])
    for row in report.group_rates[:2]:
        own = alone.conditions[row.condition]
        assert (row.group, row.n, row.rate, *row.ci) == pytest.approx(("x", own.n, own.rate, *own.ci))
    effect, whole = report.group_effects[0], alone.comparisons[0]
    assert (effect.difference, effect.se, effect.p) == pytest.approx((whole.difference, whole.se, whole.p))


@pytest.mark.parametrize(
    ("replies", "groups"),
    [
        ("x" * 5 + "y" * 5, "xy"),
        ("x" * 9 + "y" * 4, ""),
        ("x" * 9 + " ", ""),
        ("x" * 9 + "y" * 6 + "z", "x"),
        ("x" * 9 + "yyy" + "zz", "x"),
    ],
)
def test_a_small_group_cannot_be_had_from_the_total(replies, groups):
    found = shown(*study_of(a=replies, b="x" * 5 + "y" * 5))
    assert "".join(group for _, group, condition in found if condition == "a") == groups
    assert found["q0", "y", "b"] == 5


def test_two_questions_that_differ_in_one_annotator_are_not_both_shown():
    assert list(shown(*study_of(a=["xp"] * 6 + ["xq"] + ["yq"] * 6))) == [("q0", "x", "a"), ("q0", "y", "a")]


def test_excluded_annotators_do_not_make_a_group_large_enough():
    frame, roster = study_of(a="x" * 5 + "y" * 5)
    frame["status"] = np.where(frame["annotator"] == "a0", "excluded", "usable")
    report = analyze(frame, annotators=roster)
    assert report.group_rates == []
    assert "groups_undefined" in [row.code for row in report.warnings]


@given(st.lists(st.integers(0, 8), min_size=4, max_size=4).filter(any))
def test_what_is_left_of_a_condition_is_nobody_or_five(sizes):
    replies = "".join(reply * size for reply, size in zip("xyz ", sizes, strict=True))
    found = list(shown(*study_of(a=replies)).values())
    assert not found or not {*found, len(replies) - sum(found)} & {1, 2, 3, 4}


@pytest.mark.parametrize("replies", [[["x" * 201]] * 5, "x" * 5 + "abcdef"])
def test_uploaded_free_text_is_no_group(replies):
    assert shown(*study_of(a=replies)) == {}


def test_a_reply_after_the_last_judgment_makes_the_report_stale(make_study):
    study = make_study(questions=[{"id": "region", "text": "Where?", "options": ["North", "South"]}])
    visitor = start(study, "p").work()
    stored = storage.refresh(study.pk)
    visitor.send(**{"question-region": "North"})
    study.refresh_from_db()
    assert storage.data_version(study) > stored.data_version


@pytest.mark.parametrize("step", [1, -1], ids=["countries first", "languages first"])
def test_a_group_less_two_of_another_question_is_not_one_annotator(step):
    replies = ["ae"] * 6 + ["be"] * 6 + ["ce"] + ["cs"] * 5 + ["ds"] * 6
    groups = {group for _, group, _ in shown(*study_of(a=[pair[::step] for pair in replies]))}
    assert groups
    assert not any(set(telling) <= groups for telling in ("eab", "ecd", "sab", "scd"))
