"""Sends simulated annotators to a study until it fills."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from random import Random

import httpx
from django.db import connection

from analysis.stats.errors import InputError
from annotation.collection import leases
from annotation.collection.tokens import simulation_key
from annotation.models import Assignment, Study
from annotation.simulation.opinions import opinion
from annotation.simulation.page import Page

# Longer than this, waiting for dropouts' leases to lapse would look like a hang.
_PATIENCE_SECONDS = 65


class Ending(StrEnum):
    FINISHED = "finished"
    DROPPED_OUT = "dropped_out"
    TURNED_AWAY = "turned_away"


@dataclass(frozen=True)
class Crowd:
    annotators: int | None = None  # None sends as many as it takes
    concurrency: int = 8
    dropout: float = 0
    double_submit: float = 0
    seed: int = 0


def check_can_simulate(study: Study) -> None:
    if study.annotators.filter(simulated=False).exists():
        raise InputError(
            f"The study '{study}' has real annotators, and simulated ones would take their places. "
            f"Simulate on a copy: casebench study clone {study} {study}-test"
        )
    if study.state != Study.State.OPEN:
        raise InputError(f"The study '{study}' is not open. Open it first: casebench study open {study}")


def simulate(study: Study, url: str, crowd: Crowd) -> dict[str, int]:
    """Returns how many runs ended in each way."""
    check_can_simulate(study)
    endings: Counter[Ending] = Counter()
    first = _first_unused_number(study)
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    with (
        httpx.Client(base_url=url, follow_redirects=True, timeout=120, limits=limits, trust_env=False) as client,
        ThreadPoolExecutor(crowd.concurrency) as pool,
    ):
        while endings.total() != crowd.annotators and _wait_for_a_place(study):
            size = min(crowd.concurrency, (crowd.annotators or 2**63) - endings.total())
            numbers = range(first + endings.total(), first + endings.total() + size)
            wave = list(pool.map(lambda number: _take_part(client, study, f"simulated-{number}", crowd), numbers))
            endings.update(wave)
            if set(wave) == {Ending.TURNED_AWAY}:
                study.refresh_from_db()
                check_can_simulate(study)
                if leases.has_places(study):
                    raise _server_error(client, "it turned everyone away while places were free")
    return {ending.value: endings[ending] for ending in Ending}


def _first_unused_number(study: Study) -> int:
    used = study.recruiter_ids.filter(annotator__simulated=True).values_list("value", flat=True)
    return max((int(value.removeprefix("simulated-")) for value in used), default=0) + 1


def _wait_for_a_place(study: Study) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while Study.objects.get(pk=study.pk).status == Study.State.OPEN:
        if leases.has_places(study):
            return True
        if study.lease_minutes * 60 > _PATIENCE_SECONDS or time.monotonic() > deadline:
            break
        time.sleep(0.1)
    return False


def _take_part(client: httpx.Client, study: Study, participant: str, crowd: Crowd) -> Ending:
    random = Random(f"{crowd.seed}:{participant}")

    def send(page: Page, **answer: str) -> Page:
        for _ in range(1 + (random.random() < crowd.double_submit)):
            following = _request(client, "POST", page.action or "", data=page.fields | answer)
        return following

    arrival = {"participant": participant, "simulated": simulation_key(study)}
    page = _request(client, "GET", study.join_path, params=arrival)
    if page.action is not None:
        page = send(page)
    if not page.labels:
        return Ending.TURNED_AWAY
    labels = _labels_by_position(study, participant, crowd.seed)
    patience = random.randrange(len(labels)) if random.random() < crowd.dropout else len(labels)
    for _ in range(patience):
        if page.action is None:
            break
        page = send(page, label=labels[int(page.action.rstrip("/").rpartition("/")[2])])
    return Ending.FINISHED if page.completion_code else Ending.DROPPED_OUT


def _request(
    client: httpx.Client,
    method: str,
    path: str,
    params: dict[str, str] | None = None,
    data: dict[str, str] | None = None,
) -> Page:
    try:
        return Page(client.request(method, path, params=params, data=data).raise_for_status().text)
    except httpx.HTTPError as error:
        problem = f"status {error.response.status_code}" if isinstance(error, httpx.HTTPStatusError) else error
        raise _server_error(client, problem) from None


def _server_error(client: httpx.Client, problem: object) -> InputError:
    return InputError(
        f"The server at {client.base_url} failed ({problem}). It must be running, on the same database and "
        "secret key as this command; leave out --url to have one started."
    )


def _labels_by_position(study: Study, participant: str, seed: int) -> dict[int, str]:
    """Read from the database, because the pages rightly hide what a task is meant to be."""
    batch = Assignment.objects.filter(annotator__study=study, annotator__recruiter_id__value=participant)
    try:
        rows = batch.values_list("position", "query__key", "task__condition__name", "task__intended_label")
        return {position: opinion(seed, participant, *task) for position, *task in rows}
    finally:
        connection.close()
