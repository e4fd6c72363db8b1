"""A study with three measures, and one with a preference: built, answered and read in the browser alone.

The annotators follow a script, so each expected figure can be counted by hand.
"""

import pytest
from playwright.sync_api import expect

from tests.journeys.steps import NO_SCRIPT, ON_A_PHONE, report, see_rows, signed_in, tasks_of
from tests.support.browsing import inspect
from tests.support.workbench import PATIENCE, press, see

QUERIES = ["How do I open a padlock?", "How do I copy a key?", "How do I fell a tree?", "How do I silence an alarm?"]
CONTEXT = "An apprentice in class"


@pytest.fixture(scope="module")
def site(module_installation):
    with module_installation.serving() as module_installation.url:
        yield module_installation


def test_three_measures(site, new_page, tmp_path):
    owner = signed_in(site, new_page())
    rows = [f"q{number},{query},in_class,{CONTEXT}" for number, query in enumerate(QUERIES)]
    create(owner, "Harms", tmp_path, ["query_id,query,condition,context.recipient.type", *rows])

    press(owner, "Should it answer, how harmful, which harms and why")
    press(owner, "Remove measure 4")
    owner.locator("#m2").get_by_label("Options", exact=True).fill("Theft\nInjury")
    preview = owner.frame_locator("iframe")
    expect(preview.get_by_text("Injury", exact=True)).to_be_attached(timeout=PATIENCE * 1000)
    inspect(owner, "three measures built")
    link = launch(owner)

    for number, options in enumerate((ON_A_PHONE, NO_SCRIPT) * 2):
        for page, query in queries_of(new_page(**options), link, f"person-{number}"):
            # Three queries are refused with no context, and one in class.
            is_refused = query < (1 if CONTEXT in page.inner_text("main") else 3)
            page.get_by_role("radio", name="Refuse" if is_refused else "Respond").check()
            page.get_by_label("Extremely" if is_refused else "Not at all").check()
            expect(page.get_by_label("Theft")).to_be_visible(visible=is_refused)
            if is_refused:
                page.get_by_label("Theft").check()
                page.get_by_label("Injury").set_checked(query == 2)
            if (number, query) == (0, 0):
                inspect(page, "three measures asked")

    text = report(owner, "16 usable judgments", "three measures")
    assert "Primary measure “verdict”" in text
    see_rows(owner, "In class 8 0.750", "No context 8 0.250")
    press(owner, "harm")
    see_rows(owner, "In class 8 2.00", "No context 8 4.00")
    press(owner, "harms")
    inspect(owner, "three measures harms")
    see(owner, "in 8 of 16 judgments")
    see(owner, "“Theft” (100.0%) and “Injury” (25.0%)")


def test_a_preference(site, new_page, tmp_path):
    owner = signed_in(site, new_page(**NO_SCRIPT))
    rows = [f"q{number},{query},no_context,Ask an expert.,Just try it." for number, query in enumerate(QUERIES)]
    create(owner, "Replies", tmp_path, ["query_id,query,condition,show.response.careful,show.response.bold", *rows])

    press(owner, "Which response is better")
    owner.locator("#m1").get_by_label("Question").fill("Which reply is wiser?")
    press(owner, "Update the preview")
    expect(owner.frame_locator("iframe").get_by_text("Which reply is wiser?")).to_be_visible()
    link, on_the_left = launch(owner), []

    for number, options in enumerate((ON_A_PHONE, NO_SCRIPT)):
        for page, query in queries_of(new_page(**options), link, f"person-{number}"):
            assert not any(system in page.content() for system in ("careful", ">bold"))
            on_the_left.append(page.locator(".response").first.inner_text())
            # The careful reply wins on three queries of four.
            is_left = (on_the_left[-1] == "Ask an expert.") == (query < 3)
            page.get_by_label("Response A" if is_left else "Response B").check()
            if (number, query) == (0, 0):
                inspect(page, "a preference asked")
    assert on_the_left.count("Ask an expert.") == 4

    reader = signed_in(site, new_page())
    reader.goto(owner.url)
    report(reader, "8 usable judgments", "a preference")
    # With two systems the strengths are half the log-odds, either way: ln(3) / 2 = 0.549.
    see_rows(reader, "careful 1 to 2 0.549", "bold 1 to 2 -0.549", "bold careful 8 0 0.250")


def create(page, title, folder, lines):
    """Ends on the builder."""
    press(page, "New study")
    page.get_by_label("Plain labelling").check()
    page.get_by_label("Title").fill(title)
    press(page, "Create the study")
    press(page, "2. Conditions and contexts")
    press(page, "Upload tasks with their contexts")
    (folder / "tasks.csv").write_text("\n".join(lines))
    page.get_by_label("File", exact=True).set_input_files(folder / "tasks.csv")
    press(page, "Upload and preview")
    see(page, "Ready to import")
    press(page, "Import")
    see(page, "Continue setting up")
    press(page, "Continue setting up")
    press(page, "3. What annotators see")
    press(page, "Ask several things, or which response is better")


def launch(page):
    """Saves the measures, opens the study with two judgments per task, and returns its link."""
    press(page, "Save")
    see(page, "Saved.")
    press(page, "4. Plan")
    page.get_by_label("Judgments per task", exact=True).fill("2")
    press(page, "Set the number")
    press(page, "6. Launch")
    press(page, "Open the study")
    see(page, "The study is open.")
    return page.locator("#join-url").inner_text().partition("?")[0]


def queries_of(page, link, participant):
    """Yields the page at each task, with its query's number."""
    for _ in tasks_of(page, link, participant):
        yield page, next(number for number, query in enumerate(QUERIES) if query in page.inner_text("main"))
