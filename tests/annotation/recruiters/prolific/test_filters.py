"""Filters. The expected shapes are SelectFilter, RangeFilter and CompositeFilter of Prolific's OpenAPI description."""

import json
import re
from html import unescape

import pytest

from tests.support.forms import Form

AGE = {"filter_id": "age", "selected_range": {"lower": 18, "upper": 40}}
WOMEN = {"filter_id": "sex", "selected_values": ["1"]}
GROUP = {"filter_id": "or", "selected_filters": [AGE, WOMEN]}


def country(choice):
    return {"filter_id": "current-country-of-residence", "selected_values": [choice]}


def test_a_redraft_keeps_what_was_set_on_prolific(lab, prolific):
    lab.create(recruiter={"countries": ["Ireland"]})("draft")
    edits = {"filters": [country("1"), GROUP], "description": "<p>Ours</p>", "reward": 175}
    prolific.study.update(edits, total_available_places=9)
    status = lab("draft", "--minutes", 12)
    assert {name: prolific.study[name] for name in edits} == edits
    assert (prolific.study["estimated_completion_time"], status["places"]) == (12, 9)
    assert status["filters"] == ["current-country-of-residence=United States", "(age=18..40 or sex=Female)"]
    lab("draft", "--countries", "Ireland")
    assert prolific.study["filters"] == [GROUP, country("2")]


def test_the_page_changes_only_what_was_edited_on_it(lab, prolific, researcher):
    lab.create(recruiter={"countries": ["Ireland"]})("draft")
    page = researcher.get("/studies/museum/prolific/").text
    form = {name: unescape(value) for name, value in re.findall(r'name="([\w-]+)" value="([^"]*)"', page)}
    prolific.study.update(filters=[country("1"), WOMEN], reward=175)
    researcher.post("/studies/museum/prolific/do/draft/", form | {"filters": "age = 18..40\r\n\r\nsex="})
    assert (prolific.study["filters"], prolific.study["reward"]) == ([country("1"), AGE], 175)


def test_a_stale_page_does_not_undo_a_colleagues_reward(lab, prolific, researcher):
    lab.create()("draft")
    stale = Form(researcher, "/studies/museum/prolific/", "reward")
    lab("draft", "--reward", "2.25")
    assert "reward is now: “2.25”" in stale.send(reward="3.00").text
    assert prolific.study["reward"] == 225
    stale.as_returned().send()
    assert prolific.study["reward"] == 300


@pytest.mark.parametrize(
    "given",
    [{"age": {"lower": 18, "upper": 40}, "sex": ["female"]}, {"age": "18..40", "sex": "Female"}, [AGE, WOMEN]],
)
def test_a_study_file_can_give_any_filter(lab, prolific, given):
    lab.create(recruiter={"filters": given})("draft")
    assert prolific.study["filters"] == [AGE, WOMEN]


def test_the_command_adds_changes_and_removes_any_filter(lab, prolific):
    lab.create(recruiter={"countries": ["Ireland"]})
    lab("draft", "--filter", "age=30..", "--filter", "custom_blocklist=abc123", "--filter", json.dumps(GROUP))
    status = lab("draft", "--filter", "age=18..40", "--filter", "current-country-of-residence=", "--filter", "or=")
    expected = [{"filter_id": "custom_blocklist", "selected_values": ["abc123"]}, AGE]
    assert (prolific.study["filters"], status["filters"]) == (expected, ["custom_blocklist: 1 listed", "age=18..40"])
    lab("draft")
    assert prolific.study["filters"] == expected


def test_the_api_drafts_with_any_filter(lab, prolific, researcher):
    def post(**body):
        return researcher.post("/api/v1/studies/museum/prolific/", body, content_type="application/json")

    lab.create()
    assert post(filters={"age": {"lower": 18, "upper": 40}}, places=7).json()["places"] == 7
    assert post(filters=[WOMEN]).json()["filters"] == ["age=18..40", "sex=Female"]
    assert [post(**body).status_code for body in ({"filter": []}, {"filters": 3}, {"filters": [3]})] == [400] * 3
    assert prolific.study["filters"] == [AGE, WOMEN]


def test_a_bad_filter_is_refused_with_its_remedy(lab, prolific):
    lab.create()("draft")
    for line, remedy in (
        ("agee=18..40", "nearest are: age"),
        ("agee=", "nearest are: age"),
        ("age=18", "takes a range"),
        ("age=1.5..", "whole numbers"),
        ("sex=Femal", "nearest are: Female"),
        ("sex", "Write one like"),
        ("or=Female", "selected_filters"),
        ("{", "not valid JSON"),
    ):
        assert remedy in lab.refused("draft", "--filter", line)
    assert prolific.study["filters"] == []


def test_a_filter_set_is_left_alone(lab, prolific):
    lab.create(recruiter={"countries": ["Ireland"]})("draft")
    prolific.study.update(filter_set_id="3" * 24, filters=[AGE])
    lab("draft", "--reward", "2")
    assert "filter set" in lab.refused("draft", "--filter", "sex=Female")
    assert (prolific.study["filters"], prolific.study["reward"]) == ([AGE], 200)
