"""A study with a stopping rule, a real server and worker, and simulated annotators who use its pages."""

from benchmarks.load.site import installed, serving
from testbed.installation import annotators_alone
from testbed.known_truth.sequential import SLUG, write_study


def stop_through_the_pages() -> tuple[str, bool]:
    """What happened, and whether the rule stopped it early."""
    with installed("embedded") as site:
        site.open_study(write_study(site.folder))
        with serving(site) as url:
            site.output(*annotators_alone(SLUG, url, concurrency=4))
        status, report = site.json("study", "status", SLUG), site.json("report", SLUG)
    looks = [look["number"] for look in report["sequential"]["looks"]]
    line = (
        f"Through the real pages, a simulated study ended as `{status['status']}` at look {max(looks, default=0)}, "
        f"with {status['usable']:,} of {status['wanted']:,} judgments."
    )
    return line, status["status"] == "stopped" and status["usable"] < status["wanted"]
