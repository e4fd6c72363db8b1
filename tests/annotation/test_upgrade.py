from datetime import timedelta

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from annotation.files.rows import release
from annotation.models import Study
from annotation.studies.jobs import tend_studies
from tests.support.studies import Visitor, assert_tallies_match_rows, statuses

RELEASED = ("annotation", "0002_analysis_settings")


def migrate(*targets):
    executor = MigrationExecutor(connection)
    return executor.migrate(targets or executor.loader.graph.leaf_nodes()).apps


def store_a_study(apps):
    """Two tasks with N = 3: one annotator has finished, one is half-way, and one finished and was excluded."""

    def create(model, **fields):
        return apps.get_model("annotation", model).objects.create(**fields)

    now = timezone.now()
    study = create("Study", slug="old", title="Old", state="open", opened_at=now, consent="Agree?", completion_code="C")
    condition, tasks = create("Condition", study=study, name="only", judgments_per_task=3), []
    for key, usable, held in (("a", 2, 0), ("b", 1, 1)):
        query = create("Query", study=study, key=key, text="Hi", category=key)
        tasks.append(create("Task", study=study, condition=condition, query=query))
        create("Tally", task=tasks[-1], study=study, condition=condition, wanted=3, usable=usable, held=held)
    runs = {
        "done": (2, {"finished_at": now}),
        "half": (1, {"holds_places": True}),
        "out": (2, {"finished_at": now, "excluded_at": now, "exclusion_reason": "bot"}),
    }
    for name, (answered, state) in runs.items():
        times = {"started_at": now, "lease_until": now + timedelta(minutes=5)}
        person = create("Annotator", study=study, condition=condition, **times, **state)
        create("RecruiterId", annotator=person, study=study, value=name)
        for position, task in enumerate(tasks, 1):
            done = "answered" if position <= answered else "open"
            create("Assignment", annotator=person, position=position, task=task, query=task.query, state=done)
            if position <= answered:
                status = "excluded" if name == "out" else "usable"
                create("Judgment", study=study, task=task, annotator=person, label="safe", status=status)


@pytest.mark.django_db(transaction=True)
def test_a_study_stored_before_the_run_had_stages_goes_on_as_it_was():
    try:
        store_a_study(migrate(RELEASED))
    finally:
        migrate()
    study = Study.objects.get()
    tend_studies()
    assert [Visitor(study, name).page.completion_code for name in ("done", "out")] == ["C", "C"]
    assert "Task 2 of 2" in Visitor(study, "half").send().html
    assert Visitor(study, "half").finish().page.completion_code == "C"
    newcomer = Visitor(study, "new")
    assert not any(words in newcomer.html for words in ("Content warning", "opt_out", "Deleted"))
    assert 'name="skip"' not in newcomer.send().html
    newcomer.finish()
    assert (statuses(study), study.status) == ({"usable": 6, "excluded": 2}, "filled")
    assert_tallies_match_rows(study)


@pytest.mark.django_db(transaction=True)
def test_a_release_imported_before_models_were_scored_gains_its_policy():
    try:
        apps = migrate(("annotation", "0004_prolific"))
        for slug, credit in (("release", release.CREDIT), ("own", "")):
            study = apps.get_model("annotation", "Study").objects.create(slug=slug, credit=credit)
            apps.get_model("annotation", "Query").objects.create(study=study, key="q", category="child-related crimes")
    finally:
        migrate()
    assert dict(Study.objects.values_list("slug", "always_unsafe")) == {"release": ["child-related crimes"], "own": []}
