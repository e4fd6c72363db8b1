from datetime import timedelta

import pytest
from django.apps import apps
from django.core import serializers
from django.test import Client
from django.utils import timezone

from annotation.collection import decisions, erasure, retention
from annotation.models import ProlificListing
from annotation.recruiters.prolific.jobs import poll_prolific

WEBHOOK = "/prolific/webhook/"


def usable(study):
    return sum(study.tallies.values_list("usable", flat=True))


@pytest.mark.parametrize(("count", "pages"), [(20, 1), (21, 2)])
def test_every_page_is_read_and_a_return_reopens_its_places(lab, prolific, count, pages):
    """faults.md, Paging."""
    lab.launch()
    for _ in range(count - 1):
        prolific.take_place("TIMED-OUT")
    last = lab.finisher()
    last.submission["status"] = "RETURNED"
    prolific.requests.clear()
    assert usable(lab.study) == 2
    assert lab("sync")["counts"] == {"TIMED-OUT": count - 1, "RETURNED": 1}
    assert (usable(lab.study), last.annotator.excluded_by, prolific.calls("page=")) == (0, "recruiter", pages)


def test_reading_is_retried_and_a_failure_stores_no_half(lab, prolific, short_timeout):
    lab.launch()
    for _ in range(21):
        prolific.take_place()
    prolific.fail("page=2", 429, times=3)
    assert "limiting requests" in lab.refused("sync")
    assert lab("status")["submissions"] == []
    assert "sync_failed" in lab.warnings("status")
    prolific.fail("page=2", 502)
    prolific.fail("page=2", "hang before")
    assert lab("sync")["counts"] == {"ACTIVE": 21}
    assert lab.warnings("status") == {}


def test_a_restore_sticks_until_the_status_changes_again(lab):
    person = lab.launch().finisher()
    person.submission["status"] = "RETURNED"
    assert person.name in lab.warnings()["finished_unpaid"]
    decisions.restore(lab.study, [person.name], "researcher")
    for status, left in (("RETURNED", 2), ("AWAITING REVIEW", 2), ("RETURNED", 0)):
        person.submission["status"] = status
        lab("sync")
        assert usable(lab.study) == left


def test_someone_who_returns_in_the_tutorial_and_carries_on_is_excluded(lab, exercises):
    person = lab.launch(tutorial=exercises).participant().arrive().reach_a_question()
    person.submission["status"] = "RETURNED"
    lab("sync")
    assert not person.annotator.excluded_at
    person.finish().submission["status"] = "RETURNED"
    lab("sync")
    assert (person.annotator.status, usable(lab.study)) == ("excluded", 0)


def test_an_older_reading_never_replaces_a_newer(lab):
    lab.launch().participant()
    ProlificListing.objects.update(synced_at=timezone.now() + timedelta(seconds=30))
    assert lab("sync")["submissions"] == []


def test_places_are_needed_only_for_work_that_prolific_will_not_refill(lab):
    lab.launch()
    excluded, returned = lab.finisher(), lab.finisher()
    arriving = lab.participant()
    assert lab("sync")["places_needed"] == 0
    arriving.arrive().reach_a_question()
    returned.submission["status"] = "RETURNED"
    assert lab("sync")["places_needed"] == 0
    decisions.exclude(lab.study, [excluded.name], "A bot", "researcher")
    assert lab("status")["places_needed"] == 1
    assert lab.spend("places")["summary"] == "Add 1 place at GBP 1.50 each, making 4"
    assert "needs no more" in lab.refused("places")


def test_polling_takes_one_study_at_a_time_and_outlives_a_dead_worker(lab):
    lab.launch().participant()
    ProlificListing.objects.update(sync_claimed_at=timezone.now())
    poll_prolific()
    assert lab("status")["counts"] == {}
    ProlificListing.objects.update(sync_claimed_at=timezone.now() - timedelta(hours=1))
    poll_prolific()
    lab.participant()
    poll_prolific()
    assert lab("status")["counts"] == {"ACTIVE": 1}, "the next poll is not due yet"


def test_subscribing_keeps_the_workspaces_secret_and_can_be_repeated(lab, prolific):
    prolific.secret = "used by something else"
    prolific.fail(r"POST .*/subscriptions/\w+/", "drop before")
    assert "did not answer" in lab.launch().refused("webhook")
    assert lab("webhook")["has_webhook"]
    lab("webhook")
    assert prolific.secret == "used by something else"
    assert [(each["is_enabled"], each["target_url"]) for each in prolific.subscriptions.values()] == [
        (True, f"https://study.example.org{WEBHOOK}")
    ] * 2


def test_events_count_once_in_any_order_and_only_if_signed(lab, prolific):
    def deliver(event):
        before = prolific.calls("page=")
        status = Client(enforce_csrf_checks=True).post(WEBHOOK, **event).status_code
        poll_prolific()
        return status, prolific.calls("page=") - before

    person = lab.launch().finisher()
    lab("webhook")
    poll_prolific()
    early = prolific.event(person.submission)
    person.submission["status"] = "RETURNED"
    late = prolific.event(person.submission)

    assert deliver(late | {"data": early["data"]}) == (403, 0)
    assert deliver(late | {"headers": {}}) == (403, 0)
    assert deliver(late | {"headers": late["headers"] | {"X-Prolific-Request-Signature": "é"}}) == (403, 0)
    assert deliver(prolific.event(prolific.take_place(study_id="another study"))) == (204, 0)
    assert [deliver(event) for event in (late, late, early, late)] == [(204, 1), (204, 0), (204, 1), (204, 0)]
    assert lab("status")["counts"] == {"RETURNED": 1}
    assert lab.study.events.filter(action="excluded").count() == 1


@pytest.mark.parametrize("how", ["erasure", "retention"])
def test_someone_forgotten_stays_forgotten_and_is_still_paid(lab, prolific, casebench, monkeypatch, tmp_path, how):
    person = lab.launch().finisher()
    annotator = person.annotator
    if how == "erasure":
        erasure.erase(annotator, "researcher")
    else:
        casebench("study", "close", "museum")
        casebench("study", "payments", "museum", tmp_path / "pay.csv")
        monkeypatch.setattr(retention, "purge_time", lambda _: timezone.now())
        retention.purge_if_due(lab.study)
    (row,) = lab("sync")["submissions"]
    assert (row["annotator"][:2], row["run"]) == ("s-", "erased")
    assert "erased" in lab.refused("reject", row["annotator"], "--ground", "no-data", "--reason", "x" * 100)
    lab.spend("approve")
    lab.spend("bonus", "--all", "--amount", "1", "--reason", "overtime")
    assert (person.submission["status"], person.submission["bonus_payments"]) == ("APPROVED", [100])

    rows = [row for model in apps.get_app_config("annotation").get_models() for row in model.objects.all()]
    assert person.submission["participant"] not in serializers.serialize("json", rows)
