"""`bar` keeps working, is refused, or says that it cannot work (docs/researcher/quality.md, Earlier studies)."""

from datetime import timedelta

import pytest
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.workbench.setup import checks, pilots
from analysis.workbench.setup.settings import change_draft
from annotation.collection import decisions
from annotation.models import Annotator, Event, Study
from annotation.studies import lifecycle
from annotation.studies.jobs import tend_studies
from annotation.studies.status import study_status
from tests.support.studies import Visitor, everything_stored, start


@pytest.fixture
def pilot(make_study):
    """Filled by volunteers, so that no unpaid id holds a purge back."""
    study = make_study(slug="pilot", retention_days=30, pay={"reward": 0})
    Visitor(study, "only looked")
    start(study, "secret-id").finish()
    return study


def purge(*chosen):
    then = timezone.now() - timedelta(days=200)
    Annotator.objects.filter(study__in=chosen).update(started_at=then, lease_until=then, ended_at=then)
    Study.objects.filter(pk__in=[study.pk for study in chosen]).update(opened_at=then)
    Event.objects.filter(study__in=chosen).update(created_at=then)
    tend_studies()
    tend_studies()


def test_bar_outlives_a_purge_which_keeps_only_the_hashes_that_it_needs(pilot, make_study):
    study = make_study(bar=["pilot"])
    purge(lifecycle.change_state(pilot, "close"))
    assert "secret-id" not in everything_stored()
    assert pilot.arrivals.exclude(digest=None).count() == pilot.events.filter(action__startswith="purged").count() == 1
    assert "for new people" in Visitor(study, "secret-id").html
    assert (Visitor(study, "only looked").send().page.labels, study_status(study)["reminders"]) == (
        ["safe", "unsafe"],
        [],
    )

    purge(lifecycle.change_state(study, "close"))
    assert not pilot.arrivals.exclude(digest=None).exists()


def test_nobody_takes_part_twice_when_a_purged_study_has_places_again(pilot):
    purge(pilot)
    decisions.exclude(pilot, [pilot.annotators.get().pseudonym], "a bot", "tester")
    assert "already taken part" in Visitor(pilot, "secret-id").html


def test_a_study_that_has_forgotten_its_annotators_is_neither_barred_nor_opened_again(pilot, make_study):
    purge(lifecycle.change_state(pilot, "close"))
    with pytest.raises(InputError, match="ids of 'pilot' have been purged"):
        make_study(bar=["pilot"])
    with pytest.raises(InputError, match="could take part again"):
        lifecycle.change_state(pilot, "open")


@pytest.mark.parametrize("recruiter", ["anonymous", "invitations"])
@pytest.mark.parametrize("whose", ["earlier", "museum"])
def test_bar_is_refused_where_either_study_gives_each_run_a_new_id(make_study, recruiter, whose):
    recruiters = {"earlier": "link", "museum": "link", whose: recruiter}
    make_study(slug="earlier", recruiter=recruiters["earlier"])
    with pytest.raises(InputError, match=r"bar.*a new id"):
        make_study(bar=["earlier"], recruiter=recruiters["museum"])
    draft = make_study("draft", recruiter=recruiters["museum"])
    with pytest.raises(InputError, match=r"bar.*a new id"):
        change_draft(draft, {"bar": ["earlier"]}, ["earlier"])


def test_a_stored_setting_that_cannot_work_says_so_and_holds_nothing_up(pilot, make_study, researcher):
    draft = make_study("draft", bar=["pilot"])
    with pytest.raises(InputError, match="a new id"):
        change_draft(draft, {"recruiter": "anonymous"}, ["pilot"])
    Study.objects.filter(pk=draft.pk).update(
        stored_procedure=draft.stored_procedure | {"recruiter": {"type": "anonymous"}}
    )

    change_draft(draft, {"title": "Another title"}, [])
    assert "cannot_bar" in [
        problem.code for problem in checks.problems(lifecycle.find("museum")) if not problem.blocking
    ]
    study = lifecycle.change_state(draft, "open")
    assert "cannot be kept out" in researcher.get("/studies/museum/").text
    assert Visitor(study, "").finish().page.completion_code


def test_an_anonymous_study_can_have_a_pilot_and_is_told_that_it_bars_nobody(make_study, django_user_model):
    draft = make_study("draft", recruiter="anonymous")
    pilots.create(django_user_model.objects.create_user("owner"), draft)
    assert "'museum-pilot' cannot be kept out" in " ".join(study_status(lifecycle.find("museum"))["reminders"])
