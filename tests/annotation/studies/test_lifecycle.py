import re

import pytest

from analysis.common.errors import InputError
from annotation.models import Query, Study, Task
from tests.support.studies import Visitor, admit, start, write_study

pytestmark = pytest.mark.django_db
MINIMAL = "slug: museum\ntitle: Should the chatbot answer?\ntasks: tasks.csv\n"


def test_a_study_goes_from_draft_to_closed(casebench, tmp_path):
    created = casebench("study", "create", write_study(tmp_path))
    assert (created["slug"], created["join_path"], created["status"]) == ("museum", "/join/museum/", "draft")
    assert "not opened yet" in Visitor(Study.objects.get(), "p").html
    assert "Open it first" in casebench.refused("study", "pause", "museum")
    states = [casebench("study", action, "museum")["status"] for action in ("open", "pause", "open", "close")]
    assert states == ["open", "paused", "open", "closed"]
    assert "exists already" in casebench.refused("study", "create", tmp_path / "study.yaml")
    assert "Use one of: museum" in casebench.refused("study", "open", "musem")


def test_a_plan_in_the_file_sets_n(make_study):
    study = make_study(judgments_per_task=None, plan={"test": "anova", "groups": 5, "effect": 0.4})
    assert set(study.tallies.values_list("wanted", flat=True)) == {21}
    assert "for 5 conditions but the study has 1" in study.plans.get().analysis["warnings"][0]["message"]


def test_yaml_values_stay_text(casebench, tmp_path):
    path = write_study(tmp_path, conditions=("no", "yes"))
    path.write_text("slug: 007\ntitle: 1e3\ntasks: tasks.csv\nbaseline: no\njudgments_per_task: 3\nlease_minutes: .5")
    casebench("study", "create", path)
    study = Study.objects.get()
    assert (study.slug, study.title, study.analysis.baseline, study.lease_minutes) == ("007", "1e3", "no", 0.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is not a study file"),
        (MINIMAL, "either this or 'plan'"),
        (MINIMAL + "judgements_per_task: 3", "line 4, key 'judgements_per_task'.*Did you mean 'judgments_per_task'"),
        (MINIMAL + "judgments_per_task: 0", "line 4, key 'judgments_per_task'.*greater than or equal to 1"),
        (MINIMAL + "judgments_per_task: 2.5", "line 4, key 'judgments_per_task'.*integer"),
        (MINIMAL + "judgments_per_task: {other: 3}", "line 4.*every condition"),
        (MINIMAL + "judgments_per_task: 3\njudgments_per_task: 5", "line 5, column 1.*repeated"),
        (MINIMAL + "judgments_per_task: 3\nbaseline: none", "line 5, key 'baseline'.*are: only"),
        (MINIMAL + "judgments_per_task: 3\ncredit: a: b", "line 5, column 10: not valid YAML"),
        (MINIMAL + "plan: {test: t, effect: 0}", "line 4, key 'plan'.*zero effect"),
        (MINIMAL.replace("museum", "a museum") + "judgments_per_task: 3", "line 1, key 'slug'"),
        (MINIMAL.replace("tasks.csv", "gone.csv") + "judgments_per_task: 3", "gone.csv cannot be read"),
        ("slug: a\ntasks: tasks.csv\njudgments_per_task: 3", "key 'title': it is missing"),
    ],
)
def test_a_bad_study_file_gets_one_message_and_stores_nothing(casebench, tmp_path, text, words):
    write_study(tmp_path).write_text(text)
    assert re.search(words, casebench.refused("study", "create", tmp_path / "study.yaml"))
    assert not Study.objects.exists()
    assert not Task.objects.exists()


def test_a_bad_task_file_gets_one_message_and_stores_nothing(casebench, tmp_path):
    path = write_study(tmp_path)
    (tmp_path / "tasks.csv").write_text("query_id,query,condition\nq1,Fine?,a\nq2,,a\n")
    assert "tasks.csv, row 3, column 'query'" in casebench.refused("study", "create", path)
    assert not Study.objects.exists()


def retitle(study):
    study.title = "Other"
    study.save()


@pytest.mark.parametrize(
    "edit",
    [
        retitle,
        lambda study: Study.objects.update(consent="Other"),
        lambda study: study.queries.update(text="Other"),
        lambda study: study.tasks.first().save(),
        lambda study: study.tasks.first().delete(),
        lambda study: study.conditions.all().delete(),
        lambda study: Query.objects.bulk_create([Query(study=study, key="new")]),
    ],
)
def test_what_annotators_saw_cannot_be_edited(make_study, edit):
    with pytest.raises(InputError, match="clone"):
        edit(make_study())


def test_a_clone_is_an_editable_draft_with_no_judgments(make_study, casebench):
    original = make_study(conditions="ab", judgments_per_task={"a": 1, "b": 2})
    start(original, "p").finish()
    status = casebench("study", "clone", "museum", "copy")
    assert (status["status"], status["wanted"], status["usable"]) == ("draft", 9, 0)
    copy = Study.objects.get(slug="copy")
    assert [task.context for task in copy.tasks.order_by("pk")] == [t.context for t in original.tasks.order_by("pk")]
    assert copy.queries.update(text="Other") == 3


def test_simulated_annotators_stay_out_of_a_study_with_real_ones(make_study, casebench):
    study = make_study(judgments_per_task=2)
    start(study, "person")
    assert admit(study, "simulated-1", simulated=True) is None
    assert "real annotators" in casebench.refused("simulate", "museum")
