import logging

import pytest
from django.core import serializers

from analysis.common.errors import InputError
from annotation.models import Event, ProlificListing, Study
from annotation.simulation import crowd
from casebench_site import environment
from tests.support.prolific import TOKEN, new_id


def test_the_draft_holds_the_terms_the_filters_and_a_code_for_every_outcome(lab, prolific):
    filters = {"countries": ["ireland", "United Kingdom"], "languages": ["English"], "min_approval_rate": 95}
    lab.create(filters, queries=5, conditions=("a", "b"), tasks_per_annotator=2, content_warning="Violence.")("draft")
    draft = prolific.study
    assert (draft["reward"], draft["estimated_completion_time"], draft["total_available_places"]) == (150, 10, 16)
    assert (draft["content_warnings"], draft["content_warning_details"]) == (["sensitive"], "Violence.")
    assert draft["external_study_url"].startswith("https://study.example.org/join/museum/?PROLIFIC_PID={{%PROLIFIC_")
    assert draft["filters"] == [
        {"filter_id": "current-country-of-residence", "selected_values": ["2", "0"]},
        {"filter_id": "fluent-languages", "selected_values": ["19"]},
        {"filter_id": "approval_rate", "selected_range": {"lower": 95, "upper": 100}},
    ]
    assert {code["code"]: code["actions"][0]["action"] for code in draft["completion_codes"]} == {
        **{lab.study.code_for(outcome): "MANUALLY_REVIEW" for outcome in ("completed", "failed_checks", "no_place")},
        **{lab.study.code_for(outcome): "REQUEST_RETURN" for outcome in ("declined", "screened_out", "stopped")},
    }


def test_a_draft_can_be_corrected_until_it_is_published(lab, prolific):
    lab.create({"countries": ["Irland"]})
    assert "no choice 'Irland'. The nearest are: Ireland" in lab.refused("draft")
    assert "--reward should have no more than 2 decimal places." in lab.refused("draft", "--reward", "1.505")
    lab("draft", "--countries", "Ireland", "--places", 7)
    prolific.studies.clear()
    lab("draft")
    lab("draft", "--reward", "2.29")
    assert (prolific.study["reward"], prolific.study["total_available_places"]) == (229, 7)
    assert "needs only 3" in lab.spend("publish")["notes"][0]
    assert "only its places" in lab.refused("draft", "--reward", "3")


def test_a_draft_whose_reply_was_lost_can_be_linked(lab, prolific):
    prolific.fail("POST .*/studies/$", "drop after")
    assert "link it by its id" in lab.create().refused("draft")
    assert "status 404" in lab.refused("link", new_id())
    assert lab("link", prolific.study["id"])["status"] == "UNPUBLISHED"
    assert "linked to another study" in lab.create(slug="second").refused("link", prolific.study["id"])


def test_publishing_needs_a_public_address_an_open_study_and_a_matching_draft(lab, prolific, settings, casebench):
    lab.create(state="draft")("draft")
    assert "must be open" in lab.refused("publish")
    casebench("study", "open", "museum")
    site = settings.CASEBENCH_URL
    for url in ("", "http://study.example.org", "https://localhost", "https://10.0.0.5", "https://lab.local"):
        settings.CASEBENCH_URL = url
        assert "public HTTPS" in lab.refused("publish", "--confirm", "6.00")
    settings.CASEBENCH_URL = "https://moved.example.org"
    assert "does not lead here" in lab.refused("publish")
    settings.CASEBENCH_URL = site
    assert prolific.study["completion_codes"].pop()["code"] in lab.refused("publish")
    assert prolific.study["status"] == "UNPUBLISHED"


def test_pausing_restarting_and_stopping(lab, casebench):
    lab.launch()
    casebench("study", "pause", "museum")
    assert "turning_away" in lab.warnings()
    assert lab("pause")["status"] == "PAUSED"
    assert "must be open" in lab.refused("start")
    casebench("study", "open", "museum")
    assert [lab(action)["status"] for action in ("start", "stop")] == ["ACTIVE", "COMPLETED"]
    assert "not possible" in lab.refused("pause")


def test_simulated_studies_never_go_to_prolific_but_real_people_are_still_paid(lab, prolific):
    lab.launch().finisher()
    Study.objects.update(simulated=True)
    assert "simulated" in lab.refused("places", "--total", 9)
    assert lab.spend("approve")["payment"]
    lab.create(slug="second")
    Study.objects.update(simulated=True)
    assert "simulated" in lab.refused("draft")
    assert len(prolific.studies) == 1


def test_the_token_is_in_no_row_message_or_log(lab, prolific, caplog):
    caplog.set_level(logging.DEBUG)
    person = lab.launch().finisher()
    prolific.fail("GET .*/studies/", 400)
    seen = [lab.refused("sync"), lab.refused("token", TOKEN), lab.commands.text("prolific", "status", "museum")]
    seen += [serializers.serialize("json", [*ProlificListing.objects.all(), *Event.objects.all()]), caplog.text]
    assert "with Token [token]" in seen[0]
    for secret in (TOKEN, person.submission["participant"], person.submission["id"]):
        assert secret not in "".join(seen)


def test_a_wrong_token_does_not_replace_a_good_one(lab):
    lab.launch()
    assert "does not accept" in lab.type("another-token").refused("token")
    assert "not an API token" in lab.type("two words é").refused("token")
    assert lab.warnings() == {}


def test_after_the_secret_key_changes_people_get_in_and_the_token_is_asked_for(lab, settings):
    lab.launch()
    settings.SECRET_KEY = "another key"
    lab.finisher()
    assert "secret key has changed" in lab.refused("approve")
    assert "token_unreadable" in lab.warnings("status")
    assert lab.type(TOKEN)("token")["warnings"] == []
    assert lab("sync")["due"] == 1


def test_pay_below_the_minimum_is_warned_of_before_and_after_launch(lab, prolific):
    prolific.currency = "USD"
    lab.create()("draft", "--minutes", 15)
    assert "estimated time of 15.0 minutes, the reward is USD 6.00 an hour" in lab.spend("publish")["notes"][0]
    lab.finisher(minutes=11.25)
    assert lab.warnings() == {}
    lab.finisher(minutes=30)
    lab.finisher(minutes=300)
    assert "minimum of USD 8.00. Bonuses of USD 2.50 for each person" in lab.warnings()["low_pay"]
    lab.spend("bonus", "--all", "--amount", "2.50", "--reason", "overtime")
    assert "low_pay" not in lab.warnings("status")


def test_the_token_only_travels_encrypted_or_on_loopback(monkeypatch, lab, settings):
    monkeypatch.setenv("CASEBENCH_PROLIFIC_URL", "http://api.example.org")
    with pytest.raises(InputError, match="HTTPS"):
        environment.prolific_url()
    lab.launch()
    settings.CASEBENCH_PROLIFIC_URL = ""
    assert "not contacted" in lab.refused("sync")


def test_a_link_to_the_wrong_study_can_be_corrected(lab, prolific, researcher):
    lab.launch(slug="earlier")
    wrong = new_id()
    prolific.studies[wrong] = prolific.study | {"id": wrong}
    prolific.take_place("AWAITING REVIEW", study_id=wrong)
    assert lab.create()("link", wrong)["counts"] == {"AWAITING REVIEW": 1}
    assert "Link the study" in researcher.get("/studies/museum/prolific/").text
    right = new_id()
    prolific.studies[right] = prolific.studies[wrong] | {"id": right}
    assert lab("link", right)["counts"] == {}


@pytest.mark.parametrize(
    ("outcome", "action"), [("completed", "REQUEST_RETURN"), ("screened_out", "AUTOMATICALLY_APPROVE")]
)
def test_a_code_with_the_opposite_action_on_prolific_bars_publishing(lab, prolific, outcome, action):
    lab.create()("draft")
    (code,) = (each for each in prolific.study["completion_codes"] if each["code"] == lab.study.code_for(outcome))
    code["actions"] = [{"action": action}]
    assert code["code"] in lab.refused("publish")


def test_publishing_shows_the_studys_own_cost(lab, prolific):
    lab.create()("draft")
    prolific.study["total_cost"] = 771.12
    assert lab("publish")["amount"] == "7.71"


def test_a_study_that_is_listed_cannot_be_simulated(lab, casebench):
    crowd.check_can_simulate(lab.create().study)
    lab("draft")
    assert "is listed for them" in casebench.refused("simulate", "museum")
    assert not lab.study.annotators.exists()
