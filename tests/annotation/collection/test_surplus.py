"""A free place goes to a surplus answer first, however it came free (docs/researcher/studies.md, Places)."""

from importlib import import_module

import pytest
from django.apps import apps

from annotation.collection import decisions, erasure
from annotation.studies import lifecycle
from annotation.studies.jobs import tend_studies
from tests.support.invariants import check_invariants
from tests.support.studies import Visitor, leave, start, statuses


def exclude(visitor):
    decisions.exclude(visitor.study, [visitor.annotator.pseudonym], "a second look", "tester")


@pytest.fixture
def newcomer(make_study):
    """Holds the three places of a finisher who was excluded and then restored."""
    study = make_study()
    finisher = start(study, "finisher").finish("unsafe")
    exclude(finisher)
    newcomer = start(study, "newcomer")
    decisions.restore(study, [finisher.annotator.pseudonym], "tester")
    assert statuses(study) == {"surplus": 3}
    return newcomer


WAYS_TO_GO = {
    "leaving": lambda visitor: leave(visitor, stop="yes"),
    "lapse": lambda visitor: (visitor.let_lease_lapse(), tend_studies()),
    "skips": lambda visitor: visitor.skip().skip().skip(),
    "exclusion": lambda visitor: exclude(visitor.finish()),
    "withdrawal": lambda visitor: leave(visitor.send(label="safe"), understood="yes"),
    "erasure": lambda visitor: erasure.erase(visitor.finish().annotator, "tester"),
}


@pytest.mark.parametrize("state", ["open", "pause", "close"])
@pytest.mark.parametrize("way", WAYS_TO_GO)
def test_surplus_answers_take_the_places_that_come_free(newcomer, way, state):
    study = lifecycle.change_state(newcomer.study, state)
    WAYS_TO_GO[way](newcomer)
    assert list(study.judgments.filter(status="usable").values_list("label", flat=True)) == ["unsafe"] * 3
    assert lifecycle.change_state(study, "open").status == "filled"
    check_invariants()


def test_nobody_is_offered_a_lapsed_place_that_a_surplus_answer_waits_for(newcomer):
    newcomer.let_lease_lapse()
    assert "This study is full" in Visitor(newcomer.study, "third").html


def test_a_surplus_answer_comes_before_someone_who_returns_after_a_lapse(newcomer):
    assert newcomer.let_lease_lapse().send(label="safe").page.completion_code
    assert statuses(newcomer.study) == {"usable": 3, "surplus": 1}
    check_invariants()


def test_the_surplus_answers_of_someone_who_is_excluded_wait_for_their_restoring(newcomer):
    study, finisher = newcomer.study, Visitor(newcomer.study, "finisher")
    exclude(finisher)
    leave(newcomer, stop="yes")
    assert statuses(study) == {"surplus": 3}
    decisions.restore(study, [finisher.annotator.pseudonym], "tester")
    assert statuses(study) == {"usable": 3}


def test_an_answer_given_after_closing_counts_once_the_study_is_opened_again(make_study):
    study = make_study()
    late = start(study, "late").let_lease_lapse()
    lifecycle.change_state(study, "close")
    late.send(label="safe")
    tend_studies()
    assert statuses(study) == {"surplus": 1}
    lifecycle.change_state(study, "open")
    assert statuses(study) == {"usable": 1}
    check_invariants()


def test_the_upgrade_gives_empty_places_to_stored_surplus_answers(newcomer):
    study = newcomer.study
    leave(newcomer, stop="yes")
    study.judgments.update(status="surplus")
    study.tallies.update(usable=0)
    import_module("annotation.migrations.0015_stored_runs").promote_surplus(apps, None)
    assert (statuses(study), study.status) == ({"usable": 3}, "filled")
    check_invariants()
