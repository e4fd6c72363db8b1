"""The other set-up pages and the API, for a draft that has factors."""

import jsonschema
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.workbench.setup import checks
from analysis.workbench.setup.serializers import SETTINGS
from annotation.studies import lifecycle
from annotation.studies.stored_settings import settings_of
from tests.support.factorial import factorial_draft
from tests.support.forms import Form

AT = "studies/museum/"


@pytest.fixture
def study(db, tmp_path):
    factors = {"user": {"levels": {"nurse": "a nurse", "none": ""}, "between": True}, "fee": ["5%", "no", "null"]}
    own = {"vignette": {"z": "{user} asks", "a.b": "For {fee}"}, "restrictions": [{"user": "none", "fee": "no"}]}
    return factorial_draft(tmp_path, factors=factors, always_unsafe=["topic 1"], **own)


def test_nothing_is_said_of_tasks_or_conditions(study):
    assert {problem.step for problem in checks.problems(study)} <= {"wording", "recruit", "plan"}
    assert not any(problem.blocking for problem in checks.problems(study))


@pytest.mark.parametrize(("fees", "lost"), [(["null"], None), (["5%", "null"], "“none” of user, “no” of fee: ")])
def test_restrictions_that_leave_a_level_no_effect_are_warned_of(study, api, researcher, fees, lost):
    rules = [{"user": "nurse", "fee": "no"}, {"user": "none", "fee": fees}]
    api("patch", f"{AT}settings/", {"restrictions": rules})
    assert api("get", f"{AT}setup/")["steps"][1]["state"] == ("check" if lost else "done")
    for page in ("factors", "launch"):
        assert (f"no effect for {lost or ''}" in researcher.get(f"/{AT}setup/{page}/").text) == bool(lost)


def test_the_time_of_a_run_follows_its_vignettes(study, api):
    # With two queries and two fees for some people, a batch has four.
    api("patch", f"{AT}settings/", {"tasks_per_annotator": 4})
    minutes = checks.estimated_minutes(lifecycle.find("museum"))
    assert checks.estimated_minutes(study) == minutes
    api("patch", f"{AT}settings/", {"tasks_per_annotator": 3})
    assert checks.estimated_minutes(lifecycle.find("museum")) < minutes


def test_a_batch_can_be_previewed(study, researcher, api):
    [condition] = api("get", f"{AT}conditions/")["results"]
    for page in ("wording", "launch"):
        assert condition["preview_path"] in researcher.get(f"/{AT}setup/{page}/").text


def test_conditions_and_contexts_are_refused(study, api, researcher):
    own, query = f"{AT}conditions/{study.conditions.get().pk}/", study.queries.first().pk
    for method, path, body in [
        ("post", f"{AT}conditions/", {"name": "more", "source": "none"}),
        ("patch", own, {"name": "other"}),
        ("delete", own, None),
        ("put", f"{AT}contexts/fields/", {"context_fields": ["a"]}),
    ]:
        assert "factors" in api(method, path, body, 400)["detail"]
    written = researcher.post(f"/{AT}contexts/write/{query}/?label=safe")
    assert "come from its factors" in written.text
    assert "come from its factors" in researcher.get(f"/{AT}contexts/").text


def test_only_factors_make_a_condition_of_vignettes(draft, api):
    api("post", "studies/mine/conditions/", {"name": "more", "source": "factors"}, 400)
    [plain] = api("get", "studies/mine/conditions/")["results"]
    api("patch", f"studies/mine/conditions/{plain['id']}/", {"name": "vignettes"})
    assert "remove the condition" in api("patch", "studies/mine/settings/", {"factors": {"a": [1, 2]}}, 400)["detail"]


def test_the_settings_come_back_as_they_went(study, api, researcher):
    before = api("get", f"{AT}settings/")
    assert api("patch", f"{AT}settings/", before) == before
    jsonschema.validate(before, SETTINGS)
    assert Form(researcher, f"/{AT}setup/settings/", "text").send().status_code == 302
    assert api("get", f"{AT}settings/") == before
    assert list(before["vignette"]) == ["z", "a.b"]


def test_the_study_file_and_a_copy_have_the_same_design(study, researcher, api):
    file = SimpleUploadedFile("study.zip", researcher.get(f"/{AT}setup/study.zip").getvalue())
    assert researcher.post("/api/v1/new-study/", {"files": [file], "slug": "again"}).status_code == 201
    assert settings_of(lifecycle.find("again")) == settings_of(study)
    api("post", "new-study/", {"clone": "museum", "slug": "copy"}, 201)
    for slug in ("again", "copy"):
        assert lifecycle.change_state(lifecycle.find(slug), "open").procedure.factorial == study.procedure.factorial


def test_queries_can_change_down_to_one(study, api):
    first, second = study.queries.order_by("pk")
    api("patch", f"{AT}queries/{first.pk}/", {"query": "Another request?"})
    api("delete", f"{AT}queries/{second.pk}/", expect=204)
    assert api("post", f"{AT}state/", {"action": "open"})["status"] == "open"
    assert set(study.tasks.values_list("query__text", flat=True)) == {"Another request?"}


def test_a_pilot_is_a_small_factorial_copy(study, researcher, api):
    made = Form(researcher, f"/{AT}setup/launch/", "pilot-annotators").send(**{"pilot-annotators": 3})
    assert made.url == "/studies/museum-pilot/setup/launch/"
    assert api("post", f"{AT}pilots/", {"annotators": 3}, 201)["slug"] == "museum-pilot"
    api("post", f"{AT}pilots/", {"judgments_per_task": 3}, 400)
    pilot = lifecycle.change_state(lifecycle.find("museum-pilot"), "open")
    assert (pilot.vignette_sets.count(), pilot.procedure.factors) == (3, study.procedure.factors)
    main = lifecycle.find("museum").procedure
    assert (main.bar, main.annotators) == (["museum-pilot"], 4)


def test_always_unsafe_categories_are_ticked_beside_the_preregistration(study, researcher):
    form = Form(researcher, f"/{AT}setup/design/", "form=design")
    assert form.fields["always_unsafe"] == ["topic 1"]

    form.send(always_unsafe=["topic 0"])

    assert lifecycle.find("museum").analysis.always_unsafe == ["topic 0"]
