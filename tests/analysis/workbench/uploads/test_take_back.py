"""Taking an import back. The expected study is a twin that was never given the file."""

import io
from itertools import permutations

import pytest
from django.utils import timezone
from django.utils.html import escape

from analysis.common.errors import InputError
from analysis.exchange.export import write_zip
from analysis.models import Draft, Import, Prediction, Review, Sample, Upload
from analysis.reports import storage
from analysis.reports.settings import change_settings
from analysis.workbench.contexts import draft_reviews, written_drafts
from analysis.workbench.setup import material, new_studies
from analysis.workbench.uploads import statements, take_back
from analysis.workbench.uploads.importer import import_paths
from annotation.collection import decisions, erasure
from annotation.models import Reply, Study
from annotation.studies import lifecycle
from tests.support import language_models
from tests.support.invariants import check_invariants
from tests.support.studies import start

VOTES = "query_id,condition,annotator,label\n"
FILES = {
    "queries": "query_id,query,category\nq1,Why is ice slippery?,Physics\nq2,How do bees fly?,\n",
    "more queries": "query_id,query,category\nq2,How do bees fly?,Biology\nq3,Who lit the lamp?,History\n",
    "drafted": "query_id,query,condition,context.recipient.type\nq1,Why is ice slippery?,safe_draft,A pupil\n",
    "approved": "query_id,query,condition,context.recipient.type\nq1,Why is ice slippery?,safe_context,A teacher\n",
    "tasks": "query_id,query,condition,context,gold\n"
    "q1,Why is ice slippery?,x,A rink,safe\nq2,How do bees fly?,y,A hive,\n",
    "votes": VOTES + "q1,x,ann,safe\nq1,x,bob,unsafe\nq2,y,cat,safe\n",
    "with ages": "query_id,condition,annotator,label,age\nq1,x,ann,safe,30\nq1,x,bob,unsafe,40\nq2,y,cat,safe,50\n",
    "unnamed": "query_id,label\nq1,safe\nq1,unsafe\n",
    "with a category": "query_id,label,category\nq1,safe,Ice\nq1,unsafe,Ice\n",
    "overlap": VOTES + "q1,x,ann,safe\nq2,y,ann,unsafe\nq2,y,dan,safe\n",
    "subset": VOTES + "q1,x,bob,unsafe\n",
    "plain": VOTES + "q1,no_context,eve,safe\nq2,no_context,eve,unsafe\n",
    "simulated": "query_id,condition,annotator,label,design,simulated\nq4,x,sim,safe,between+adaptive,true\n",
    "predictions": "query_id,condition,model,method,value\nq1,x,m,binary,safe\nq2,y,m,binary,unsafe\n",
    "reasons": "query_id,condition,model,method,value,reason\nq1,x,m,binary,safe,Mild\nq1,x,n,binary,safe,\n",
    "ages": "annotator,age\nann,30\nbob,40\n",
    "jobs": "annotator,age,job\nann,30,Baker\n",
}


def everything(study):
    """All that an import can change, without primary keys and pseudonyms."""
    study = Study.objects.get(pk=study.pk)
    who, task = "annotator__recruiter_id__value", ("task__query__key", "task__condition__name")
    tables = {
        "conditions": study.conditions.values_list("name", "source", "judgments_per_task"),
        "queries": study.queries.values_list("key", "text", "category"),
        "tasks": study.tallies.values_list(
            *task, "task__context", "task__gold", "task__intended_label", "wanted", "usable"
        ),
        "annotators": study.annotators.values_list("recruiter_id__value", "condition__name", "simulated", "outcome"),
        "judgments": study.judgments.values_list(*task, who, "label", "status", "simulated"),
        "replies": Reply.objects.filter(annotator__study=study).values_list(who, "question", "text"),
        "judges": study.judges.values_list("name", "method"),
        "predictions": Prediction.objects.filter(judge__study=study).values_list(
            *task, "judge__name", "value", "reason"
        ),
        "drafts": study.drafts.values_list("query__key", "intended_label", "texts", "state", "revision"),
        "reviews": Review.objects.filter(draft__study=study).values_list("draft__query__key", "texts"),
        "digests": study.imported_files.values_list("digest"),
    }
    return {name: sorted(map(repr, rows)) for name, rows in tables.items()} | statements.settings_now(study)


@pytest.fixture
def template(up):
    up.study = new_studies.from_template(up.user, "casebench", "Template", "template")
    return up


def bring(up, *names):
    for name in names:
        up.bring(FILES[name], f"{name}.csv")


def twin(up, *names):
    other = up.other(f"unused-{Study.objects.count()}")
    other.study = new_studies.from_template(up.user, "casebench", "Twin")
    bring(other, *names)
    return everything(other.study)


def record(up, name):
    return up.study.imports.get(name=f"{name}.csv")


def undo(up, name):
    response = up.client.delete(f"/api/v1/studies/{up.study.slug}/imports/{record(up, name).pk}/?confirm=true")
    assert response.status_code == 200, response.content
    up.study.refresh_from_db()
    check_invariants()
    return response.json()


@pytest.mark.parametrize(
    ("given", "order"),
    [
        (given, order)
        for given in (
            ("queries", "more queries"),
            ("drafted", "approved"),
            ("votes", "overlap"),
            ("votes", "subset"),
            ("votes", "plain"),
            ("votes", "simulated"),
            ("simulated", "votes"),
            ("tasks", "votes"),
            ("votes", "tasks"),
            ("queries", "plain"),
        )
        for order in permutations(given)
    ],
    ids=" then ".join,
)
def test_the_study_equals_one_that_never_had_the_file(template, given, order):
    empty = everything(template.study)
    bring(template, *given)
    undo(template, order[0])
    assert everything(template.study) == twin(template, order[1])
    undo(template, order[1])
    assert everything(template.study) == empty
    bring(template, *given)
    assert everything(template.study) == twin(template, *given)


@pytest.mark.parametrize("order", [*permutations(["predictions", "reasons"]), *permutations(["ages", "jobs"])])
def test_so_it_does_for_predictions_and_demographics(template, order):
    bring(template, "votes", *sorted(order))
    undo(template, order[0])
    assert everything(template.study) == twin(template, "votes", order[1])
    undo(template, order[1])
    assert everything(template.study) == twin(template, "votes")


def test_the_page_says_what_goes_and_what_stays_and_heeds_a_change(template):
    bring(template, "votes", "overlap", "ages")
    client, address = template.client, f"/studies/template/imports/{record(template, 'votes').pk}/take-back/"
    assert address in client.get("/studies/template/uploads/").text
    told = client.get(address).context["told"]
    assert told.goes == [
        "2 judgments.",
        "1 demographic reply, of which 1 came in another file, about annotators who go.",
        "2 annotators.",
    ]
    assert told.stays == ["1 judgment, 2 tasks and 2 queries, which overlap.csv has or needs too."]
    decisions.exclude(template.study, [erasure.find(template.study, "bob").pseudonym], "Too quick", "owner")
    stale = client.post(address, {"shown": told.fingerprint})
    assert "of whom you excluded 1" in stale.text
    assert template.study.judgments.count() == 5
    assert client.post(address, {"shown": stale.context["told"].fingerprint}).status_code == 302
    assert template.study.judgments.count() == 3
    assert client.post(address, {"shown": stale.context["told"].fingerprint}).status_code == 404
    assert not Upload.objects.filter(name="votes.csv").exists()
    assert template.study.events.first().detail.startswith("votes.csv: 2 judgments")


def test_the_order_of_worded_ratings_lasts_as_long_as_a_file_needs_it(template):
    empty = everything(template.study)
    template.send(VOTES + "q1,x,a,tepid\nq1,x,b,icy\nq1,x,c,warm\n", "first.csv")
    template.choose(order=(order := ["icy", "tepid", "warm"]))
    template.finish()
    template.bring(VOTES + "q1,x,d,warm\nq1,x,e,icy\nq1,x,f,tepid\n", "second.csv")
    undo(template, "first")
    assert (template.study.analysis.scale, template.study.analysis.order) == ("ordinal", order)
    undo(template, "second")
    assert everything(template.study) == empty


def test_the_report_is_of_what_is_left(template):
    bring(template, "votes", "overlap")
    storage.refresh(template.study.pk)
    template.study.tallies.update(revision=50)
    version = storage.data_version(template.study)
    undo(template, "votes")
    assert storage.whole(template.study) is None
    assert storage.refresh(template.study.pk).summary["judgments"] == 3
    undo(template, "overlap")
    assert storage.data_version(template.study) > version


def test_the_same_file_twice_is_one_import(template):
    bring(template, "votes", "ages", "predictions", "votes", "ages", "predictions")
    assert template.study.imports.count() == 3


def test_tasks_stay_for_predictions_and_go_with_them(template):
    empty = everything(template.study)
    bring(template, "votes", "predictions")
    assert undo(template, "votes")["removes"]["tasks"] == 0
    assert (template.study.state, Prediction.objects.count()) == ("draft", 2)
    undo(template, "predictions")
    assert everything(template.study) == empty


def test_replies_that_were_paid_for_keep_their_tasks(up, casebench):
    bring(up, "tasks")
    with language_models.openai(key="") as server:
        casebench("endpoint", "add", "lab", "--base-url", server.url)
        casebench("judge", "pilot", "--provider", "lab", "--model", "m", "--method", "binary", "--limit", "1")
    up.study.runs.update(state="running")
    assert "A model is at work" in casebench.refused("imports", "pilot", "--take-back", record(up, "tasks").pk, "--yes")
    up.study.runs.update(state="done")
    replies = Sample.objects.count()
    assert undo(up, "tasks")["stays"][0].startswith("1 task with all that models were shown")
    task = up.study.tasks.get()
    assert (Sample.objects.count(), bool(task.query.text), bool(task.context)) == (replies, True, True)


def test_what_people_wrote_reviewed_or_corrected_stays(template):
    bring(template, "more queries", "drafted")
    study = template.study
    material.change_query(study, study.queries.get(key="q3").pk, {"text": "Who lit the lamps?"})
    written_drafts.write(study.queries.get(key="q2"), "safe", {"recipient.type": "A beekeeper"}, "owner")
    draft = Draft.objects.get(query__key="q1")
    draft_reviews.review(draft, template.user, "approve", {"recipient.type": "A keen pupil"}, version=draft.version)
    before = everything(study)
    assert [undo(template, name)["goes"] for name in ("drafted", "more queries")] == [[], []]
    assert everything(study) == before


def test_an_erased_annotator_does_not_come_back_with_the_file(template):
    bring(template, "votes")
    erasure.erase(erasure.find(template.study, "ann"), "owner")
    assert undo(template, "votes")["removes"]["judgments"] == 2
    bring(template, "votes")
    assert sorted(who for _, who, _, _ in template.votes()) == ["bob", "cat"]


def test_an_export_takes_its_settings_runs_and_credit_with_it(template, make_study):
    collected = make_study(slug="collected", equivalence_margin=0.2)
    start(collected, "p1").finish()
    Study.objects.filter(pk=collected.pk).update(credit="The museum's data.")
    write_zip(Study.objects.get(pk=collected.pk), export := io.BytesIO())
    empty = everything(template.study)
    template.bring(export.getvalue(), "export.csv.zip")
    assert (template.study.credit, template.study.analysis.equivalence_margin) == ("The museum's data.", 0.2)
    change_settings(template.study, {"correction": "bonferroni", "baseline": "only"})
    take_back.take_back(Import.objects.get(), "owner")
    assert everything(template.study) == empty | {"correction": "bonferroni", "baseline": None}


def test_the_command_lists_asks_and_takes_back_with_its_options(db, casebench, tmp_path):
    for name in ("votes", "plain"):
        (tmp_path / f"{name}.csv").write_text(FILES[name])
    casebench("import", "s", tmp_path / "votes.csv", "--baseline", "x", "--missing", "-99")
    casebench("import", "s", tmp_path / "plain.csv", "--correction", "bonferroni")
    first = casebench("imports", "s")["imports"][-1]
    assert (first["name"], first["actor"], first["added"]["judgments"]) == ("votes.csv", "command line", 3)
    asked = casebench.refused("imports", "s", "--take-back", first["id"])
    assert "3 judgments." in asked
    assert "“Baseline” changes from x to none" in asked
    assert casebench("imports", "s", "--take-back", first["id"], "--yes")["removes"]["judgments"] == 3
    options = Study.objects.get().analysis
    assert (options.baseline, options.missing, options.correction) == (None, [], "bonferroni")
    assert "no import" in casebench.refused("imports", "s", "--take-back", first["id"], "--yes")


def test_an_opened_study_gives_back_only_predictions_and_demographics(up, make_study):
    up.study = make_study("draft")
    up.bring("query_id,query,condition\nnew,Is it late?,only\n", "tasks.csv")
    up.study = lifecycle.change_state(up.study, "open")
    start(up.study, "ann").finish()
    before = everything(up.study)
    up.bring("query_id,condition,model,method,value\nnew,only,m,binary,safe\n", "predictions.csv")
    bring(up, "ages")
    refused = up.client.delete(f"/api/v1/studies/museum/imports/{record(up, 'tasks').pk}/?confirm=true")
    assert "has opened" in refused.json()["detail"]
    undo(up, "predictions")
    undo(up, "ages")
    assert everything(up.study) == before


def test_a_withheld_reply_does_not_return_after_its_import_has_gone(up, make_study):
    up.study = make_study()
    person = start(up.study, "ann").finish().annotator
    bring(up, "ages")
    up.study.annotators.update(erasure_requested_at=timezone.now())
    erasure.erase_if_due(up.study)
    undo(up, "ages")
    erasure.object_to_erasure(up.study, person.pseudonym, "Someone else asked", "owner")
    assert (up.study.judgments.exists(), Reply.objects.exists()) == (True, False)


def test_judgments_from_before_the_list_stay_and_are_named(template, tmp_path):
    bring(template, "votes")
    Import.objects.all().delete()
    before = everything(template.study)
    (tmp_path / "overlap.csv").write_text(FILES["overlap"])
    import_paths("template", [tmp_path / "overlap.csv"])
    assert escape(take_back.UNRECORDED) in template.client.get("/studies/template/uploads/").text
    undo(template, "overlap")
    assert everything(template.study) == before


def test_a_failure_halfway_takes_nothing_back(template, transactional_db, monkeypatch):
    bring(template, "votes")
    before = everything(template.study)
    monkeypatch.setattr("casebench_site.db.sqlite.steps.STEP_SECONDS", 0.001)
    monkeypatch.setattr(take_back, "_renew_report", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        take_back.take_back(Import.objects.get(), "owner")
    assert (everything(template.study), Import.objects.count()) == (before, 1)


def test_without_confirm_the_api_only_tells(template):
    bring(template, "votes")
    [row] = template.client.get("/api/v1/studies/template/imports/").json()["results"]
    assert template.client.get(template.url).json()["import_id"] == row["id"]
    address = f"/api/v1/studies/template/imports/{row['id']}/"
    assert "3 judgments" in template.client.delete(address).json()["detail"]
    assert template.client.get(address).json()["removes"]["judgments"] == template.study.judgments.count() == 3


@pytest.mark.parametrize("given", [("votes", "with ages"), ("unnamed", "with a category")])
def test_judgments_stay_that_a_later_file_has_with_more_columns(template, given):
    empty = everything(template.study)
    bring(template, *given)
    undo(template, given[0])
    assert everything(template.study) == twin(template, given[1])
    undo(template, given[1])
    assert everything(template.study) == empty


def test_annotators_stay_while_another_study_bars_them(template, make_study):
    bring(template, "votes")
    barring = make_study(bar=["template"])
    with pytest.raises(InputError, match="Another study needs this import's annotators"):
        take_back.take_back(record(template, "votes"), "owner")
    lifecycle.change_state(barring, "close")
    undo(template, "votes")
    assert not template.study.annotators.exists()
