"""Prometheus metrics: one server's requests, summed over its processes, and the installation's work."""

import os
from collections.abc import Iterator
from contextlib import suppress

from django.db import Error
from django.db.models import Count, Min, Sum
from django.utils import timezone
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from annotation.jobs.runner import KINDS
from annotation.models import Tally
from casebench_site.monitoring.counter_files import FOLDER_VARIABLE, has_room

_THIS_PROCESS = CollectorRegistry()
_REQUESTS = Counter("casebench_requests", "Requests answered.", ["route", "method", "status"], registry=_THIS_PROCESS)
_SECONDS = Histogram(
    "casebench_request_seconds",
    "Time from the start of handling to the response's headers.",
    ["route", "method"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=_THIS_PROCESS,
)


def count_request(route: str, method: str, status: int, seconds: float) -> None:
    """Unless there is no room for it: a count is worth less than the response."""
    with suppress(OSError):
        if has_room():
            _REQUESTS.labels(route, method, status).inc()
            _SECONDS.labels(route, method).observe(seconds)


def exposition() -> bytes:
    registry = CollectorRegistry()
    if FOLDER_VARIABLE in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(_THIS_PROCESS)
    registry.register(_StoredWork())
    return generate_latest(registry)


class _StoredWork(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            families = [_judgments(), *_jobs()]
        except Error:
            # Left out, since a zero would say that nothing is waiting.
            families = []
        yield GaugeMetricFamily("casebench_database_up", "Whether the database answered.", int(bool(families)))
        yield from families


def _judgments() -> Metric:
    family = GaugeMetricFamily("casebench_usable_judgments", "Usable judgments in all studies.", labels=["simulated"])
    # From the tallies, so that the cost does not grow with the judgments.
    counts = dict(Tally.objects.values_list("study__simulated").annotate(Sum("usable")))
    for simulated in (False, True):
        family.add_metric([str(simulated).lower()], counts.get(simulated, 0))
    return family


def _jobs() -> tuple[Metric, Metric]:
    labels, now = ["kind", "state"], timezone.now()
    backlog = GaugeMetricFamily("casebench_jobs", "Background jobs that have not ended.", labels=labels)
    age = GaugeMetricFamily("casebench_oldest_job_age_seconds", "The oldest one's age, or 0.", labels=labels)
    for name, kind in KINDS.items():
        for state, (jobs, since) in kind.backlog().items():
            found = jobs.aggregate(count=Count("pk"), oldest=Min(since))
            backlog.add_metric([name, state], found["count"])
            age.add_metric([name, state], max(0, (now - (found["oldest"] or now)).total_seconds()))
    return backlog, age
