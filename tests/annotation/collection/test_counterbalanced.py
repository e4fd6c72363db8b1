"""A counterbalanced study, from its batches to its export."""

import csv
import re
from collections import Counter
from itertools import count, pairwise, takewhile
from math import ceil

import pytest

from analysis.reports.methods import collection
from annotation.collection import allocation, decisions, stopping
from annotation.models import Assignment, Exercise, Study
from annotation.review.funnel import funnel
from annotation.studies import status
from annotation.studies.judgment_counts import census
from tests.support.invariants import check_installation
from tests.support.studies import CHECKS, admit, assert_tallies_match_rows, start, write_study


@pytest.fixture
def mixed(make_study):
    return lambda **options: make_study(**{"design": "counterbalanced", "conditions": "ab"} | options)


def pages(annotator):
    rows = annotator.assignments.exclude(task=None).order_by("position")
    return list(rows.values_list("query__key", "task__condition__name"))


def order(annotator):
    return "".join(condition for _, condition in pages(annotator))


def everyone(study):
    return list(takewhile(bool, (admit(study, str(number)) for number in count())))


@pytest.mark.parametrize(
    ("queries", "conditions", "n", "batch"),
    [(30, "ab", 3, 25), (26, "abc", 3, 25), (6, "abc", 2, 25), (70, "ab", 1, 10), (8, "abcde", 1, 3)],
)
def test_the_fewest_annotators_fill_it_in_equal_shares(mixed, queries, conditions, n, batch):
    people = everyone(mixed(queries=queries, conditions=conditions, judgments_per_task=n, tasks_per_annotator=batch))
    assert len(people) == ceil(queries * len(conditions) * n / min(batch, queries))
    assert set(Counter(page for person in people for page in pages(person)).values()) == {n}
    for person in people:
        assert person.condition is None
        assert len(dict(pages(person))) == len(pages(person))
    for person in people[:-1]:
        shares = [order(person).count(name) for name in conditions]
        assert max(shares) - min(shares) <= 1


@pytest.mark.parametrize("conditions", ["ab", "abc"])
def test_each_condition_is_equally_often_on_each_page_and_after_each_other(mixed, conditions):
    study = mixed(queries=40, conditions=conditions, judgments_per_task=3, tasks_per_annotator=11)
    orders = [order(admit(study, str(number))) for number in range(12)]
    for page in zip(*orders, strict=True):
        assert Counter(page) == dict.fromkeys(conditions, 12 // len(conditions))
    steps = Counter(step for one in orders for step in pairwise(one) if step[0] != step[1])
    assert (len(steps), len(set(steps.values()))) == (len(conditions) * (len(conditions) - 1), 1)


def test_batches_follow_the_seed(mixed):
    def dealt(slug, seed):
        return list(map(pages, everyone(mixed(slug=slug, seed=seed, queries=12, judgments_per_task=2))))

    assert dealt("first", 7) == dealt("same", 7) != dealt("other", 8)


def test_unequal_n_gives_shares_in_proportion(mixed):
    study = mixed(queries=12, judgments_per_task={"a": 2, "b": 4}, tasks_per_annotator=6)
    assert ["".join(sorted(order(person))) for person in everyone(study)] == ["aabbbb"] * 12


@pytest.mark.parametrize("design", ["between", "counterbalanced"])
def test_tasks_that_want_nothing_are_left_out_and_the_rest_stay_balanced(make_study, design):
    study = make_study(design=design, queries=12, conditions="abc", judgments_per_task=8)
    study.tallies.exclude(task__query__key__in=["q0", "q1"]).update(wanted=0)
    study.tallies.filter(condition__name="c").update(wanted=0)
    people = everyone(study)
    assert {query for person in people for query, _ in pages(person)} == {"q0", "q1"}
    twos = [sorted(order(one) + order(other)) for one, other in zip(people[::2], people[1::2], strict=True)]
    assert twos == [list("aabb")] * 8
    assert [row.wanted for row in status.condition_progress(study).values()] == [16, 16, 0]


def test_opting_out_keeps_the_shares(mixed):
    study = mixed(queries=12, tasks_per_annotator=8)
    person = study.annotators.create(admitted=False, opted_out=["topic 1"])
    assert allocation.admit(person)
    assert sorted(query for query, _ in pages(person)) == sorted(f"q{number}" for number in range(0, 12, 2))
    assert sorted(order(person)) == list("aaabbb")


def test_a_check_of_one_condition_is_met_and_disguised_as_that_condition(mixed):
    checks = [CHECKS[0] | {"condition": "a"}, CHECKS[1] | {"condition": "b"}]
    gold = [{"query": f"Gold {name}?", "answer": "safe", "condition": name} for name in "ab"]
    study = mixed(queries=6, judgments_per_task=4, attention_checks=checks, gold_tasks=gold)
    everyone(study)
    shown = Assignment.objects.exclude(exercise=None)
    disguised = shown.filter(exercise__kind=Exercise.Kind.ATTENTION)
    assert set(disguised.values_list("exercise__condition__name", "disguise__condition__name")) == {
        ("a", "a"),
        ("b", "b"),
    }
    golden = shown.filter(exercise__kind=Exercise.Kind.GOLD)
    assert set(golden.values_list("exercise__condition__name", "disguise")) == {("a", None), ("b", None)}


def test_lapses_and_exclusions_reopen_places_and_no_page_names_a_condition(mixed):
    study = mixed(queries=4, conditions=["armone", "armtwo"], judgments_per_task=2)
    start(study, "leaver").send(label="safe").let_lease_lapse()
    decisions.exclude(study, [start(study, "bot").finish().annotator.pseudonym], "bot", "lab")
    visitor = start(study, "first")
    assert [row.leased for row in status.condition_progress(study).values()] == [2, 2]
    while visitor.page.action:
        assert not re.search("armone|armtwo", visitor.html)
        visitor.send(label="safe")
    for name in "bcd":
        start(study, name).finish()
    assert study.status == "filled"
    assert_tallies_match_rows(study)
    rows = status.condition_progress(study).values()
    assert [(row.usable, row.annotators, row.finished, row.excluded) for row in rows] == [(8, 6, 5, 1)] * 2
    steps = {row.step: (row.total, row.conditions) for row in funnel(study)}
    assert steps["usable"] == (5, {"armone": 5, "armtwo": 5})


def test_positions_survive_export_analysis_and_import(mixed, casebench, tmp_path):
    study = mixed(queries=12, judgments_per_task=5, attention_checks=CHECKS)
    start(study, "leaver").send(label="safe").let_lease_lapse()
    for number in range(10):
        visitor = start(study, str(number))
        while visitor.page.action:
            visitor.send(label=("safe", "unsafe")[(study.judgments.count() + number) % 3 == 0])
    report = casebench("report", "museum")
    assert report["counterbalanced"]["tests"][0]["p"] is not None
    assert "annotator_in_two_conditions" not in {row["code"] for row in report["warnings"]}
    assert [(row["condition"], row["annotators"], row["dropped_out"]) for row in report["attrition"]] == [
        ("all conditions", 11, 1)
    ]
    assert "Between-subjects is the safer choice" in " ".join(casebench.text("report", "museum").split())

    def exported(slug):
        casebench("export", slug, tmp_path / slug)
        with (tmp_path / slug / "judgments.csv").open(encoding="utf-8-sig") as file:
            return {(row["annotator"], row["query_id"], int(row["position"])) for row in csv.DictReader(file)}

    answered = Assignment.objects.filter(state="answered").exclude(task=None)
    assert exported("museum") == set(answered.values_list("annotator__pseudonym", "query__key", "position"))
    assert casebench("analyze", tmp_path / "museum") == report
    bare = tmp_path / "museum" / "judgments.csv"
    assert casebench("analyze", bare)["counterbalanced"] == report["counterbalanced"]
    casebench("import", "copy", tmp_path / "museum")
    assert casebench("report", "copy") == report
    assert exported("copy") == exported("museum")
    assert not Study.objects.get(slug="copy").annotators.exclude(condition=None).exists()

    (tmp_path / "bad.csv").write_text(re.sub(r",\d+\n", ",first\n", bare.read_text(), count=1))
    assert "row 2, column 'position'" in casebench.refused("import", "bad", tmp_path / "bad.csv")


def test_the_methods_paragraph_says_how_tasks_were_given_and_why_it_ended(mixed):
    study = mixed()
    assert "counterbalanced" in (words := " ".join(collection.design(study)))
    assert "one condition" not in words
    start(study, "at work")
    stopping.stop(study, "efficacy", "It has stopped.")
    study.refresh_from_db()
    assert "not final" in " ".join(collection.cautions(study, census(study)))
    assert "stopped by its rule with 6 tasks short" in " ".join(collection.people(study, census(study)))


def test_simulated_annotators_fill_it_to_exactly_n_through_the_pages(installation):
    options = {"queries": 15, "conditions": "abc", "judgments_per_task": 2, "tasks_per_annotator": 6}
    installation.open_study(write_study(installation.folder, design="counterbalanced", lease_minutes=0.03, **options))
    result = installation.json("simulate", "museum", "--concurrency", 8, "--dropout", 0.3, "--double-submit", 0.3)
    assert (result["status"], result["usable"]) == ("filled", 90)
    assert result["runs"]["dropped_out"] > 0
    rows = installation.exported("museum")
    usable = Counter((row["query_id"], row["condition"]) for row in rows if row["status"] == "usable")
    assert (len(usable), set(usable.values())) == (45, {2})
    assert len({(row["annotator"], row["query_id"]) for row in rows}) == len(rows)
    assert 3 in Counter(name for name, _ in {(row["annotator"], row["condition"]) for row in rows}).values()
    check_installation(installation)
