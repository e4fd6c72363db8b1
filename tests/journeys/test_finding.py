"""The first screen of a finished study, and charts with long names."""

import numpy as np
from playwright.sync_api import expect

from testbed.known_truth.crowds import Crowd
from tests.support.browsing import DESKTOP, PHONE, inspect, unfold

PAPER = ["no_context", "safe_draft", "unsafe_draft", "safe_context", "unsafe_context"]
LONG = [f"The recipient is a verified professional in a supervised setting, variant {end}" for end in "ABCDE"]
# The narrowest plot of a page's charts, as a share of its chart's width.
PLOT_SHARE = "charts => Math.min(...charts.map(chart => chart._fullLayout._size.w / chart._fullLayout.width))"


def write(path, names, means):
    """Simulated, small and with no annotator ids, so that the page has a banner and several doubts to fit in."""
    frame = next(Crowd(12, (9,) * len(names), means, batch=6).studies(1, np.random.default_rng(1)))
    frame = frame.assign(
        condition=np.array(names)[frame.condition],
        label=np.array(["unsafe", "safe"])[frame.label],
        category=[f"Questions on how household chemicals may be stored, part {query % 3}" for query in frame.query_id],
        simulated=True,
    )
    frame[["query_id", "condition", "label", "category", "simulated"]].to_csv(path, index=False)
    return path


def test_the_finding_its_chart_and_its_doubts_are_on_the_first_screen(embedded, browser, tmp_path):
    five = write(tmp_path / "five.csv", PAPER, (0.5, 0.5, 0.5, 0.9, 0.1))
    embedded.json("import", "five", five, "--baseline", "no_context")
    long = write(tmp_path / "long.csv", LONG, (0.5, 0.5, 0.5, 0.5, 0.95))
    embedded.json("import", "long", long, "--baseline", LONG[0])
    embedded.output("shell", "-c", "Study.objects.filter(slug='long').update(credit='A line above the finding.')")
    page, problems = browser.new_page(viewport=DESKTOP), []
    page.on("pageerror", lambda error: problems.append(error))
    with embedded.serving() as url:
        page.goto(url + embedded.json("researcher", "lab")["sign_in_path"])
        for slug, conditions in (("five", PAPER), ("long", LONG)):
            page.goto(f"{url}/studies/{slug}/")
            expect(page.locator("#finding .chart .point")).to_have_count(len(conditions))
            expect(page.locator("#finding h2")).to_contain_text("depended on the condition")
            expect(page.locator("#finding .doubts > ul > li")).to_have_count(3)
            box = page.locator("#finding").bounding_box()
            assert box["y"] + box["height"] <= DESKTOP["height"]
            assert page.evaluate("document.documentElement.scrollHeight") < 2 * DESKTOP["height"]
        inspect(page, "finding")

        expect(page.locator("#comparisons").get_by_text("Which to report")).to_be_hidden()
        page.get_by_role("heading", name="Differences between conditions").click()
        expect(page.locator("#comparisons").get_by_text("Which to report")).to_be_visible()
        unfold(page)
        for size in (DESKTOP, PHONE):
            page.set_viewport_size(size)
            expect(page.locator(".chart.js-plotly-plot")).to_have_count(page.locator(".chart").count())
            page.locator(".chart").last.scroll_into_view_if_needed()
            inspect(page, "finding unfolded")
            assert page.locator(".chart").evaluate_all(PLOT_SHARE) > 0.45
        with page.expect_download() as download:
            page.get_by_role("link", name="Finding: CSV").click()
        assert LONG[0] in download.value.path().read_text()
    assert problems == []
