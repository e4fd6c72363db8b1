"""A double click carries a form out once."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.models import SentForm
from annotation.database import vault
from annotation.models import ApiToken, Study
from annotation.studies import lifecycle, study_file
from tests.support.forms import Form
from tests.support.studies import write_study

NEW, SETUP = "/new-study/", "/studies/museum/setup/"
CREATING = [
    (NEW, "form=template", {"title": "Mine"}),
    (NEW, "form=clone", {}),
    (SETUP + "plan/", "form=pilot", {}),
    (SETUP + "launch/", "form=rehearsal", {"on": "copy"}),
]


@pytest.mark.parametrize(("path", "having", "typed"), CREATING, ids=[row[1] for row in CREATING])
def test_a_second_click_leads_to_what_the_first_made(make_study, researcher, path, having, typed):
    make_study("draft")
    form = Form(researcher, path, having)
    first, second = form.send(**typed), form.send(**typed)
    assert (first.status_code, first["Location"]) == (302, second["Location"])
    assert Study.objects.count() == 2


def test_the_same_words_on_a_new_page_make_another(db, researcher):
    for _ in range(2):
        Form(researcher, NEW, "form=template").send(title="Mine")
    assert Study.objects.count() == 2


def test_an_uploaded_file_is_part_of_the_form(make_study, researcher):
    packed, form = study_file.as_zip(make_study("draft")), Form(researcher, NEW, "form=upload")

    def send(content):
        return form.send(**{"upload-slug": "copy", "upload-files": SimpleUploadedFile("a.zip", content)}).status_code

    assert [send(packed), send(packed), send(packed[:-9])] == [302, 302, 400]


def test_a_secret_is_made_once_shown_both_times_and_not_stored(db, researcher):
    form = Form(researcher, "/account/", "name")
    first, second = form.send(name="laptop"), form.send(name="laptop")
    assert (first.text, ApiToken.objects.count()) == (second.text, 1)
    assert vault.unseal(SentForm.objects.get().sealed_response) == ""


def test_invitations_are_made_once(make_study, researcher):
    study = make_study(recruiter="invitations")
    form = Form(researcher, "/studies/museum/annotators/", "count")
    assert form.send(count=3).getvalue() == form.send(count=3).getvalue()
    assert study.invitations.count() == 3


def test_a_change_of_mind_from_the_first_page_is_carried_out(make_study, researcher):
    make_study()
    form = Form(researcher, "/studies/museum/", "action=pause")
    for action in ("pause", "open", "pause"):
        form.send(action=action)
    assert lifecycle.find("museum").state == "paused"


def test_a_refused_form_can_be_sent_again(make_study, researcher):
    taken, form = make_study("draft"), Form(researcher, NEW, "form=template")
    assert form.send(title="Mine", slug="museum").status_code == 400
    taken.delete()
    assert form.send(title="Mine", slug="museum").status_code == 302


def test_clicks_that_race_on_a_real_server_make_one_of_each(installation, tmp_path):
    installation.json("study", "create", write_study(tmp_path))
    with installation.serving(celery=()) as url, ThreadPoolExecutor(6) as pool:
        client = installation.researcher(url)
        client.timeout = 120
        for path, having, typed in CREATING:
            form = Form(client, path, having)
            pages = list(pool.map(lambda _, form=form, typed=typed: form.send(**typed), range(6)))
            assert {(page.status_code, page.url) for page in pages} == {(200, pages[0].url)}
        assert client.get("/api/v1/studies/").json()["count"] == 1 + len(CREATING)
