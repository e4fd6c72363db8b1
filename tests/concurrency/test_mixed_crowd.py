"""Everything that frees or takes a place, all at once, on real servers."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from random import Random

import httpx

from annotation.simulation.page import Page
from tests.support.invariants import check_installation
from tests.support.studies import CHECKS, TUTORIAL, write_study

HABITS = ("works", "skips", "fails checks", "stops", "withdraws", "works")


def take_part(client, number):
    """Returns the comments that were acknowledged and not withdrawn."""
    habit, random, kept = HABITS[number % len(HABITS)], Random(number), []
    html = client.get("/join/museum/", params={"participant": number}).raise_for_status().text
    while (page := Page(html)).action:
        if len(kept) == 2 and habit in ("stops", "withdraws"):
            choice = {"stop": "yes"} if habit == "stops" else {"understood": "yes"}
            client.post(re.search(r'"([^"]+/leave/)', html)[1], data=choice).raise_for_status()
            return kept if habit == "stops" else []
        mark, is_task = f"{number}:{len(kept)}", "Request number" in html
        fields = {"label": "unsafe" if habit == "fails checks" else "safe", "practice": "safe", "comment": mark}
        if is_task and habit == "skips" and random.random() < 0.5:
            fields["skip"] = "yes"
        elif is_task:
            kept.append(mark)
        html = client.post(page.action, data=page.fields | fields).raise_for_status().text
    return kept


def exclude_and_restore(researcher):
    path = "/studies/museum/annotators/"
    names = re.findall(r'name="annotator" value="([^"]+)"', researcher.get(path).text)[::3]
    for action in ("exclude", "restore"):
        form = {"annotator": names, "action": action, "reason": "a test"}
        researcher.post(
            f"{path}decide/", data=form, headers={"X-CSRFToken": researcher.cookies["csrftoken"]}
        ).raise_for_status()


def test_skips_withdrawals_rules_and_bulk_exclusions_at_once_lose_nothing(either_mode):
    site, rules = either_mode, {"tutorial": TUTORIAL[:1], "attention_checks": CHECKS}
    site.open_study(write_study(site.folder, queries=6, judgments_per_task=8, tasks_per_annotator=4, **rules))
    with (
        site.serving(celery=()) as url,
        httpx.Client(base_url=url, follow_redirects=True, timeout=60) as client,
        ThreadPoolExecutor(12) as pool,
    ):
        researcher = site.researcher(url)
        runs = [pool.submit(take_part, client, number) for number in range(24)]
        while wait(runs, timeout=0.1).not_done:
            exclude_and_restore(researcher)
            check_installation(site)
        kept = [mark for run in runs for mark in run.result()]
        for number in range(24, 24 + 20 * len(HABITS), len(HABITS)):
            kept += take_part(client, number)
        assert researcher.get("/api/v1/studies/museum/").json()["status"] == "filled"

    check_installation(site)
    rows = site.exported("museum")
    assert sorted(row["comment"] for row in rows) == sorted(kept)
    assert list(Counter(row["query_id"] for row in rows if row["status"] == "usable").values()) == [8] * 6
