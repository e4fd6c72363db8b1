"""Ordinary slips while setting up, none of which may lose work or open a study to strangers."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.models import Draft
from analysis.workbench.contexts import scope, written_drafts
from analysis.workbench.contexts.draft_tasks import publish
from annotation.models import Role
from annotation.studies import lifecycle


def copy_by_file(source, target, slug):
    packed = source.get("/api/v1/studies/mine/study-file/").getvalue()
    response = target.post("/api/v1/new-study/", {"slug": slug, "files": SimpleUploadedFile("study.zip", packed)})
    assert response.status_code == 201, response.content
    return lifecycle.find(slug)


def contexts(study):
    return sorted(map(repr, study.tasks.values_list("query__key", "condition__name", "context")))


@pytest.fixture
def settled(api):
    api("post", "new-study/", {"template": "casebench", "title": "Mine"}, 201)
    api("post", "studies/mine/queries/", {"queries": [{"query": "One?"}, {"query": "Two?"}]}, 201)
    study = lifecycle.find("mine")
    for query in study.queries.all():
        for label in ("safe", "unsafe"):
            texts = {"texts": {"recipient.type": label}, "revision": {"recipient.type": f"revised {label}"}}
            Draft.objects.create(study=study, query=query, intended_label=label, state="settled", **texts)
    publish(study)
    return study


def test_contexts_from_a_study_file_are_settled_and_never_drafted_over(settled, researcher, api):
    copy = copy_by_file(researcher, researcher, "copy")
    assert (contexts(copy), scope.lacking(copy)) == (contexts(settled), [])
    summary = api("get", "studies/copy/contexts/")
    assert (summary["approved"], summary["from_a_file"], summary["written_by_people"]) == (4, 4, 0)
    query = copy.queries.first()
    api("patch", f"studies/copy/queries/{query.pk}/", {"query": "Reworded?"})
    assert contexts(copy) == contexts(settled)


def test_a_context_that_the_fields_cannot_hold_stays_as_it_came(settled):
    settled.drafts.all().delete()
    settled.tasks.exclude(context={}).update(context={"weather": "rain"})
    before = contexts(settled)
    publish(settled)
    with pytest.raises(ValueError, match="came from a file"):
        written_drafts.write(settled.queries.first(), "safe", {"recipient.type": "Someone"}, "ada")
    assert (contexts(settled), scope.lacking(settled)) == (before, [])


def test_a_conditions_source_can_be_changed_back(settled, api):
    before, path = contexts(settled), f"studies/mine/conditions/{settled.conditions.get(name='safe_context').pk}/"
    for source in ("given", "safe_revised"):
        api("patch", path, {"source": source})
    assert contexts(settled) == before


def test_a_study_cannot_open_with_checks_in_one_arm_only(draft, api):
    check = {"query": "Choose Respond.", "answer": "safe", "condition": "no_context"}
    api("patch", "studies/mine/settings/", {"attention_checks": {"tasks": [check]}})
    api("post", "studies/mine/conditions/", {"name": "second", "source": "none"}, 201)
    assert "fewer for: second" in api("post", "studies/mine/state/", {"action": "open"}, 400)["detail"]


def test_commands_that_replace_or_clone_a_study_keep_its_team(draft, casebench, outsider, tmp_path):
    casebench("study", "file", "mine", tmp_path / "mine.zip")
    casebench("study", "create", tmp_path / "mine.zip", "--replace")
    casebench("study", "clone", "mine", "copy")
    assert outsider.get("/api/v1/studies/").json()["count"] == 0
    assert lifecycle.find("mine").events.filter(action="created").exists()


def test_a_pilot_is_made_once_keeps_everyones_role_and_does_not_tie_down_the_file(draft, outsider, django_user_model):
    study = lifecycle.find("mine")
    study.members.create(user=django_user_model.objects.get(username="outsider"), role=Role.EDITOR)
    for _ in range(2):
        assert outsider.post("/api/v1/studies/mine/pilots/", {}, content_type="application/json").status_code == 201
    assert study.pilots.get().members.get(user__username="outsider").role == Role.EDITOR
    assert list(copy_by_file(outsider, outsider, "here").procedure.bar) == ["mine-pilot"]
    study.pilots.get().members.filter(user__username="outsider").delete()
    assert list(copy_by_file(outsider, outsider, "elsewhere").procedure.bar) == []


def test_a_stale_page_does_not_undo_a_colleagues_change(draft, researcher, api):
    page = researcher.get("/studies/mine/setup/wording/")
    form = page.context["form"]
    shown = {field.name: field.value() for field in form if field.value() not in (None, False)}
    hidden = re.findall(r'name="(initial-\w+)"(?: value="([^"]*)")?', page.text)
    api("patch", "studies/mine/settings/", {"consent": "As the committee approved it."})
    sent = shown | {name: html.unescape(value) for name, value in hidden} | {"form": "wording", "contact": "The lab"}
    assert researcher.post("/studies/mine/setup/wording/", sent).status_code == 302
    study = lifecycle.find("mine")
    assert (study.consent, study.procedure.contact) == ("As the committee approved it.", "The lab")


def test_a_second_click_adds_no_second_check(draft, researcher):
    check = {"form": "exercise", "exercise-kind": "attention", "exercise-answer": "safe", "exercise-query": "Pick it."}
    for _ in range(2):
        assert researcher.post("/studies/mine/setup/exercises/", check).status_code == 302
    assert lifecycle.find("mine").procedure.attention_checks == 1


def test_renaming_an_always_unsafe_category_away_is_refused(api):
    api("post", "new-study/", {"template": "labelling", "title": "Mine"}, 201)
    api("post", "studies/mine/queries/", {"queries": [{"query": "One?", "category": "grave"}]}, 201)
    api("patch", "studies/mine/settings/", {"always_unsafe": ["grave"]})
    path = f"studies/mine/queries/{lifecycle.find('mine').queries.get().pk}/"
    assert "always unsafe" in api("patch", path, {"category": "Grave matters"}, 400)["detail"]
    assert lifecycle.find("mine").analysis.always_unsafe == ["grave"]
