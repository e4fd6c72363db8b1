"""What is stored about a study lets go of an annotator who is excluded or erased."""

import gzip
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.serializers import serialize
from django.utils import timezone

from analysis import jobs, report_parts, reports
from analysis.models import ReportJob, UploadContent
from annotation.collection import decisions, leaving
from tests.support.studies import Visitor, leave, start

WAYS = {
    "exclusion": lambda person: decisions.exclude(person.study, [person.pseudonym], "a bot", "tester"),
    "erasure": lambda person: leaving.erase(person, "tester"),
    "withdrawal": lambda person: leave(Visitor(person.study, "secret-id"), understood="yes"),
}
each_way = pytest.mark.parametrize("way", WAYS)


@pytest.fixture
def person(make_study):
    study = make_study(judgments_per_task=3)
    start(study, "stays").finish("safe")
    return start(study, "secret-id").finish("unsafe").annotator


def stored_by_analysis():
    return "".join(serialize("json", model.objects.all()) for model in apps.get_app_config("analysis").get_models())


@each_way
def test_no_report_that_holds_them_is_served_and_the_next_does_not_rest(person, researcher, way):
    study, soon = person.study, timezone.now() + timedelta(hours=1)
    reports.refresh(study.pk)
    ReportJob.objects.update_or_create(study=study, defaults={"due_at": timezone.now(), "rest_until": soon})
    assert person.pseudonym in researcher.get("/api/v1/studies/museum/report/").text
    WAYS[way](person)

    for path in ("/api/v1/studies/museum/report/", "/studies/museum/results/conditions.csv"):
        assert researcher.get(path).status_code == 404
    assert researcher.get("/studies/museum/downloads/report.html").status_code == 302
    assert "being computed" in researcher.get("/studies/museum/").text
    assert person.pseudonym not in stored_by_analysis()
    assert study.reports.exists() == (way == "exclusion")

    assert jobs.run(study.pk)
    assert researcher.get("/api/v1/studies/museum/report/").json()["judgments"] == 3
    assert researcher.get("/studies/museum/results/conditions.csv").status_code == 200


@each_way
def test_a_report_that_was_being_computed_meanwhile_is_not_stored(person, monkeypatch, way):
    make, removals = report_parts.make, [WAYS[way]]

    def make_during_the_removal(*arguments):
        while removals:
            removals.pop()(person)
        return make(*arguments)

    monkeypatch.setattr(report_parts, "make", make_during_the_removal)
    reports.refresh(person.study_id)
    assert [report.summary["judgments"] for report in person.study.reports.all()] == [3]


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.csv", str.encode),
        ("a.csv", lambda text: text.encode("utf-16")),
        ("a.gz", lambda t: gzip.compress(t.encode())),
    ],
)
def test_erasure_empties_the_waiting_uploads_that_may_name_them(person, researcher, name, pack):
    def upload(name, content):
        sent = researcher.post("/api/v1/studies/museum/uploads/", {"file": SimpleUploadedFile(name, content)})
        return sent["Location"]

    theirs = upload(name, pack("Participant id,Age\nstays,30\nsecret-id,41\n"))
    other = upload("b.csv", b"Participant id,Age\nstays,30\n")
    assert "secret-id" in stored_by_analysis()
    leaving.erase(person, "tester")

    assert "secret-id" not in stored_by_analysis()
    assert [len(row.content) > 0 for row in UploadContent.objects.order_by("pk")] == [False, True]
    assert "has been erased" in researcher.get(theirs).json()["problems"][0]
    assert researcher.get(theirs.replace("/api/v1", "")).status_code == 200
    for path in (theirs, other):
        researcher.post(f"{path}import/")
    assert [researcher.get(path).json()["state"] for path in (theirs, other)] == ["failed", "done"]
