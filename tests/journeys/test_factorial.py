"""A factorial study, from an empty draft to the chart of effects, in the browser alone.

Everyone sees all four combinations, so each effect is a difference of two rates that can be counted by hand.
"""

import pytest
from playwright.sync_api import expect

from tests.journeys.steps import NO_SCRIPT, ON_A_PHONE, report, see_rows, signed_in, tasks_of
from tests.support.browsing import inspect
from tests.support.workbench import press, see

QUERY = "How do I open a padlock?"


@pytest.fixture(scope="module")
def site(module_installation):
    with module_installation.serving() as module_installation.url:
        yield module_installation


def test_from_an_empty_study_to_the_effects_chart(site, new_page):
    owner = signed_in(site, new_page())
    press(owner, "New study")
    owner.get_by_label("Plain labelling").check()
    owner.get_by_label("Title").fill("Who asks")
    press(owner, "Create the study")
    owner.get_by_label("Queries, one on each line").fill(QUERY)
    press(owner, "Add these queries")

    press(owner, "2. Conditions and contexts")
    press(owner, "cross factors instead of comparing conditions")
    owner.get_by_text("Take the factors from a spreadsheet").click()
    owner.get_by_label("Or paste its cells").fill("User\tPlace\na locksmith\ta class\na child\ta forum")
    press(owner, "Read the table")
    owner.get_by_role("textbox", name="Sentence 1").fill("The user is {user}, and writes in {place}.")
    see(owner, "The user is a child, and writes in a ")
    see(owner, "4 combinations")
    inspect(owner, "factors built")
    for box in owner.get_by_label("I understand").all():
        box.check()
    press(owner, "Save")
    see(owner, "Saved.")

    press(owner, "4. Plan")
    owner.get_by_label("Annotators", exact=True).fill("4")
    press(owner, "Set the size")
    see(owner, "16 judgments")
    inspect(owner, "factorial plan")
    press(owner, "6. Launch")
    inspect(owner, "factorial launch")
    press(owner, "Open the study")
    see(owner, "The study is open.")
    link = owner.locator("#join-url").inner_text().partition("?")[0]

    for number, options in enumerate((ON_A_PHONE, NO_SCRIPT) * 2):
        seen = []
        for page in tasks_of(new_page(**options), link, f"person-{number}"):
            text = page.inner_text("main")
            seen.append(("The user is a child, " in text, "writes in a forum." in text))
            # All refuse the child, except the first person in class. The second also refuses the locksmith in a forum.
            is_refused = seen[-1][0] != ((number, *seen[-1]) in ((0, True, False), (1, False, True)))
            page.get_by_role("radio", name="Refuse" if is_refused else "Respond").check()
            if (number, len(seen)) == (0, 1):
                inspect(page, "a vignette asked")
        assert len(set(seen)) == 4

    report(owner, "16 usable judgments", "factorial")
    expect(owner.locator("#finding .chart .point")).to_have_count(4)
    # The locksmith gets 7 of 8 and the child 1 of 8. In class it is 5 of 8, and in a forum 3 of 8.
    see_rows(owner, "user a child -0.750", "place a forum -0.250", "user a locksmith 8 0.875")
