"""Real processes, for what one process cannot show: races, kill -9, beat and a browser."""

import subprocess
import threading

from axe_playwright_python.sync_playwright import Axe

from testbed.installation import PROGRAMS
from testbed.servers import wait_for
from tests.support.prolific import PROJECT, TOKEN, new_id
from tests.support.studies import write_study


def test_neither_a_race_nor_a_crash_nor_a_double_click_pays_twice(installation, prolific, browser, tmp_path):
    def start(*arguments):
        command = [PROGRAMS / "casebench", "prolific", *arguments]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, **installation.options)

    def check_page():
        assert Axe().run(page).response["violations"] == []

    installation.environment["CASEBENCH_PROLIFIC_URL"] = prolific.url
    installation.open_study(write_study(tmp_path, recruiter="prolific"))
    remote_id = new_id()
    prolific.studies[remote_id] = {"id": remote_id, "status": "ACTIVE", "project": PROJECT, "reward": 150}
    submission = prolific.take_place("AWAITING REVIEW")
    with installation.serving() as url:
        page = browser.new_context().new_page()
        page.goto(url + installation.json("researcher", "tester")["sign_in_path"])
        page.goto(f"{url}/studies/museum/prolific/")
        check_page()
        page.get_by_label("Prolific study id").fill(remote_id)
        page.keyboard.press("Enter")
        page.get_by_text("study is linked").wait_for()
        page.get_by_label("Token", exact=True).fill(TOKEN)
        page.keyboard.press("Enter")
        page.get_by_text("accepted the token").wait_for()
        wait_for(lambda: page.reload() and page.get_by_text("your decision").count(), "beat's first poll")
        check_page()
        name = page.locator("td a").inner_text()
        page.locator("td a").click()
        check_page()
        page.get_by_label("Amount each").fill("0.30")
        page.get_by_label("What it is for").fill("clicked twice")
        page.keyboard.press("Enter")
        button = page.get_by_role("button", name="Spend GBP 0.40")
        button.wait_for()
        check_page()
        button.dblclick()
        watched = f"{url}/studies/museum/prolific/"
        wait_for(lambda: "<td>done" in page.request.get(watched).text(), "the payment")

    bonus = ("bonus", "museum", name, "--amount", "0.75", "--confirm", "1.00", "--reason")
    both_quoted = threading.Barrier(2)
    prolific.fail("bonus-payments/$", lambda: both_quoted.wait(15) and None, times=2)
    assert sorted(each.wait(60) for each in [start(*bonus, "raced") for _ in range(2)]) == [0, 2]

    prolific.fail("/pay/", "hang after")
    doomed = start(*bonus, "crashed")
    wait_for(lambda: len(submission["bonus_payments"]) == 3, "the call")
    doomed.kill()
    doomed.wait()
    assert "outcome is unknown" in installation.run("prolific", *bonus, "crashed").stderr
    assert submission["bonus_payments"] == [30, 75, 75]
