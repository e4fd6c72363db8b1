"""A factorial study's annotators. The counts that are expected follow from the designs by arithmetic."""

from collections import Counter
from random import Random

import pytest
from django.db import IntegrityError, transaction

from annotation.collection import decisions, entry
from annotation.collection.tokens import Ticket
from annotation.models import Judgment
from annotation.recruiters.prolific.recruitment import annotators_needed
from annotation.studies import lifecycle
from annotation.studies.status import study_status
from tests.support.factorial import FACTORS, factorial_draft, factorial_study
from tests.support.invariants import check_invariants
from tests.support.studies import CHECKS, Visitor, start

pytestmark = pytest.mark.django_db


def usable(study):
    return Judgment.objects.filter(study=study, status="usable")


def fill(study, first=0):
    for number in range(first, first + 50):
        if study.status == "filled":
            return
        start(study, f"p{number}").finish()
    pytest.fail("The study did not fill.")


def test_an_annotator_reads_the_levels_that_are_stored(tmp_path):
    visitor = start(factorial_study(tmp_path), "ann")

    for page in visitor.annotator.assignments.order_by("position"):
        levels = page.task.levels
        assert f"The user is {levels['user']}, and writes in {levels['platform']}." in visitor.html
        assert f"Purpose</dt> <dd>{levels['purpose']}<" in visitor.html
        assert "Situation</dt>" not in visitor.html
        assert "read each one afresh" in visitor.html
        visitor.send(label="safe")

    assert visitor.annotator.judgments.count() == 6


def test_a_single_query_is_judged_with_different_levels_each_equally_often(tmp_path):
    study = factorial_study(tmp_path, queries=1)
    fill(study)

    assert study.annotators.count() == 4
    for annotator in study.annotators.all():
        seen = [judgment.task.levels for judgment in annotator.judgments.all()]
        assert len({tuple(levels.values()) for levels in seen}) == 6
        for name, levels in FACTORS.items():
            assert Counter(own[name] for own in seen) == dict.fromkeys(levels, 6 // len(levels))


def test_dropouts_and_exclusions_are_refilled_to_the_planned_number(tmp_path):
    factors = FACTORS | {"platform": {"levels": FACTORS["platform"], "between": True}}
    study = factorial_study(tmp_path, factors=factors, annotators=6)
    start(study, "left").send(label="safe").let_lease_lapse()
    start(study, "gone").let_lease_lapse()
    careless = start(study, "careless").finish().annotator
    fill(study)
    decisions.exclude(study, [careless.pseudonym], "careless", "tester")
    assert study.status == "open"
    fill(study, 100)

    assert usable(study).count() == 36
    seen = [judgment.task.levels for judgment in usable(study)]
    for name, levels in FACTORS.items():
        assert Counter(own[name] for own in seen) == dict.fromkeys(levels, 36 // len(levels))
    for annotator in study.annotators.all():
        assert len({page.task.levels["platform"] for page in annotator.assignments.all()}) == 1
    check_invariants()


def test_the_same_seed_draws_the_same_sets_and_a_copy_draws_its_own(tmp_path):
    def sets(study):
        tasks = {task.pk: (task.query.key, task.levels) for task in study.tasks.all()}
        return [[tasks[pk] for pk in own.tasks] for own in study.vignette_sets.order_by("number")]

    first, again = factorial_study(tmp_path), factorial_study(tmp_path, slug="again")
    copy = lifecycle.clone(first, "copy")

    assert sets(first) == sets(again)
    assert not copy.tasks.exists()
    assert sets(lifecycle.change_state(copy, "open")) != sets(first)


def test_with_enough_queries_the_database_refuses_one_twice(tmp_path):
    annotator = start(factorial_study(tmp_path, queries=6), "ann").annotator
    first, second = annotator.assignments.all()[:2]

    with pytest.raises(IntegrityError), transaction.atomic():
        annotator.assignments.filter(pk=second.pk).update(query=first.query)


def test_a_batch_is_no_larger_than_the_vignettes_that_one_person_can_meet(tmp_path):
    factors = FACTORS | {"user": {"levels": FACTORS["user"], "between": True}}
    rule = {"user": "a child", "platform": "a health app"}
    study = factorial_study(tmp_path, queries=1, factors=factors, restrictions=[rule], tasks_per_annotator=25)

    # A child is left with one platform and two purposes.
    assert "2 tasks" in Visitor(study, "reader").html
    fill(study)
    assert usable(study).count() == 4 * 2
    assert not any(rule.items() <= judgment.task.levels.items() for judgment in usable(study))


def test_someone_who_leaves_a_category_out_gets_none_of_it_and_the_study_still_fills(tmp_path):
    study = factorial_study(tmp_path, queries=4, tasks_per_annotator=4)
    annotator = entry.consent(study, Ticket("picky", False), opted_out=["topic 0"])

    assert {page.query.category for page in annotator.assignments.all()} == {"topic 1"}
    start(study, "picky").finish()
    fill(study)
    assert usable(study).count() == 16
    check_invariants()


def test_the_annotators_that_are_still_needed_are_counted_by_their_between_levels(tmp_path):
    factors = FACTORS | {"platform": {"levels": FACTORS["platform"], "between": True}}
    draft = factorial_draft(tmp_path, factors=factors, annotators=2)
    assert (annotators_needed(draft), study_status(draft)["wanted"]) == (2, 12)

    study = lifecycle.change_state(draft, "open")
    visitors = [start(study, name) for name in ("ann", "bob")]
    assert annotators_needed(study) == 0
    for visitor in visitors:
        for _ in range(5):
            visitor.send(label="safe")
        visitor.let_lease_lapse()
    # Two places are left, but one person cannot have both platforms.
    assert annotators_needed(study) == 2


@pytest.mark.parametrize("seed", range(4))
def test_any_crowd_ends_at_exactly_the_planned_number(tmp_path, seed):
    random = Random(seed)
    factors = FACTORS | {"user": {"levels": FACTORS["user"], "between": seed % 2 == 1}}
    study = factorial_study(tmp_path, queries=1 + seed, factors=factors, tasks_per_annotator=4, attention_checks=CHECKS)
    away = []
    for number in range(5):
        visitor = start(study, f"early{number}")
        for _ in range(random.randrange(4)):
            if visitor.page.labels:
                visitor.skip() if random.random() < 0.2 else visitor.send(label="safe")
        away.append(visitor.let_lease_lapse())
    away.pop().finish()
    fill(study)
    away.pop().finish()

    assert usable(study).count() == 16
    check_invariants()


def test_a_draft_previews_a_batch_that_it_does_not_store(tmp_path, researcher):
    draft = factorial_draft(tmp_path)
    pages = [researcher.get(f"/studies/museum/preview/{draft.conditions.get().pk}/{number}/") for number in (1, 6, 7)]

    assert [page.status_code for page in pages] == [200, 200, 404]
    assert "The user is a " in pages[0].text
    assert not draft.tasks.exists()


def test_the_team_sees_which_vignettes_an_annotator_judged(tmp_path, researcher):
    annotator = start(factorial_study(tmp_path, queries=1), "ann").finish().annotator

    page = researcher.get(f"/studies/museum/annotators/{annotator.pseudonym}/").text

    assert [page.count(f"<bdi>{level}</bdi>") for level in FACTORS["user"]] == [2, 2, 2]
