"""Places, leases, randomisation and exclusion."""

from collections import Counter
from itertools import combinations
from random import Random
from statistics import pvariance

import pytest
from django.db import IntegrityError, transaction
from django.db.models import F

from annotation.collection import decisions
from annotation.models import Assignment
from annotation.studies import lifecycle
from tests.support.studies import Visitor, admit, assert_tallies_match_rows, start, statuses


def batch(annotator):
    return list(annotator.assignments.order_by("position").values_list("query__key", flat=True))


def test_the_last_annotators_still_get_whole_batches(make_study):
    study = make_study(queries=30, judgments_per_task=7, tasks_per_annotator=25)
    sizes = [len(batch(admit(study, str(number)))) for number in range(9)]
    assert sizes == [25] * 8 + [10]
    assert admit(study, "one too many") is None


def test_conditions_come_in_random_blocks_that_follow_the_seed(make_study):
    def draws(slug, seed):
        study = make_study(slug=slug, seed=seed, queries=6, conditions="abc", judgments_per_task=8)
        return [(a.condition.name, tuple(batch(a))) for a in (admit(study, str(number)) for number in range(24))]

    drawn = draws("first", seed=7)
    blocks = ["".join(condition for condition, _ in drawn[start : start + 3]) for start in range(0, 24, 3)]
    assert {"".join(sorted(block)) for block in blocks} == {"abc"}
    assert len(set(blocks)) > 2
    assert len({order for _, order in drawn}) > 20
    assert draws("same", seed=7) == drawn != draws("other", seed=8)


def test_unequal_n_is_filled_in_proportion(make_study):
    study = make_study(conditions="ab", judgments_per_task={"a": 4, "b": 8})
    assert Counter(admit(study, str(number)).condition.name for number in range(6)) == {"a": 2, "b": 4}


@pytest.mark.parametrize("seed", range(4))
def test_previews_and_exclusions_do_not_skew_the_balance(make_study, seed):
    """faults.md, Skewed balance."""
    study = make_study(conditions="ab", judgments_per_task=9, seed=seed)
    for number in range(3):
        Visitor(study, f"preview-{number}")
    decisions.exclude(study, [start(study, "bot").finish().annotator.pseudonym], "bot", "lab")
    assert Counter(start(study, str(n)).finish().annotator.condition.name for n in range(4)) == {"a": 2, "b": 2}


def test_a_late_answer_is_surplus_and_its_annotator_completes(make_study):
    """faults.md, Dropouts."""
    study = make_study()
    late = start(study, "a")
    assert "full for now" in Visitor(study, "b").html
    late.let_lease_lapse()
    start(study, "b").finish()
    assert late.send(label="unsafe").page.completion_code
    assert statuses(study) == {"usable": 3, "surplus": 1}
    assert study.status == "filled"
    assert_tallies_match_rows(study)


def test_a_lapse_costs_only_the_places_that_were_given_away(make_study):
    study = make_study(queries=3, judgments_per_task=2, tasks_per_annotator=3)
    slow = start(study, "a").let_lease_lapse()
    start(study, "b").finish()
    slow.finish()
    assert statuses(study) == {"usable": 6}


def test_a_dropouts_answers_stay_and_the_rest_goes_to_others(make_study):
    study = make_study()
    start(study, "a").send(label="safe").let_lease_lapse()
    assert "Task 1 of 2" in start(study, "b").html


def test_answering_renews_the_lease(make_study):
    study = make_study()
    start(study, "a").let_lease_lapse().send(label="safe")
    assert admit(study, "b") is None


def test_a_closed_study_does_not_grow_once_its_leases_have_lapsed(make_study):
    study = make_study()
    late = start(study, "a").let_lease_lapse()
    lifecycle.change_state(study, "close")
    assert late.send(label="safe").page.completion_code
    assert statuses(study) == {"surplus": 1}


def test_exclusion_reopens_places_and_restoring_never_passes_n(make_study, casebench):
    study = make_study()
    name = start(study, "a").finish().annotator.pseudonym
    assert casebench("study", "exclude", "museum", name, "--reason", "too fast")["status"] == "open"
    assert casebench("study", "restore", "museum", name)["status"] == "filled"
    decisions.exclude(study, [name], "too fast", "lab")
    start(study, "b").finish()
    decisions.restore(study, [name], "lab")
    assert statuses(study) == {"usable": 3, "surplus": 3}


def test_someone_excluded_in_mid_run_still_gets_the_code(make_study):
    study = make_study()
    visitor = start(study, "a").send(label="safe")
    decisions.exclude(study, [visitor.annotator.pseudonym], "bot", "lab")
    assert visitor.send(label="safe").page.completion_code
    assert statuses(study) == {"excluded": 2}


def test_the_database_itself_refuses_a_place_past_n_and_a_query_seen_twice(make_study):
    study = make_study(conditions="ab")
    annotator = admit(study, "a")
    with pytest.raises(IntegrityError), transaction.atomic():
        annotator.condition.tallies.update(usable=F("usable") + 1)
    other = study.tasks.exclude(condition=annotator.condition).first()
    with pytest.raises(IntegrityError), transaction.atomic():
        Assignment.objects.create(annotator=annotator, position=9, task=other, query=other.query)


@pytest.mark.system
@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_events_keeps_the_counts_true_and_can_still_fill(make_study, seed):
    random = Random(seed)
    study = make_study(queries=5, conditions="ab", judgments_per_task=2, tasks_per_annotator=3)
    people = []
    for step in range(60):
        event = random.choice(["arrive", "answer", "answer", "answer", "lapse", "exclude", "restore"])
        if event == "arrive" or not people:
            if admit(study, str(step)):
                people.append(start(study, str(step)))
            continue
        person = random.choice(people)
        if event == "answer" and person.page.action:
            before = study.judgments.count()
            person.send(label="safe")
            assert study.judgments.count() == before + 1
        elif event == "lapse":
            person.let_lease_lapse()
        elif event == "exclude":
            decisions.exclude(study, [person.annotator.pseudonym], "test", "lab")
        elif event == "restore":
            decisions.restore(study, [person.annotator.pseudonym], "lab")
        assert_tallies_match_rows(study)
    assert all(person.finish().page.completion_code for person in people)
    for number in range(20):
        Visitor(study, f"last-{number}").finish()
    assert (study.status, statuses(study)["usable"]) == ("filled", 20)


def test_batches_follow_the_seed(make_study):
    def batches(slug, seed):
        study = make_study(slug=slug, seed=seed, queries=20, tasks_per_annotator=5, judgments_per_task=3)
        runs = [admit(study, f"p{number}").assignments.order_by("position") for number in range(12)]
        return [list(run.values_list("query__key", flat=True)) for run in runs]

    assert batches("first", 7) == batches("same", 7) != batches("other", 8)


def test_tasks_share_a_batch_as_often_as_by_chance(make_study):
    """In a random split of 24 tasks into fours, two tasks are together with probability 3/23."""
    rounds, study = 40, make_study(queries=24, tasks_per_annotator=4, judgments_per_task=40)
    together = Counter()
    for number in range(6 * rounds):
        tasks = sorted(admit(study, f"p{number}").assignments.values_list("task_id", flat=True))
        together.update(combinations(tasks, 2))
    counts = [together[pair] for pair in combinations(sorted(study.tasks.values_list("pk", flat=True)), 2)]
    assert pvariance(counts) == pytest.approx(rounds * 3 / 23 * 20 / 23, rel=0.25)
