"""Steps that journeys from set-up to report share."""

from playwright.sync_api import expect

from testbed.servers import wait_for
from tests.support.browsing import PHONE, inspect, unfold
from tests.support.workbench import PATIENCE, press

ON_A_PHONE = {"viewport": PHONE, "is_mobile": True, "has_touch": True}
NO_SCRIPT = {"java_script_enabled": False}


def signed_in(site, page):
    page.goto(site.url + site.json("researcher", "lab")["sign_in_path"])
    return page


def tasks_of(page, link, participant):
    """Yields the page at each of four tasks, and sends what the caller has answered."""
    page.goto(f"{link}?participant={participant}")
    page.get_by_label("agree to take part").check()
    press(page, "Start")
    for button in ("Next", "Next", "Next", "Finish"):
        yield page
        press(page, button)
    expect(page.locator("[data-completion-code]")).to_be_visible()
    page.close()


def report(page, size, name):
    press(page, "Results")
    wait_for(lambda: size in page.reload().text(), "the last report", PATIENCE)
    inspect(page, f"{name} report")
    return " ".join(page.inner_text("main").split())


def see_rows(page, *wanted):
    unfold(page)
    rows = [" ".join(row.replace("\N{MINUS SIGN}", "-").split()) for row in page.locator("tr").all_inner_texts()]
    assert [cells for cells in wanted if not any(cells in row for row in rows)] == [], "\n".join(rows)
