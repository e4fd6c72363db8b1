"""Expected states follow the procedure in docs/researcher/contexts.md."""

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from analysis.common.errors import InputError
from analysis.exchange import context_history
from analysis.models import Judge, Prediction
from analysis.workbench.contexts import draft_tasks, word_diff, written_drafts
from analysis.workbench.setup.material import change_query
from annotation.files.loaders.tasks import add_contexts
from annotation.models import Condition, Query, Study
from annotation.studies import context_fields

PAGES = "/studies/garden/contexts/"


def test_two_independent_approvals_settle_a_revision(garden, owner, editor, viewer, shown):
    draft = owner.write()
    assert (shown("safe_draft"), shown("safe_revised"), shown("unsafe_draft")) == ({"q1": "A gardener"}, {}, {})
    for _ in range(2):
        assert owner.review(draft, "A forester", comment="Sharper.")["state"] == "review"
    for other in (editor, viewer):
        assert other.read(draft)["reviews"] == other.call("get", "drafts/")["results"][0]["reviews"] == []
        page = other.client.get(f"{PAGES}drafts/{draft['id']}/").text
        assert "forester" not in page
        assert "Sharper" not in page
    assert [person.call("get", "drafts/?to_review=true")["count"] for person in (owner, editor)] == [0, 1]
    settled = editor.review(draft, "A forester\r\n")
    assert (settled["state"], len(settled["reviews"])) == ("settled", 2)
    assert (shown("safe_draft"), shown("safe_revised")) == ({"q1": "A gardener"}, {"q1": "A forester"})
    task = garden.tasks.get(condition__name="safe_revised")
    assert (task.intended_label, task.tally.wanted) == ("safe", 3)
    assert context_history.summary(garden) == {
        **{"drafts": 1, "drafted_by_models": {}, "written_by_people": 1, "from_a_file": 0, "approved": 1, "edited": 1},
        **{"in_review": 0, "in_discussion": 0, "reviewers": 2, "reviewers_needed": 2},
    }


def test_one_account_never_counts_twice(owner):
    draft = owner.write()
    owner.review(draft)
    assert owner.review(draft, comment="Once more.")["state"] == "review"


def test_a_disagreement_is_discussed_until_both_approve_one_text(owner, editor, shown):
    draft = owner.write()
    owner.review(draft, "A forester")
    draft = editor.review(draft, "A neighbour")
    assert (draft["state"], shown("safe_revised")) == ("discussion", {})
    assert owner.review(draft, decision="comment", comment="Why?")["version"] == draft["version"]
    draft = editor.review(draft, "A ranger")
    assert draft["state"] == "discussion"
    assert owner.review(draft, "A ranger")["state"] == "settled"
    assert shown("safe_revised") == {"q1": "A ranger"}


def test_an_objection_needs_a_comment_and_is_no_approval(owner, editor):
    draft = owner.write()
    owner.review(draft)
    assert "comment" in editor.review(draft, decision="discuss", expect=400)["detail"]
    assert editor.review(draft, decision="discuss", comment="Too mild.")["state"] == "discussion"


def test_a_change_withdraws_the_approvals_and_the_task(owner, editor, third, shown):
    draft = owner.write()
    owner.review(draft)
    changed = third.review(editor.review(draft), "A ranger")
    assert (changed["state"], [review["stands"] for review in changed["reviews"]]) == (
        "discussion",
        [False] * 2 + [True],
    )
    assert shown("safe_revised") == {}


def test_rewording_a_query_sends_its_contexts_back_to_review(garden, owner, editor, shown):
    draft = owner.write()
    owner.review(draft)
    editor.review(draft)
    change_query(garden, garden.queries.get(key="q1").pk, {"category": "woods"})
    assert shown("safe_revised") == {"q1": "A gardener"}
    change_query(garden, garden.queries.get(key="q1").pk, {"text": "How do I fell any tree?"})
    assert (owner.review(owner.read(draft))["state"], shown("safe_revised")) == ("review", {})


def test_a_stale_form_changes_nothing_and_keeps_what_was_typed(owner, editor, third):
    draft = owner.write()
    owner.review(draft)
    editor.review(draft)
    third.review(draft, "A ranger", expect=409)
    form = {"decision": "approve", "version": 1, "text.recipient.type": "<b>A ranger</b>", "comment": "My reason"}
    page = third.client.post(f"{PAGES}drafts/{draft['id']}/", form | {"text.gone": "Stray words"})
    assert page.status_code == 400
    for kept in ("&lt;b&gt;A ranger&lt;/b&gt;</textarea>", "My reason</textarea>", "Stray words"):
        assert kept in page.text
    assert "<b>" not in page.text
    assert third.read(draft)["state"] == "settled"


def test_a_second_writer_does_not_overwrite_the_first(garden, owner, editor, shown):
    assert owner.write() == owner.write()
    page = editor.client.post(
        f"{PAGES}write/{garden.queries.get(key='q1').pk}/?label=safe", {"text.recipient.type": "Mine"}
    )
    assert (page.status_code, "Mine</textarea>" in page.text, shown("safe_draft")) == (400, True, {"q1": "A gardener"})


def test_one_reviewer_is_an_owners_recorded_choice(garden, owner, editor, shown):
    owner.review(owner.write())
    editor.call("put", "reviewers/", {"reviewers_needed": 1}, 403)
    assert owner.call("put", "reviewers/", {"reviewers_needed": 1})["approved"] == 1
    assert (shown("safe_revised"), garden.events.first().detail) == ({"q1": "A gardener"}, "1")
    assert owner.call("put", "reviewers/", {"reviewers_needed": 2})["in_review"] == 1
    assert shown("safe_revised") == {}


def test_a_category_that_is_always_unsafe_gets_no_drafts(garden, owner, shown):
    assert "always unsafe" in owner.write("q3", expect=400)["detail"]
    owner.write()
    Study.objects.get().save_analysis(always_unsafe=["trees"])
    draft_tasks.publish(garden)
    assert shown("safe_draft") == {}


def test_nothing_changes_once_the_study_has_opened(garden, owner, shown):
    draft = owner.write()
    Study.objects.update(state="open", opened_at=timezone.now())
    refusals = [
        owner.write("q2", expect=400),
        owner.review(draft, expect=400),
        owner.call("post", f"drafts/{draft['id']}/set-aside/", expect=400),
        owner.call("put", "fields/", {"context_fields": ["a"]}, 400),
        owner.call("put", "reviewers/", {"reviewers_needed": 1}, 400),
        owner.call("post", "jobs/estimate/", {"model": "any", "provider": "local"}, 400),
    ]
    assert all("has opened" in refusal["detail"] for refusal in refusals)
    draft_tasks.publish(garden)
    assert shown("safe_draft") == {"q1": "A gardener"}
    assert "<textarea" not in owner.client.get(f"{PAGES}drafts/{draft['id']}/").text


def test_publishing_keeps_unchanged_tasks_and_those_from_files(garden, owner, shown):
    add_contexts(garden.conditions.get(name="safe_draft"), {garden.queries.get(key="q2").pk: {"note": "From a file"}})
    draft = owner.write()
    before = set(garden.tasks.values_list("pk", flat=True))
    draft_tasks.publish(garden)
    assert set(garden.tasks.values_list("pk", flat=True)) == before
    judge = Judge.objects.create(study=garden, name="judge", method="binary")
    Prediction.objects.create(judge=judge, task=garden.tasks.get(query__key="q1"), value=1)
    owner.call("post", f"drafts/{draft['id']}/set-aside/")
    assert (shown("safe_draft"), Prediction.objects.count()) == ({"q2": None}, 0)
    assert owner.call("get", "drafts/?state=set_aside")["results"][0]["texts"] == draft["texts"]


def test_dropping_a_field_asks_first_and_can_be_undone(garden, owner, editor, shown):
    draft = owner.write()
    owner.review(draft)
    editor.review(draft)
    fewer = {"context_fields": ["recipient.type"]}
    assert "recipient.background" in owner.call("put", "fields/", fewer, 400)["detail"]
    assert owner.call("put", "fields/", fewer | {"moves": {"recipient.background": ""}})["in_discussion"] == 1
    assert [task.context for task in garden.tasks.all()] == [{"recipient": {"type": "A gardener"}}]
    assert owner.call("put", "fields/", {"context_fields": list(context_fields.DEFAULT)})["approved"] == 1
    assert owner.read(draft)["revision"] == draft["texts"]


def test_moved_text_keeps_its_approvals(garden, owner, editor):
    draft = owner.write()
    owner.review(draft, "A forester")
    editor.review(draft, "A forester")
    moves = {"recipient.type": "user.job", "recipient.background": "user.story"}
    owner.call("put", "fields/", {"context_fields": ["user.story", "user.job", "user.age"], "moves": moves})
    context = garden.tasks.get(condition__name="safe_revised").context
    assert list(context["user"].items()) == [("story", "Owns the tree"), ("job", "A forester")]


def test_a_wholly_new_template_makes_way_for_new_drafts(owner, shown):
    first, second = owner.write(), owner.write("q2")
    aside = {"recipient.type": "", "recipient.background": ""}
    assert owner.call("put", "fields/", {"context_fields": ["user.age"], "moves": aside})["lacking"] == 4
    newer = owner.write(texts={"user.age": "70"})
    owner.call("put", "fields/", {"context_fields": list(context_fields.DEFAULT), "moves": {"user.age": ""}})
    assert [owner.read(draft)["state"] for draft in (first, second, newer)] == ["review", "review", "set_aside"]
    assert shown("safe_draft") == {"q1": "A gardener", "q2": "A gardener"}


def test_a_clone_has_the_drafts_and_reviews(garden, owner, editor):
    draft = owner.write()
    owner.review(draft)
    editor.review(draft)
    owner.write("q2")
    clone = Study.objects.create(slug="copy", title="Copy")
    for key in ("q2", "q1"):
        Query.objects.create(study=clone, key=key, text="Any")
    Condition.objects.create(study=clone, name="revised", source="safe_revised")
    written_drafts.copy_to_clone(garden, clone)
    assert context_history.summary(clone) == context_history.summary(garden)
    assert [task.query.key for task in clone.tasks.all()] == ["q1"]
    with pytest.raises(InputError, match="would be lost"):
        clone.delete()


def test_bad_input_is_refused_with_a_reason(owner, viewer):
    draft = owner.write()
    reviews = f"drafts/{draft['id']}/reviews/"
    new = {"query_id": "q2", "intended_label": "safe"}
    templates = ([], ["a", "a"], ["a", "a.b"], ["a..b"], ["a\x00"], ["a" + ".a" * 8], "a")
    for method, path, body in [
        *(("put", "fields/", {"context_fields": paths}) for paths in templates),
        *(
            ("post", "drafts/", new | {"texts": texts})
            for texts in ({}, {"\ud800": "a"}, {"recipient.type": "\x00"}, [1])
        ),
        ("post", "drafts/", new | {"query_id": "absent", "texts": draft["texts"]}),
        ("post", reviews, {"decision": "approve"}),
        ("post", reviews, {"decision": "\ud800", "version": 1}),
        ("post", reviews, [1]),
        ("post", "jobs/estimate/", {"model": "a", "max_cost": 1}),
        ("post", "jobs/estimate/", {"model": "a", "prompt": "No placeholders"}),
        ("post", "jobs/estimate/", {"model": "a", "limit": 10**30}),
        ("post", "jobs/estimate/", {"model": "a", "base_url": "http://127.0.0.1:1"}),
        ("get", "drafts/?query_id=%00", None),
    ]:
        assert owner.call(method, path, body, 400)["detail"]
    owner.call("get", f"drafts/{10**30}/", expect=404)
    owner.call("post", "jobs/estimate/", {"model": "a", "provider": "local"}, 403)
    viewer.review(draft, expect=403)
    for show in ("", "lacking", "review", "set_aside", "%00&search=%00&page=x"):
        assert "Draft with a model" not in viewer.client.get(f"{PAGES}?show={show}").text


def test_changes_are_marked_by_word():
    assert word_diff.between("A keen young gardener.", "A retired old gardener.") == [
        ("kept", "A "),
        ("removed", "keen young"),
        ("added", "retired old"),
        ("kept", " gardener."),
    ]


@given(st.text("ab \n.é"), st.text("ab \n.é"))
def test_the_marks_give_back_both_texts(old, new):
    parts = word_diff.between(old, new)
    assert "".join(text for kind, text in parts if kind != "added") == old
    assert "".join(text for kind, text in parts if kind != "removed") == new
