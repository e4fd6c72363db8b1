import signal

from tests.faults.deployment import Deployment
from tests.faults.disks import small_disk
from tests.support.browsing import PHONE, inspect


def test_a_person_without_javascript_sends_an_answer_again_after_an_outage(browser, tmp_path):
    with small_disk() as disk, Deployment() as deployment:
        deployment.set_up(tmp_path, disk, "production", with_workers=False)
        [url] = deployment.wait_until_ready()
        page = browser.new_page(java_script_enabled=False)
        page.goto(f"{url}/join/museum/?participant=p")
        page.get_by_role("checkbox").check()
        while not page.locator("[name=label]").count():
            page.get_by_role("button").first.click()
            page.wait_for_load_state()
        page.get_by_label("Refuse").check()
        page.get_by_label("Comment").fill('"Two" <lines>\nمرحبا')
        deployment.postgres.stop(signal.SIGQUIT)
        page.get_by_role("button", name="Next").click()
        page.get_by_role("button", name="Send again").click()
        page.get_by_role("heading", name="Please send that again").wait_for()

        # axe needs JavaScript.
        other = browser.new_page(viewport=PHONE)
        other.goto(f"{url}/join/museum/?participant=q")
        inspect(other)

        deployment.postgres.start()
        page.get_by_role("button", name="Send again").click()
        page.get_by_role("heading", name="Task 2 of 20").wait_for()
        other.get_by_role("button", name="Try again").click()
        other.get_by_role("heading", name="Your consent").wait_for()
        [(label, comment)] = deployment.rows("SELECT label, comment FROM annotation_judgment")
        assert (label, comment.splitlines()) == ("unsafe", ['"Two" <lines>', "مرحبا"])
