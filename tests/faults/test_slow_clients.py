"""The real server, with no proxy in front of it."""

import os
import resource
import signal
from functools import partial
from pathlib import Path

import httpx

from testbed import stalled_clients
from testbed.servers import wait_for
from tests.faults.deployment import family
from tests.faults.test_processes import first_task, send
from tests.support.studies import write_study


def web_processes(site):
    """The one that forks the others comes first."""
    return [pid for pid in family(site.server.pid) if "\0web\0" in Path(f"/proc/{pid}/cmdline").read_text()]


def test_an_annotator_is_served_while_500_connections_stall(embedded):
    embedded.open_studies([write_study(embedded.folder, queries=2).rename(embedded.folder / "museum.yaml")])
    embedded.options["preexec_fn"] = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (1024, 1024))
    requests = [
        stalled_clients.half_a_header("/join/museum/"),
        stalled_clients.half_a_body("/join/museum/", 200_000),
        stalled_clients.unread_download("/static/plotly/plotly.min.js"),
    ]
    with embedded.serving() as url, stalled_clients.connections(url, requests, 500) as opened:
        assert opened[-3].recv(12) == b"HTTP/1.1 200"
        assert send(url, send(url, first_task(url), label="safe"), label="safe").completion_code


def test_a_dead_web_process_is_replaced_and_none_outlives_its_parent(embedded):
    with embedded.serving() as url:
        parent, *children = web_processes(embedded)
        for child in children:
            os.kill(child, signal.SIGKILL)
        assert httpx.get(f"{url}/healthz", timeout=60).is_success
        wait_for(lambda: len(set(web_processes(embedded)) - {parent, *children}) == 2, "two new ones", ignoring=OSError)
        orphans = [Path(f"/proc/{pid}/cmdline") for pid in web_processes(embedded)[1:]]
        os.kill(parent, signal.SIGKILL)
        wait_for(lambda: not any(path.exists() and path.read_text() for path in orphans), "their end", ignoring=OSError)
        assert httpx.get(f"{url}/healthz", timeout=60).is_success
