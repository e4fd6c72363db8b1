"""Judgments that come into a template are analysed by their own conditions. The rates are counted by hand."""

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from analysis.reports import storage
from analysis.workbench.setup import new_studies
from annotation.models import Study


def judgments(*arms):
    """In the first arm one annotator of four says safe, in the second two, and so on."""
    rows = (
        f"q{query},{arm},{arm}{person},{'safe' if person <= index else 'unsafe'}\n"
        for index, arm in enumerate(arms)
        for query in range(4)
        for person in range(4)
    )
    return "query_id,condition,annotator,label\n" + "".join(rows)


@pytest.fixture
def template(up):
    up.study = new_studies.from_template(up.user, "casebench", "Template", "template")
    return up


def differences(study):
    storage.refresh(study.pk)
    return [abs(row["difference"]) for row in storage.whole(study)["comparisons"]]


def test_other_conditions_replace_the_templates_and_its_baseline(template):
    template.send(judgments("Control", "Treatment"))
    notes = " ".join(template.start().json()["result"]["notes"])
    study = Study.objects.get(slug="template")
    assert [condition.name for condition in study.conditions.all()] == ["Control", "Treatment"]
    assert differences(study) == [0.25]
    assert "safe_draft" in notes
    assert "The baseline, no_context, has no judgments" in notes


def test_the_templates_baseline_stays_where_the_file_has_it(template):
    template.bring(judgments("no_context", "safe_context", "unsafe_context"))
    assert (template.study.analysis.baseline, template.study.conditions.count()) == ("no_context", 3)
    assert differences(template.study) == [0.25, 0.5]


def test_a_baseline_that_has_tasks_but_no_judgments_is_dropped(template):
    tasks = "".join(f"q{n},{arm},Question {n}?,A {arm} room\n" for n in range(4) for arm in ("Control", "Treatment"))
    template.bring("query_id,condition,query,context\n" + tasks)
    assert template.study.tasks.filter(condition__name="no_context").count() == 4
    template.bring(judgments("Control", "Treatment"))
    assert differences(template.study) == [0.25]


@pytest.mark.system
@pytest.mark.django_db(transaction=True)
def test_a_stored_study_loses_the_baseline_that_its_template_left(template):
    template.bring(judgments("Control", "Treatment"))
    template.study.conditions.create(name="no_context", source="none")
    Study.objects.get(slug="template").save_analysis(baseline="no_context")
    assert differences(Study.objects.get(slug="template")) == []
    try:
        MigrationExecutor(connection).migrate([("analysis", "0014_sent_forms")])
    finally:
        call_command("migrate", verbosity=0)
    assert differences(Study.objects.get(slug="template")) == [0.25]
