"""Sends simulated annotators to a study until it fills."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import httpx
from django.utils import timezone

from analysis.common.errors import ByPlace, InputError
from annotation.collection import budget, leases, recruiters, rules
from annotation.models import Study
from annotation.simulation.annotator import Crowd, Ending, SimulatedAnnotator, server_error

# Longer than this, waiting for dropouts' leases to lapse would look like a hang.
_PATIENCE_SECONDS = 65


def check_can_simulate(study: Study) -> None:
    if study.annotators.filter(simulated=False).exists() or recruiters.of(study).is_listed(study):
        raise InputError(
            f"The study '{study}' has real annotators or is listed for them, and simulated ones would take their "
            "places. ",
            ByPlace(
                command=f"Simulate on a copy: casebench study clone {study} {study}-test", page="Rehearse on a copy."
            ),
        )
    if study.state != Study.State.OPEN:
        raise InputError(
            f"The study '{study}' is not open. Open it first",
            ByPlace(command=f": casebench study open {study}", page="."),
        )


def simulate(
    study: Study,
    url: str,
    crowd: Crowd,
    transport: httpx.BaseTransport | None = None,
    report: Callable[[Counter[Ending]], None] = lambda _: None,
) -> dict[str, int]:
    """Returns how many runs ended in each way, and reports the same after each wave and between rounds."""
    check_can_simulate(study)
    endings: Counter[Ending] = Counter()
    first, refusals = _first_unused_number(study), 0
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    # Otherwise the pool can give a connection that has just come free to one thread, and close it in another.
    one_use = {"Connection": "close"}
    with (
        httpx.Client(
            base_url=url,
            follow_redirects=True,
            timeout=120,
            limits=limits,
            trust_env=False,
            transport=transport,
            headers=one_use,
        ) as client,
        ThreadPoolExecutor(crowd.concurrency) as pool,
    ):
        while endings.total() != crowd.annotators and _wait_for_a_place(study, lambda: report(endings)):
            size = min(crowd.concurrency, (crowd.annotators or 2**63) - endings.total())
            numbers = range(first + endings.total(), first + endings.total() + size)
            people = [SimulatedAnnotator(client, study, f"simulated-{number}", crowd) for number in numbers]
            wave = list(pool.map(SimulatedAnnotator.take_part, people))
            endings.update(wave)
            report(endings)
            # A lease can lapse just after a wave was turned away, so once proves nothing.
            refusals = refusals + 1 if set(wave) == {Ending.TURNED_AWAY} else 0
            if refusals:
                study.refresh_from_db()
                if study.status == Study.STOPPED:
                    break
                check_can_simulate(study)
                if refusals > 2:
                    raise server_error(client, "it turned everyone away while places were free")
    return {ending.value: endings[ending] for ending in Ending}


def _first_unused_number(study: Study) -> int:
    used = study.recruiter_ids.filter(annotator__simulated=True).values_list("value", flat=True)
    return max((int(value.removeprefix("simulated-")) for value in used), default=0) + 1


def _wait_for_a_place(study: Study, between_rounds: Callable[[], None]) -> bool:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (study := Study.objects.get(pk=study.pk)).state == Study.State.OPEN:
        # A dropout with only checks left holds no place, but may yet be excluded and reopen some.
        waiting = study.annotators.filter(holds_places=True, lease_until__gt=timezone.now()).exists()
        rules.settle_if_due(study)
        if leases.has_places(study):
            return not budget.is_spent(study)
        if study.may_grow and not waiting and time.monotonic() < deadline:
            # Between rounds, the rule has yet to say whether the study grows.
            between_rounds()
            time.sleep(0.1)
            continue
        if not waiting or study.lease_minutes * 60 > _PATIENCE_SECONDS or time.monotonic() > deadline:
            break
        time.sleep(0.1)
    return False
