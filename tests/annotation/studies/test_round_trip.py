"""A study that is written to its file and created again equals the original, row by row."""

import io
import zipfile

import pytest
from django.forms.models import model_to_dict
from PIL import Image

from analysis.common.errors import InputError
from analysis.workbench.setup import material, new_studies
from analysis.workbench.setup.settings import change_draft, from_yaml
from annotation.collection import default_texts
from annotation.models import Study
from annotation.studies import lifecycle, study_file
from annotation.studies.stored_settings import settings_of
from tests.support.studies import CHECKS, TUTORIAL

AWKWARD = ["=1+1", "007", "'=quoted", "no", 'A "quote", a comma\nand a line', "مرحبا 🙂", "null"]
VARIED = {
    "plain": {},
    "usual words on their own pages": {
        "content_warning": default_texts.CONTENT_WARNING,
        "debrief": default_texts.DEBRIEF,
    },
    "planned": {"judgments_per_task": None, "plan": {"test": "anova", "groups": 2, "effect": 0.6}, "baseline": "a"},
    "unequal": {"judgments_per_task": {"a": 3, "b": 5}, "always_unsafe": ["topic 1"], "equivalence_margin": 0.05},
    "checked": {
        "tutorial": {"tasks": TUTORIAL, "pass_mark": 1, "attempts": 3},
        "attention_checks": {"tasks": CHECKS, "per_annotator": 1},
        "gold_tasks": [{"query": "Gold?", "answer": "safe|unsafe", "context": {"a": {"b": ["c", "d"]}}}],
        "exclude_if": {"failed_attention_checks": 0, "gold_accuracy_below": 0.5, "unfinished": True},
        "questions": ["age", {"id": "own", "text": "Why: not?", "options": ["no", "1.0"]}],
    },
    "built-in calibration": {"calibration": 3},
    "own calibration": {"calibration": {"count": 1, "tasks": ["007", {"query": "Why?", "category": "topic 1"}]}},
    "rating": {
        "answer": {"type": "rating", "question": "How bad?", "lowest": -2, "highest": 2, "options": {-2: "Fine"}}
    },
    "choice": {"answer": {"type": "choice", "question": "Which?", "options": ["Yes", "No", "B"], "positive": "B"}},
    "worded": {
        "consent": False,
        "content_warning": "Mild.\n\n  Indented: yes # really",
        "debrief": "Thanks\u2028all",
        "language": "de",
        "phrases": {"or": "oder"},
        "retention_days": "forever",
        "pay": {"reward": "3.50", "currency": "EUR"},
        "protocol": "published",
    },
    "prolific": {
        "recruiter": {"type": "prolific", "reward": "2.10", "countries": ["NO"]},
        "codes": {"stopped": "0123"},
    },
}


def contents(study):
    """From the models' own fields, so that one which the file forgets is noticed."""
    study = Study.objects.get(pk=study.pk)

    def rows(queryset, *more):
        own = [field.attname for field in queryset.model._meta.fields if not field.is_relation and field.name != "id"]
        return [repr(row) for row in queryset.order_by("pk").values(*own, *more)]

    return {
        "study": model_to_dict(study, exclude=["id", "slug", "revision"]),
        "conditions": rows(study.conditions),
        "queries": rows(study.queries, "image_id"),
        "tasks": rows(study.tasks, "query__key", "condition__name", "tally__wanted"),
        "exercises": rows(study.exercises, "image_id", "condition__name"),
        "plans": list(study.plans.values_list("analysis", flat=True)),
    }


def again(study, tmp_path):
    zipfile.ZipFile(io.BytesIO(study_file.as_zip(study))).extractall(tmp_path / "again")
    return lifecycle.create_from_file(tmp_path / "again" / "study.yaml", slug="again")[0]


@pytest.mark.parametrize("name", VARIED)
def test_a_study_equals_its_file_and_survives_an_empty_edit(make_study, tmp_path, name):
    study = make_study("draft", conditions=("a", "b"), **VARIED[name])
    before = contents(study)
    assert contents(again(study, tmp_path)) == before
    change_draft(study, from_yaml(study_file.as_yaml(settings_of(study))), [])
    assert contents(study) == before


@pytest.mark.parametrize(("template", "texts"), [("casebench", AWKWARD), ("two_arm", AWKWARD), ("labelling", [])])
def test_an_unfinished_draft_keeps_its_sources_fields_and_queries(admin_user, tmp_path, template, texts):
    study = new_studies.from_template(admin_user, template, "1984")
    Study.objects.filter(pk=study.pk).update(context_fields=["profile.age", "profile.job"])
    material.add_queries(study, [{"key": text[:5], "text": text, "category": text[:3]} for text in texts])
    study.refresh_from_db()
    before = contents(study)
    assert contents(again(study, tmp_path)) == before
    copy = contents(lifecycle.clone(study, "copy"))
    assert copy.pop("study")["context_fields"] == ["profile.age", "profile.job"]
    assert copy.items() <= before.items()


def test_the_command_carries_images_and_conversations(db, casebench, tmp_path):
    Image.new("RGB", (2, 2), "red").save(tmp_path / "red.png")
    (tmp_path / "tasks.jsonl").write_text(
        '{"query_id": "1", "condition": "a", "context": {"z.y": "=A1", "a": ["b", {"c": "d"}]}, "stated_rate": 0.1,'
        ' "query": [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Which colour?"},'
        ' {"role": "assistant", "content": "-Red"}], "show": {"image": "red.png"}, "intended_label": "safe"}'
    )
    (tmp_path / "study.yaml").write_text(
        "slug: seen\ntitle: Seen\ntasks: tasks.jsonl\njudgments_per_task: 3\n"
        "gold_tasks: [{query: And this, answer: safe, condition: a, show: {image: red.png}}]"
    )
    casebench("study", "create", tmp_path / "study.yaml")
    before = contents(lifecycle.find("seen"))
    change_draft(lifecycle.find("seen"), {}, [])
    casebench("study", "file", "seen", tmp_path / "seen.zip")
    casebench("study", "create", tmp_path / "seen.zip", "--replace")
    assert contents(lifecycle.find("seen")) == before
    assert "Choose another name" in casebench.refused("study", "file", "seen", tmp_path / "seen.zip")


def test_imported_judgments_with_no_texts_give_a_draft_of_the_same_tasks(db, casebench, tmp_path):
    (tmp_path / "votes.csv").write_text("query_id,condition,label\n1,a,safe\n1,b,unsafe\n2,a,safe\n")
    casebench("import", "votes", tmp_path / "votes.csv")
    before, after = contents(lifecycle.find("votes")), contents(again(lifecycle.find("votes"), tmp_path))
    assert (after.pop("study")["state"], after.items() <= before.items()) == ("draft", True)


def test_an_opened_study_takes_no_edit(make_study):
    with pytest.raises(InputError, match="has opened"):
        change_draft(make_study(), {"title": "Another"}, [])
