from playwright.sync_api import expect

from testbed.servers import wait_for
from tests.support.studies import write_study


def test_from_a_simulation_on_a_worker_to_the_studys_quota(either_mode, browser, tmp_path):
    either_mode.json("study", "create", write_study(tmp_path, queries=60, conditions=("plain", "rich")))
    with either_mode.serving() as url:
        page, problems = browser.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.goto(url + either_mode.json("researcher", "lab")["sign_in_path"])

        page.get_by_role("link", name="Planner").click()
        page.get_by_text("More options").click()
        page.get_by_text("Test and simulation").click()
        page.get_by_label("Simulations").fill("100000")
        page.get_by_role("button", name="Simulate").click()
        expect(page.get_by_role("status")).to_contain_text("Trying 450 queries", timeout=60_000)
        wait_for(lambda: float(page.get_by_role("progressbar").get_attribute("value")) > 0, "progress")
        page.get_by_role("button", name="Cancel").click()

        page.goto(f"{url}/studies/museum/progress/")
        page.get_by_role("link", name="Simulate this study").click()
        expect(page.get_by_label("Queries", exact=True)).to_have_value("60")
        page.get_by_label("Usual rate").fill("40")
        page.get_by_role("button", name="Simulate").click()
        expect(page.locator(".wrong")).to_contain_text("40% or 0.4")
        page.get_by_label("Usual rate").fill("40%")
        page.get_by_label("Smallest difference", exact=True).fill("20 points")
        expect(page.get_by_text("(60% against 40%) is").first).to_be_visible()
        page.get_by_role("button", name="Simulate").click()
        expect(page.locator("#sizes .heatmaplayer text").first).to_be_visible(timeout=60_000)
        page.get_by_role("button", name="Store the plan").click()
        expect(page.get_by_text("The plan is stored")).to_be_visible()
        expect(page.get_by_label("Smallest difference", exact=True)).to_have_value("20 points")

    wanted = either_mode.json("power", "design", "--queries", 60, "--p1", 0.4, "--p2", 0.6)["n"]
    assert either_mode.json("study", "status", "museum")["judgments_per_task"] == wanted > 1
    assert problems == []
