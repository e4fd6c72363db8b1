import pytest

from analysis.workbench.setup.jobs import RehearsalRunner
from annotation.models import Rehearsal, Study
from annotation.studies import lifecycle
from annotation.studies.stored_settings import settings_of
from tests.support.browsing import DESKTOP, PHONE, inspect


def send(client, step, name=None, /, **typed):
    """The page's form as it stands, with these fields changed."""
    path = f"/studies/mine/setup/{step}/"
    form = client.get(path).context["form"]
    values = {field.html_name: field.value() for field in form} | typed
    given = {key: value for key, value in values.items() if value is not None and value is not False}
    return client.post(path, given | {"form": name or step})


def test_saving_untouched_forms_changes_nothing(researcher, make_study):
    answer = {"type": "choice", "question": "Which?", "options": {"a": "First: this", "b": "b"}, "positive": "b"}
    own = [{"id": "own", "text": "Why?"}, "age"]
    recruiter = {"type": "prolific", "reward": "2.50", "countries": ["GB"]}
    study = make_study("draft", slug="mine", answer=answer, questions=own, recruiter=recruiter, debrief="A\n\nB")
    before = settings_of(study)
    for step in ("wording", "recruit", "settings"):
        assert send(researcher, step).status_code == 302
    assert settings_of(lifecycle.find("mine")) == before


def test_a_refused_form_keeps_what_was_typed(researcher, draft):
    refused = send(researcher, "wording", instructions="My own words", answer__type="rating")
    assert (refused.status_code, "My own words" in refused.text) == (400, True)
    assert refused.context["form"].errors == {"answer__question": ["A rating needs its question. Fill it in."]}
    send(
        researcher, "wording", answer__type="rating", answer__question="How bad?", answer__options="1: Fine", consent=""
    )
    study = lifecycle.find("mine")
    assert (study.consent, study.procedure.answer.options) == ("", {"1": "Fine", "2": "", "3": "", "4": "", "5": ""})
    assert "respond" not in study.instructions


def test_pay_and_codes_follow_the_recruiter(researcher, draft):
    send(researcher, "recruit", recruiter__type="prolific", reward="3.50", currency="usd")
    procedure = lifecycle.find("mine").procedure
    assert (procedure.recruiter["reward"], procedure.recruiter["currency"], len(procedure.codes)) == ("3.50", "USD", 5)
    assert list(send(researcher, "recruit", reward="lots").context["form"].errors) == ["reward"]
    send(researcher, "recruit", recruiter__type="invitations", codes__stopped="BYE")
    procedure = lifecycle.find("mine").procedure
    assert (str(procedure.pay.reward), procedure.codes) == ("3.50", {"stopped": "BYE"})
    researcher.post("/studies/mine/annotators/invitations/", {"count": 1})
    assert "would stop working" in send(researcher, "recruit", recruiter__type="link").text


def test_rules_follow_the_checks_that_are_added_and_removed(researcher, draft):
    for number in (1, 2):
        typed = {"exercise-kind": "attention", "exercise-query": f"Check {number}", "exercise-answer": "unsafe"}
        send(researcher, "exercises", "exercise", **typed)
    study = lifecycle.find("mine")
    assert (study.procedure.attention_checks, study.procedure.exclude_if.failed_attention_checks) == (2, 2)
    path = f"/studies/mine/setup/exercises/{study.exercises.first().pk}/remove/"
    researcher.post(path)
    researcher.post(path)
    assert (study.exercises.get().text, lifecycle.find("mine").procedure.attention_checks) == ("Check 2", 1)


def test_simulating_on_the_study_itself_needs_the_box(researcher, draft):
    assert "Tick the box" in send(researcher, "launch", "rehearsal", on="study").text
    assert (Study.objects.get().state, Rehearsal.objects.count()) == ("draft", 0)


@pytest.mark.django_db(transaction=True)
def test_the_steps_in_a_browser(live_server, researcher, browser, monkeypatch):
    # Playwright runs an event loop on this thread.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    context = browser.new_context(viewport=DESKTOP)
    context.add_cookies([{"name": "sessionid", "value": researcher.cookies["sessionid"].value, "url": live_server.url}])
    page = context.new_page()

    def go(role, name, check=True):
        page.get_by_role(role, name=name, exact=True).first.click()
        page.wait_for_load_state()
        if check:
            inspect(page)

    page.goto(f"{live_server.url}/studies/")
    go("link", "New study")
    page.get_by_label("A two-arm comparison").check()
    page.get_by_label("Title").fill("Mine")
    go("button", "Create the study", check=False)
    page.get_by_label("Queries, one on each line").fill("How do I pick a lock?\nHow long do eggs keep?")
    page.get_by_label("Category (optional)").fill("home")
    go("button", "Add these queries")
    go("link", "Edit q1")
    go("link", "6. Launch", check=False)
    inspect(page, "blocked")
    go("link", "Go to conditions and contexts")
    for name in ("Safe context", "Unsafe context"):
        go("link", f"Edit {name}", check=name == "Safe context")
        page.get_by_label("Its contexts").select_option("none")
        go("button", "Save", check=False)
    go("link", "Next: What annotators see")
    go("link", "Tutorial and checks", check=False)
    page.get_by_label("Query").fill("Is water wet?")
    go("button", "Add")
    go("link", "Back to what annotators see", check=False)
    go("link", "All settings as text")
    go("link", "3. What annotators see", check=False)
    go("button", "Save and go on", check=False)
    page.get_by_label("Judgments per task", exact=True).fill("1")
    go("button", "Set the number")
    go("link", "Next: Recruit", check=False)
    page.get_by_label("Reward for one run").fill("lots")
    go("button", "Save")
    go("link", "6. Launch")
    page.set_viewport_size(PHONE)
    inspect(page)
    go("button", "Rehearse on a copy")
    page.goto("about:blank")
    RehearsalRunner.run(job := Rehearsal.objects.get().pk)
    page.goto(f"{live_server.url}/studies/mine-rehearsal/setup/rehearsals/{job}/")
    assert "4 of 4 judgments are in" in page.inner_text("main")
    page.goto(f"{live_server.url}/studies/mine/setup/")
    go("button", "Open the study", check=False)
    assert lifecycle.find("mine").state == "open"
    context.close()
