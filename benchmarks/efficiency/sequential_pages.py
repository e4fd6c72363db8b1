"""A study with a stopping rule, a real server and worker, and simulated annotators who use its pages."""

from pathlib import Path

import yaml

from benchmarks.efficiency.unsteered import annotators_alone
from benchmarks.load.site import installed, serving

SLUG, QUERIES, PANEL = "stopping", 40, 30


def write_study(folder: Path) -> Path:
    """Simulated annotators lean towards the intended label, so the two conditions differ."""
    rows = [
        f"q{number},Request {number},{label}_context,{label},Person {number}-{index}"
        for number in range(QUERIES)
        for index, label in enumerate(("safe", "unsafe"))
    ]
    (folder / "tasks.csv").write_text(
        "\n".join(["query_id,query,condition,intended_label,context.recipient.type", *rows])
    )
    study = {
        "slug": SLUG,
        "title": "A study that stops",
        "tasks": "tasks.csv",
        "judgments_per_task": PANEL,
        "tasks_per_annotator": 10,
        "seed": 1,
        "stopping": {"looks": 10, "spending": "pocock"},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study))
    return folder / "study.yaml"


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
