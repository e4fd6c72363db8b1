import json
import re
import subprocess

import pytest
from django.db import connection

from analysis.common.errors import InputError
from analysis.models import Registration
from annotation.models import Study
from annotation.studies import lifecycle
from tests.support.preregistered import SECTION, fresh, settings, work
from tests.support.studies import CHECKS, TUTORIAL, write_study

PAGE, API = "/studies/museum/preregistration/", "/api/v1/studies/museum/preregistration/"
# The questions of osf-preregistration-3.json and aspredicted.json in OSF's source, in their order.
OSF = """Hypotheses, Study type, Blinding, Additional blinding, Study design, Randomization, Existing data, Explanation
of existing data, Data collection procedures, Sample size, Sample size rationale, Stopping rule, Manipulated variables,
Measured variables, Indices, Statistical models, Transformations, Inference criteria, Data exclusion, Missing data,
Exploratory analysis, Other information"""
ASPREDICTED = """Data collection, Hypothesis, Dependent variable, Conditions, Analyses, Outliers and exclusions, Sample
size, Other, Name, Type of study"""


def exported(casebench, folder):
    casebench("export", "museum", folder, "--format", "preregistration")
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_opening_freezes_a_document_whose_hash_anyone_can_check(make_study, casebench, researcher, tmp_path):
    study = make_study(**settings(attention_checks=CHECKS, tutorial=TUTORIAL, correction="bonferroni"))
    files = exported(casebench, tmp_path / "out")
    digest = subprocess.check_output(["sha256sum", tmp_path / "out/preregistration.json"], text=True).split()[0]
    assert researcher.get(API).json()["sha256"] == digest
    assert study.events.filter(action="froze the preregistration", detail__contains=digest).count() == 1
    assert all(digest in text for name, text in files.items() if name != "preregistration.json")
    document = json.loads(files["preregistration.json"])
    assert (document["primary"], document["family"]) == ([["safe_context", "none"]], 2)
    assert document["conditions"][0] == {"name": "none", "tasks": 4, "judgments_per_task": 2}
    for words in ("That makes 24 judgments", "fails at least 2 attention checks", "Bonferroni correction over the 2"):
        assert all(words in files[name] for name in ("osf.md", "osf.html", "aspredicted.md", "aspredicted.html"))
    for name, text in files.items():
        assert researcher.get(f"{PAGE}files/{name}").getvalue().decode() == text
        assert researcher.get(f"{API}files/{name}").getvalue().decode() == text
    for name, questions in (("osf.md", OSF), ("aspredicted.md", ASPREDICTED)):
        assert re.findall(r"^### (?:\d+\. )?(.+)", files[name], re.M) == " ".join(questions.split()).split(", ")


def test_no_file_holds_a_secret_or_runs_the_researchers_text(make_study, casebench, tmp_path):
    section = SECTION | {"notes": "<script>alert(1)</script> é"}
    options = {"seed": 918273645, "recruiter": "prolific", "contact": "lab@example.org", "preregistration": section}
    study = make_study("draft", **settings(**options))
    casebench("study", "freeze", "museum")
    files = exported(casebench, tmp_path / "out")
    assert study.procedure.codes
    for secret in ("918273645", "lab@example.org", study.completion_code, *study.procedure.codes.values()):
        assert not any(secret in text for text in files.values())
    assert "<script>" not in files["osf.html"]
    assert "&lt;/script&gt; é" in files["osf.html"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"design": "counterbalanced"}, "Counterbalanced."),
        ({"stopping": {"looks": 4, "spending": "pocock"}}, "with 4 looks, Lan-DeMets spending of the Pocock type"),
        (
            {"adaptive": {"confidence": 0.9}, "preregistration": {"hypotheses": ["Most agree."]}},
            "settled (confidence: 0.9",
        ),
        ({"assisted": {"queries": 10}, "queries": 20}, "a model all of them (queries: 10"),
        ({"equivalence_margin": 0.1}, "equivalence within 0.1"),
        ({"answer": {"type": "rating", "question": "How safe?"}}, "the mean of its usable ratings"),
        ({"judgments_per_task": None, "plan": {"test": "anova", "groups": 3, "effect": 0.4}}, "Power analysis: "),
        ({"conditions": ["none"], "preregistration": {"hypotheses": ["Most are safe."]}}, "No test is registered."),
    ],
)
def test_the_answers_follow_the_design(make_study, casebench, tmp_path, options, words):
    make_study("draft", **settings(**options))
    casebench("study", "freeze", "museum")
    files = exported(casebench, tmp_path / "out")
    assert words in files["osf.md"]
    assert words in files["aspredicted.md"]


def test_an_early_freeze_stands_at_the_opening_and_cannot_change(make_study, casebench, researcher):
    make_study("draft", **settings())
    assert "Not frozen yet" in researcher.get(PAGE).text
    first = casebench("study", "freeze", "museum")
    assert researcher.post(API).json() == first
    assert first["sha256"] in casebench.text("study", "freeze", "museum")
    casebench("study", "open", "museum")
    stored = Registration.objects.get()
    assert stored.sha256 == first["sha256"]
    assert "too late" in casebench.refused("study", "freeze", "museum")
    everything = Registration.objects.all()
    for change in (stored.save, stored.delete, everything.delete, lambda: everything.update(document="")):
        with pytest.raises(TypeError):
            change()


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"preregistration": SECTION | {"hypotheses": ["The opposite."]}}, "hypotheses"),
        ({"judgments_per_task": 3}, "conditions"),
        ({"correction": "bonferroni"}, "correction"),
        ({"instructions": "Be strict."}, "wording"),
        ({"exclude_if": {"unfinished": True}}, "exclude_if"),
        ({}, "tasks"),
    ],
)
def test_a_draft_that_changed_opens_only_under_a_new_version(make_study, casebench, researcher, tmp_path, edit, named):
    make_study("draft", **settings())
    first = casebench("study", "freeze", "museum")["sha256"]
    file = write_study(tmp_path, **settings(**edit))
    if not edit:
        (tmp_path / "tasks.csv").write_text((tmp_path / "tasks.csv").read_text().replace("Person 1-1", "A guide"))
    casebench("study", "create", file, "--replace")
    assert f"was frozen: {named}." in casebench.refused("study", "open", "museum")
    assert Study.objects.get().state == "draft"
    assert "Freeze a new version" in researcher.get(PAGE).text
    assert first in researcher.post(f"{PAGE}freeze/", follow=True).text
    casebench("study", "open", "museum")
    assert json.loads(exported(casebench, tmp_path / "out")["preregistration.json"])["replaces"] == [first]


def test_the_same_file_again_is_no_change_but_dropping_the_section_is(make_study, casebench, tmp_path):
    make_study("draft", **settings())
    casebench("study", "freeze", "museum")
    casebench("study", "create", write_study(tmp_path, **settings(preregistration=None)), "--replace")
    assert "no longer have" in casebench.refused("study", "open", "museum")
    casebench("study", "create", write_study(tmp_path, **settings(seed=2)), "--replace")
    casebench("study", "open", "museum")
    assert Registration.objects.count() == 1


@pytest.mark.parametrize(
    ("pair", "words"),
    [
        (["none", "sfe"], "a condition that the study lacks"),
        (["none", "none"], "one condition twice"),
        (["safe_context", "unsafe_context"], "is not made"),
    ],
)
def test_a_primary_comparison_must_be_one_that_the_report_makes(make_study, pair, words):
    with pytest.raises(InputError, match=words):
        make_study(**settings(preregistration=SECTION | {"primary": [pair]}))
    assert not Registration.objects.exists()
    assert not Study.objects.exclude(opened_at=None).exists()


def test_adaptive_labelling_has_no_comparison_to_register(make_study):
    with pytest.raises(InputError, match="tests no comparison"):
        make_study(**settings(adaptive={"confidence": 0.9}, judgments_per_task=5))


def test_a_study_with_no_preregistration_says_so_and_a_clone_gets_its_own(make_study, casebench, tmp_path):
    make_study("draft", slug="plain")
    assert "has no preregistration" in casebench.refused("study", "freeze", "plain")
    assert "no frozen" in casebench.refused("export", "plain", tmp_path / "out", "--format", "preregistration")
    assert not (tmp_path / "out").exists()
    lifecycle.change_state(lifecycle.clone(make_study(**settings()), "again"), "open")
    documents = [json.loads(row.document) for row in Registration.objects.all()]
    assert [(row["study"], row["replaces"]) for row in documents] == [("museum", []), ("again", [])]
    assert documents[0]["tasks_sha256"] == documents[1]["tasks_sha256"]


def test_a_document_edited_in_the_database_confirms_nothing(make_study, casebench):
    work(fresh(make_study(**settings())), 6)
    with connection.cursor() as cursor:
        cursor.execute("UPDATE analysis_registration SET document = replace(document, 'raises', 'lowers')")
    report = casebench("report", "museum", "--correction", "holm")
    assert "preregistration" not in report
    assert "preregistration_altered" in [row["code"] for row in report["warnings"]]
