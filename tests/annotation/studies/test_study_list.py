"""The list of studies, and archiving."""

import re

from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from analysis.models import ReportJob
from analysis.workbench.setup import jobs, pilots
from annotation.collection import pay
from annotation.jobs import stalls
from annotation.models import ProlificListing, Role, Study
from annotation.studies import lifecycle
from annotation.studies.jobs import tend_studies
from tests.annotation.review.test_pay import let_days_pass
from tests.support.forms import Form
from tests.support.studies import start


def listed(client, **query):
    """Each row's slug, after a dash if it is under another."""
    rows = re.findall(r'<tr( class="nested")?>\n<td><a href="/studies/([^/]+)/"', client.get("/studies/", query).text)
    return ["- " * bool(nested) + slug for nested, slug in rows]


def with_copies(make_study):
    study, user = make_study("draft"), User.objects.get()
    make_study("draft", slug="later", title="Der Garten")
    pilot = pilots.create(user, study)
    for original in (study, pilot):
        jobs.request(user, original, {}, on_copy=True)
    return ["museum", "- museum-pilot", "- museum-pilot-rehearsal", "- museum-rehearsal"]


def test_copies_sit_under_their_study_and_can_be_searched_for(make_study, researcher):
    family = with_copies(make_study)
    assert listed(researcher) == ["later", *family]
    assert listed(researcher, search=" GARTEN ") == ["later"]
    assert listed(researcher, search="-pilot") == ["museum-pilot", "- museum-pilot-rehearsal"]
    assert listed(researcher, search="%\0") == []


def test_pages_hold_25_studies_and_only_ones_own(db, researcher):
    for number in range(27):
        lifecycle.new_study(f"s{number}")
    Study.objects.get(slug="s0").members.create(user=User.objects.create_user("other"), role=Role.OWNER)
    assert listed(researcher) == [f"s{number}" for number in range(26, 1, -1)]
    assert listed(researcher, page=2) == listed(researcher, page=99) == ["s1"]


def test_the_number_of_queries_is_constant(make_study, researcher):
    def queries(slugs):
        for slug in slugs:
            start(make_study(slug=slug, retention_days=30), "worker").finish()
            make_study(slug=f"{slug}-prolific", recruiter="prolific")
            pilots.create(User.objects.get(), make_study("draft", slug=f"{slug}-draft"))
        let_days_pass(20)
        with CaptureQueriesContext(connection) as captured:
            page = researcher.get("/studies/").text
        return len(captured), page.count("data-pay-notice"), page.count(">filled<"), page.count(">open<")

    count, *shown = queries(["a"])
    assert shown == [1, 1, 1]
    assert queries(["b", "c"]) == (count, 3, 3, 3)


def test_the_apis_list_takes_a_constant_number_of_queries_and_gives_each_studys_status(make_study, researcher):
    def queries(slugs):
        for slug in slugs:
            start(make_study(slug=slug, retention_days=30), "worker").finish()
            pay.set_rate(lifecycle.find(slug), "2.5", "EUR", "owner")
            listed = make_study(slug=f"{slug}-prolific", recruiter="prolific", bar=[slug])
            ProlificListing.objects.update_or_create(study=listed, defaults={"reward": 300})
            start(make_study(slug=f"{slug}-within", conditions=("a", "b"), design="counterbalanced"), "worker")
            pilots.create(User.objects.get(), make_study("draft", slug=f"{slug}-draft"))
        with CaptureQueriesContext(connection) as captured:
            researcher.get("/api/v1/studies/")
        return len(captured)

    assert queries(["a"]) == queries(["b", "c"])
    let_days_pass(20)
    long_ago = timezone.now() - stalls.STALLED_AFTER
    ReportJob.objects.update_or_create(study=lifecycle.find("b"), defaults={"claimed_at": long_ago, "heard_at": None})
    rows = researcher.get("/api/v1/studies/").json()["results"]
    assert rows == [researcher.get(f"/api/v1/studies/{row['slug']}/").json() for row in rows]
    assert [row["slug"] for row in rows if row["pay_notices"]] == ["a", "b", "c"]
    assert [(row["pay"] or {}).get("reward") for row in rows[:3]] == ["2.50", "3.00", None]
    assert rows[5]["stalled_jobs"][0]["job"] == "report"


def test_a_pay_notice_leaves_the_list_with_the_download(make_study, researcher):
    start(make_study(retention_days=30), "worker").finish()
    let_days_pass(20)
    assert "data-pay-notice" in researcher.get("/studies/").text
    researcher.post("/studies/museum/annotators/payments/").getvalue()
    assert "data-pay-notice" not in researcher.get("/studies/").text


def test_archiving_hides_a_study_with_its_copies_until_it_is_put_back(make_study, researcher):
    def in_the_api(query=""):
        return researcher.get(f"/api/v1/studies/{query}").json()["count"]

    family = with_copies(make_study)
    Form(researcher, "/studies/museum/manage/", "/studies/museum/archive/").send()
    assert (listed(researcher), listed(researcher, archived="yes")) == (["later"], family)
    assert "Archived (4)" in researcher.get("/studies/").text
    assert (in_the_api(), in_the_api("?archived=true")) == (1, 4)
    assert researcher.get("/api/v1/studies/museum/").json()["archived"]
    assert researcher.delete("/api/v1/studies/museum/archive/").json() == {"archived": False}
    assert listed(researcher) == ["later", *family]


def test_a_study_whose_pilot_collects_is_not_archived(make_study, researcher, casebench):
    lifecycle.change_state(pilots.create(User.objects.get(), make_study("draft")), "open")
    assert "'museum-pilot' is still collecting" in casebench.refused("study", "archive", "museum")
    assert not Study.objects.exclude(archived_at=None).exists()


def test_an_archived_study_comes_back_when_it_collects_again(make_study, casebench):
    study = make_study(pay={"reward": "0", "currency": "EUR"})
    person = start(study, "worker").finish().annotator
    assert "filled, archived" in casebench.text("study", "archive", "museum")
    tend_studies()
    assert casebench("study", "exclude", "museum", person.pseudonym, "--reason", "bot")["archived"]
    tend_studies()
    assert not casebench("study", "pause", "museum")["archived"]
    assert casebench("study", "archive", "museum")["archived"]
    assert not casebench("study", "open", "museum")["archived"]
