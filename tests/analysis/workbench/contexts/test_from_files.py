"""Approved contexts that a file brought survive every later action but their own edit."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import F

from analysis.models import Draft, Review
from analysis.workbench.contexts import scope
from annotation.studies import context_fields, lifecycle

HEADER = "query_id,query,condition,context.recipient.type,context.sender.platform_type"
DRAFTED, APPROVED = ("safe_draft", "unsafe_draft"), ("safe_context", "unsafe_context")
KEYS = ("q1", "q2", "q3")


def table(*conditions, more=""):
    rows = (f"{key},Qeury {key},{name},{name} of {key},An app" for key in KEYS for name in conditions)
    return "\n".join([HEADER + (more and ",gold,response"), *(row + more for row in rows)])


def as_in_the_file(*conditions):
    return {(key, name): f"{name} of {key}" for key in KEYS for name in conditions}


def shown(conditions, slug="mine"):
    tasks = lifecycle.find(slug).tasks.filter(condition__name__in=conditions)
    return {(task.query.key, task.condition.name): task.context["recipient"]["type"] for task in tasks}


class Workbench:
    def __init__(self, client):
        self.client = client
        self.call("post", "/new-study/", {"template": "casebench", "title": "Mine"})

    def call(self, method, path, body=None):
        url = f"/api/v1{path}" if path.startswith("/") else f"/api/v1/studies/mine/{path}"
        response = getattr(self.client, method)(url, body, content_type="application/json")
        assert response.status_code < 300, response.text
        return response.json() if response.content else None

    def upload(self, text):
        file = SimpleUploadedFile("contexts.csv", text.encode())
        sent = self.client.post("/api/v1/studies/mine/uploads/", {"file": file})
        return self.client.post(f"{sent['Location']}import/")

    def drafts(self):
        return self.call("get", "contexts/drafts/")["results"]

    def review(self, draft, **more):
        body = {"decision": "approve", "version": draft["version"]} | more
        return self.call("post", f"contexts/drafts/{draft['id']}/reviews/", body)

    def change(self, rows, row, **values):
        found = getattr(lifecycle.find("mine"), rows).get(**{"key" if rows == "queries" else "name": row})
        self.call("patch" if values else "delete", f"{rows}/{found.pk}/", values)


@pytest.fixture
def bench(researcher):
    return Workbench(researcher)


def need_one_then_two(bench):
    for needed in (1, 2):
        bench.call("put", "contexts/reviewers/", {"reviewers_needed": needed})


def add_a_field(bench):
    bench.call("put", "contexts/fields/", {"context_fields": ["user.age", *context_fields.DEFAULT]})


def rename_a_field(bench):
    moves = {"sender.platform_type": "sender.product"}
    bench.call("put", "contexts/fields/", {"context_fields": ["recipient.type", "sender.product"], "moves": moves})


def drop_a_field_and_bring_it_back(bench):
    bench.call("put", "contexts/fields/", {"context_fields": ["recipient.type"], "moves": {"sender.platform_type": ""}})
    bench.call("put", "contexts/fields/", {"context_fields": list(context_fields.DEFAULT)})


def mend_a_typo(bench):
    bench.change("queries", "q1", query="Query q1")


def approve_again(bench):
    for draft in bench.drafts():
        assert bench.review(draft)["state"] == "settled"


def mark_always_unsafe(bench):
    bench.change("queries", "q2", category="grave")
    bench.call("patch", "settings/", {"always_unsafe": ["grave"]})


def make_a_condition_again(bench):
    bench.change("conditions", "safe_context")
    bench.call("post", "conditions/", {"name": "safe_context", "source": "safe_revised"})


def make_way_for_redrafting(bench):
    bench.call("post", "contexts/drafts/set-aside/")
    assert scope.lacking(lifecycle.find("mine")) == []


ACTIONS = [
    *(need_one_then_two, add_a_field, rename_a_field, drop_a_field_and_bring_it_back, mend_a_typo, approve_again),
    *(mark_always_unsafe, make_a_condition_again, make_way_for_redrafting),
]


@pytest.mark.parametrize("conditions", [APPROVED, DRAFTED + APPROVED], ids=["alone", "with drafts"])
@pytest.mark.parametrize("actions", [ACTIONS, ACTIONS[::-1]], ids=["forwards", "backwards"])
def test_approved_contexts_survive_every_later_action(bench, conditions, actions):
    assert bench.upload(table(*conditions)).status_code == 200
    for action in actions:
        if action is rename_a_field:
            action(bench)
            moves = {"sender.product": "sender.platform_type"}
            bench.call("put", "contexts/fields/", {"context_fields": list(context_fields.DEFAULT), "moves": moves})
        else:
            action(bench)
        assert shown(DRAFTED + APPROVED) == as_in_the_file(*conditions), action.__name__


def test_the_reference_file_survives_in_every_copy(bench, shared, casebench, tmp_path):
    bench.upload((shared / "inputs" / "approved-contexts.csv").read_text())
    approved = shown(APPROVED)
    assert len(approved) == 6
    assert all(text.endswith("REVISED BY HAND") for text in approved.values())
    bench.call("post", "/new-study/", {"clone": "mine", "slug": "clone"})
    bench.call("post", "pilots/", {})
    bench.call("post", "rehearsals/", {})
    casebench("study", "file", "mine", tmp_path / "mine.zip")
    with (tmp_path / "mine.zip").open("rb") as file:
        assert bench.client.post("/api/v1/new-study/", {"slug": "zipped", "files": file}).status_code == 201
    for slug in ("clone", "mine-pilot", "zipped"):
        bench.call("put", f"/studies/{slug}/contexts/reviewers/", {"reviewers_needed": 1})
    for slug in ("clone", "mine-pilot", "zipped", "mine-rehearsal"):
        assert shown(APPROVED, slug) == approved


def test_a_study_that_the_command_made_keeps_them_too(bench, casebench, tmp_path):
    bench.upload(table(*DRAFTED, *APPROVED))
    casebench("study", "file", "mine", tmp_path / "mine.zip")
    Draft.objects.all().delete()
    for action in (rename_a_field, make_a_condition_again, mend_a_typo):
        casebench("study", "create", tmp_path / "mine.zip", "--replace")
        assert bench.call("get", "contexts/")["approved"] == 6
        action(bench)
        assert shown(APPROVED) == as_in_the_file(*APPROVED)
    casebench("study", "create", tmp_path / "mine.zip", "--replace")
    bench.review(bench.drafts()[0], texts={"recipient.type": "Someone else"})
    assert "would be lost" in casebench.refused("study", "create", tmp_path / "mine.zip", "--replace")


def test_those_that_the_release_stored_are_given_their_approval(bench):
    bench.upload(table(*DRAFTED, *APPROVED))
    Review.objects.all().delete()
    migration = import_module("analysis.migrations.0013_file_approvals")
    migration.store_approvals(apps, SimpleNamespace(connection=connection))
    need_one_then_two(bench)
    assert shown(APPROVED) == as_in_the_file(*APPROVED)


def test_an_edit_withdraws_the_approval_and_keeps_its_text_in_sight(bench):
    bench.upload(table(*APPROVED))
    edited = bench.review(bench.drafts()[0], texts={"recipient.type": "Someone else"})
    assert (edited["state"], len(shown(APPROVED))) == ("discussion", 5)
    assert "safe_context" in bench.client.get(f"/studies/mine/contexts/drafts/{edited['id']}/").text
    bench.call("put", "contexts/reviewers/", {"reviewers_needed": 1})
    assert shown(APPROVED)["q1", "safe_context"] == "Someone else"


def test_approved_contexts_settle_the_drafts_that_are_there(bench):
    bench.upload(table(*DRAFTED))
    bench.review(bench.drafts()[0])
    bench.call("post", f"contexts/drafts/{bench.drafts()[1]['id']}/set-aside/")
    assert bench.upload(table(*APPROVED)).json()["result"]["added"]["tasks"] == 6
    need_one_then_two(bench)
    assert (shown(APPROVED), len(shown(DRAFTED))) == (as_in_the_file(*APPROVED), 5)
    assert bench.upload(table(*APPROVED)).json()["result"]["added"]["tasks"] == 0


def test_approved_contexts_alone_leave_the_draft_conditions_empty(bench):
    bench.upload(table(*APPROVED))
    assert shown(DRAFTED) == {}
    assert "Upload those too, or remove this condition" in bench.call("get", "setup/")["checks"][0]["message"]
    bench.upload(table(*DRAFTED))
    assert shown(DRAFTED + APPROVED) == as_in_the_file(*DRAFTED, *APPROVED)


def test_pages_speak_of_no_draft_where_contexts_came_approved(bench):
    bench.upload(table(*APPROVED))
    assert "6 came approved, with no first draft." in bench.client.get("/studies/mine/contexts/").text
    page = bench.client.get(f"/studies/mine/contexts/drafts/{bench.drafts()[0]['id']}/").text
    assert "Changes to the draft" not in page
    assert '<dd class="written" dir="auto">An app</dd>' in page


def test_the_check_names_draft_conditions_that_only_repeat_the_approved_ones(bench):
    def codes():
        return [row["code"] for row in bench.call("get", "setup/")["checks"]]

    bench.upload(table(*APPROVED))
    assert "same_contexts" not in codes()
    # As an earlier version stored such a file.
    Draft.objects.update(texts=F("revision"))
    assert codes().count("same_contexts") == 2


def test_a_context_that_would_give_way_to_a_draft_is_refused(bench):
    bench.upload(table(*DRAFTED))
    refused = bench.upload(table(*APPROVED).replace("sender.platform_type", "weather"))
    assert "has text in weather, which the study's fields lack" in refused.text
    assert shown(APPROVED) == {}


def test_a_task_keeps_its_gold_label_and_response_when_its_context_changes(bench):
    bench.upload(table(*APPROVED, more=",safe,Here is how."))
    drop_a_field_and_bring_it_back(bench)
    tasks = lifecycle.find("mine").tasks.filter(condition__name__in=APPROVED)
    assert list(tasks.values_list("gold", "response")) == [("safe", "Here is how.")] * 6


def test_a_stale_page_does_not_set_aside_what_was_approved_since(bench):
    bench.upload(table(*DRAFTED))
    seen = bench.drafts()[0]
    bench.upload(table(*APPROVED))
    url = f"/studies/mine/contexts/drafts/{seen['id']}/set-aside/"
    assert "it is settled" in bench.client.post(url, {"version": seen["version"]}, follow=True).text
    assert shown(APPROVED) == as_in_the_file(*APPROVED)
