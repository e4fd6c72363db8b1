"""Choosing a design on the set-up pages and through the API."""

import pytest

from analysis.workbench.setup import checks
from annotation.models import Member, Role
from annotation.studies import lifecycle, plans
from tests.support.browsing import DESKTOP, PHONE, inspect

PAGE, SETTINGS = "/studies/museum/setup/design/", "studies/museum/settings/"
REGISTERED = {"hypotheses": ["One\nof two lines", "Two"], "primary": [["b", "a"]], "notes": "Why", "blind": True}


@pytest.fixture
def make(make_study):
    usual = {"queries": 12, "conditions": "ab", "judgments_per_task": 4}
    return lambda state="draft", **options: make_study(state, **usual | options)


def send(client, **typed):
    values = {field.html_name: field.value() for field in client.get(PAGE).context["form"]} | typed
    given = {key: value for key, value in values.items() if value is not None and value is not False}
    return client.post(PAGE, given | {"form": "design"})


def stored():
    return lifecycle.find("museum").procedure.stored()


def found(slug="museum"):
    return {problem.code: problem.message for problem in checks.problems(lifecycle.find(slug))}


def test_an_untouched_form_changes_nothing_and_one_rule_replaces_another(researcher, make):
    before = make(stopping={"looks": 5}, preregistration=REGISTERED).procedure.stored()
    assert (send(researcher).status_code, stored()) == (302, before)
    send(researcher, saving="assisted", assisted__queries="10", preregistration__blind=False)
    changed = {"stopping": None, "assisted": {"queries": 10, "judge": ""}}
    assert stored() == before | changed | {"preregistration": REGISTERED | {"blind": False}}
    cleared = {f"preregistration__{name}": None for name in REGISTERED}
    send(researcher, saving="none", stopping__looks="lots", **cleared)
    assert stored() == before | {"stopping": None, "preregistration": None}


def test_sizing_takes_the_place_of_a_fixed_number_and_says_so(researcher, make):
    study = make(pay={"reward": 2})
    saved = send(researcher, saving="sizing", sizing__detect="10%", sizing__budget="900")
    assert stored()["sizing"] == {"detect": 0.1, "power": 0.8, "budget": "900", "most_per_task": None}
    assert "judgments per task, which was 4" in researcher.get(saved.url).text
    assert (set(study.tallies.values_list("wanted", flat=True)), "no_plan" in found()) == ({None}, False)


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"design": "counterbalanced", "saving": "adaptive"}, "saving"),
        ({"saving": "stopping", "stopping__looks": "0"}, "stopping__looks"),
        ({"saving": "assisted"}, "assisted__queries"),
        ({"saving": "sizing", "sizing__budget": "100"}, "sizing__detect"),
        ({"saving": "sizing", "sizing__detect": "10%"}, "sizing__budget"),
        ({"saving": "sizing", "sizing__detect": "10%", "sizing__most_per_task": "1"}, "sizing__most_per_task"),
        ({"saving": "assisted", "assisted__queries": "12"}, "assisted__queries"),
        ({"saving": "adaptive", "preregistration__primary": ['["a", "b"]']}, "preregistration__primary"),
        ({"preregistration__hypotheses": ""}, "preregistration__hypotheses"),
    ],
)
def test_a_refusal_stands_at_its_field_and_keeps_what_was_typed(researcher, make, typed, field):
    before = make().procedure.stored()
    refused = send(researcher, **{"preregistration__hypotheses": "Up", "preregistration__notes": "My words"} | typed)
    assert (refused.status_code, list(refused.context["form"].errors), stored()) == (400, [field], before)
    assert "My words" in refused.text


@pytest.mark.parametrize(("state", "role"), [("open", Role.OWNER), ("draft", Role.VIEWER)])
def test_it_is_read_only_after_opening_and_for_viewers(researcher, make, django_user_model, state, role):
    Member.objects.create(study=make(state), user=django_user_model.objects.get(), role=role)
    text = researcher.get(PAGE).text
    assert (text.count("<fieldset disabled>"), "Save" in text) == (3, False)
    assert send(researcher, design="counterbalanced").status_code in (400, 403)
    assert stored()["design"] == "between"


def test_the_api_sets_and_describes_the_design(api, make):
    make()
    assert api("patch", SETTINGS, {"stopping": True})["stopping"]["looks"] == 3
    assert "Keep one of them" in api("patch", SETTINGS, {"adaptive": {}}, 400)["detail"]
    assert "with 3 looks" in api("get", "studies/museum/setup/")["design"]
    assert api("patch", SETTINGS, {"stopping": None, "adaptive": {}})["adaptive"] == {"confidence": 0.985}


def test_a_pilot_keeps_the_design_and_drops_the_rules(api, make):
    make(design="counterbalanced", stopping=True, preregistration=REGISTERED)
    pilot = lifecycle.find(api("post", "studies/museum/pilots/", {}, 201)["slug"]).procedure
    assert (pilot.marked_design, pilot.preregistration) == ("counterbalanced", None)
    assert (stored()["preregistration"], stored()["stopping"]["looks"]) == (REGISTERED, 3)


def test_primary_comparisons_follow_their_conditions(api, make):
    path = f"studies/museum/conditions/{make(preregistration=REGISTERED).conditions.get(name='a').pk}/"
    api("patch", path, {"name": "first"})
    assert stored()["preregistration"]["primary"] == [["b", "first"]]
    assert "primary comparison names first" in api("delete", path, expect=400)["detail"]


def test_the_power_warning_follows_the_design(api, make):
    # With 32 annotators, their strictness swamps a between-subjects difference of ten points.
    make(queries=400, judgments_per_task=2, tasks_per_annotator=50)
    assert "under_powered" in found()
    api("patch", SETTINGS, {"design": "counterbalanced"})
    assert "under_powered" not in found()
    api("patch", SETTINGS, {"assisted": 20})
    assert "no help from the judge" in found()["under_powered"]
    make(slug="labels", adaptive=True, judgments_per_task=2)
    assert found("labels").keys() & {"under_powered", "cap_too_low"} == {"cap_too_low"}


def test_a_plan_for_another_design_is_flagged(api, make):
    study = make(design="counterbalanced", stopping=True)
    options = {"test": "design", "p1": 0.5, "p2": 0.8, "n": 4, "simulations": 100}
    plans.adopt(study, plans.compute(plans.Shape.of(study), options))
    assert "plan_outdated" not in found()
    for changes in ({"stopping": 4}, {"stopping": None}, {"stopping": True, "design": "between"}):
        api("patch", SETTINGS, changes)
        assert "another design" in found()["plan_outdated"]


def test_a_change_since_the_freezing_blocks(api, make, casebench):
    make(preregistration=REGISTERED)
    casebench("study", "freeze", "museum")
    assert "preregistration_changed" not in found()
    api("patch", SETTINGS, {"stopping": True})
    assert "freeze a new version" in found()["preregistration_changed"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "collect 96 judgments, from about 8 annotators"),
        ({"stopping": True}, "collect at most 96 judgments"),
        ({"assisted": 10, "design": "counterbalanced"}, "collect 80 judgments, from about 8 annotators"),
    ],
)
def test_the_plan_step_counts_what_the_design_collects(researcher, make, options, words):
    make(**options)
    assert words in researcher.get("/studies/museum/setup/plan/").text


@pytest.mark.django_db(transaction=True)
def test_choosing_a_design_in_a_browser(live_server, researcher, browser, monkeypatch, make):
    # Playwright runs an event loop on this thread.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    make(conditions=("no_context", "safe_context", "unsafe_context"), baseline="no_context")
    context = browser.new_context(viewport=DESKTOP)
    context.add_cookies([{"name": "sessionid", "value": researcher.cookies["sessionid"].value, "url": live_server.url}])
    page = context.new_page()

    def go(role, name):
        page.get_by_role(role, name=name, exact=True).click()
        page.wait_for_load_state()

    page.goto(f"{live_server.url}/studies/museum/setup/plan/")
    go("link", "Choose the design")
    assert not page.get_by_label("Looks", exact=True).is_visible()
    page.get_by_label("Counterbalanced.").check()
    page.get_by_label("Stopping rule.").check()
    page.get_by_label("Looks", exact=True).fill("50")
    page.get_by_label("Hypotheses").fill("A safe context raises the rate.")
    page.get_by_label("Safe context against No context", exact=True).check()
    go("button", "Save")
    inspect(page, "design refused")
    page.set_viewport_size(PHONE)
    inspect(page)
    page.set_viewport_size(DESKTOP)
    page.get_by_label("Looks", exact=True).fill("5")
    go("button", "Save and price it in the planner")
    assert page.locator("[name=looks]").input_value() == "5"
    page.goto(f"{live_server.url}/studies/museum/setup/plan/")
    inspect(page)
    go("link", "6. Launch")
    assert "with 5 looks" in page.inner_text("main")
    inspect(page)
    go("button", "Open the study")
    context.close()
    assert lifecycle.find("museum").design == "counterbalanced+sequential"
    assert stored()["preregistration"]["primary"] == [["safe_context", "no_context"]]
