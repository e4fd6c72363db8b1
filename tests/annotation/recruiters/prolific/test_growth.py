"""A study that sizes itself. A place costs GBP 2.00 with the stand-in's fee, and the first round takes 24."""

import pytest

from analysis.designs import jobs as designs
from annotation.collection import decisions
from annotation.models import ProlificListing
from annotation.recruiters.prolific import jobs

pytestmark = pytest.mark.usefixtures("small_first_round")
SHAPE = {"queries": 12, "conditions": "ab", "tasks_per_annotator": 2, "judgments_per_task": None}


def launch(lab, budget):
    lab.create(**SHAPE, sizing={"detect": 0.05, "budget": budget})("draft")
    lab("publish", "--confirm", budget)


def fill(lab, prolific):
    while len(prolific.submissions) < prolific.study["total_available_places"]:
        lab.finisher(label=("safe", "unsafe")[len(prolific.submissions) % 3 == 0])
    prolific.study["status"] = "COMPLETED"
    designs.steer(lab.study.pk)


def poll(prolific):
    ProlificListing.objects.update(sync_due_at=None)
    jobs.poll_prolific()
    return prolific.study["total_available_places"]


def test_places_follow_the_rounds_within_a_budget_that_is_confirmed_once(lab, prolific, researcher):
    assert lab.create(**SHAPE, state="draft", sizing={"detect": 0.05, "budget": 80})("draft")["places"] == 24
    lab.commands("study", "open", "museum")
    assert (
        "GBP 48.00 now, and up to GBP 80.00 in all" in researcher.post("/studies/museum/prolific/spend/publish/").text
    )
    assert "The amount is GBP 80.00, not 48" in lab.refused("publish", "--confirm", "48")
    lab("publish", "--confirm", lab("publish")["confirm"])
    assert poll(prolific) == 24
    fill(lab, prolific)
    assert ProlificListing.objects.get().sync_due_at is None
    assert (poll(prolific), poll(prolific), prolific.study["status"]) == (36, 36, "ACTIVE")
    assert lab("status")["payments"][0].items() >= {"amount": "24.00", "actor": "sizing rule"}.items()
    fill(lab, prolific)
    assert (poll(prolific), lab.commands("study", "status", "museum")["status"]) == (36, "stopped")

    decisions.exclude(lab.study, [row.pseudonym for row in lab.study.annotators.all()[:5]], "Careless", "tester")
    assert (poll(prolific), poll(prolific)) == (36, 36)
    assert "more than the confirmed budget" in lab.warnings()["places_not_added"]
    assert lab.study.events.filter(action="warned: places not added").count() == 1
    assert "over the study's budget" in lab.refused("places")
    lab.commands("study", "raise", "museum", "--budget", 100)
    assert poll(prolific) == 36
    lab("places", "--confirm", 100)
    assert (poll(prolific) > 36, lab("status")["confirmed_budget"]) == (True, "100.00")


@pytest.mark.parametrize(("status", "places"), [("PAUSED", 24), ("COMPLETED", 25)])
def test_no_place_is_added_after_the_researcher_paused_or_stopped_recruitment(lab, prolific, status, places):
    launch(lab, 200)
    fill(lab, prolific)
    prolific.study.update(status=status, total_available_places=places)
    assert (poll(prolific), prolific.study["status"]) == (places, status)
    assert "paused or stopped" in lab.warnings()["places_not_added"]


def test_a_refusal_is_tried_again_later_and_a_lost_answer_is_not_paid_twice(lab, prolific):
    launch(lab, 200)
    fill(lab, prolific)
    prolific.fail("PATCH", 402)
    assert (poll(prolific), poll(prolific), prolific.calls("PATCH")) == (24, 24, 1)
    lab.let_time_pass(16)
    prolific.fail("PATCH", "drop after")
    assert (poll(prolific), poll(prolific), prolific.calls("PATCH")) == (48, 48, 2)
    assert [row["state"] for row in lab("status")["payments"]] == ["done", "failed", "done"]
