"""What else writes to CASEBENCH_HOME must not end a process when that is full."""

from contextlib import closing

import httpx
import pytest

from testbed.installation import Installation
from testbed.servers import wait_for
from tests.faults.deployment import family
from tests.faults.disks import no_space, small_disk
from tests.support import invariants
from tests.support.studies import write_study

pytestmark = pytest.mark.system

TOKEN = "a-token-for-this-test"


def test_metrics_do_not_take_the_outage_page_away(tmp_path):
    with small_disk() as disk:
        site = Installation(tmp_path, CASEBENCH_HOME=str(disk), CASEBENCH_METRICS_TOKEN=TOKEN)
        site.open_studies([write_study(tmp_path).rename(tmp_path / "museum.yaml")])
        with site.serving() as url:
            link = f"{url}/join/museum/?participant=p"
            with no_space(disk, lambda: family(site.server.pid)):
                assert [httpx.get(link, timeout=60).status_code for _ in range(4)] == [503] * 4
            httpx.get(link, timeout=60).raise_for_status()
            metrics = httpx.get(f"{url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60).text
            assert 'route="/join/<slug:slug>/",status="200"} 1.0' in metrics


def test_the_embedded_beat_keeps_no_file(embedded):
    """Failing to save one would end its thread, and with it all background work."""
    embedded.open_studies([write_study(embedded.folder).rename(embedded.folder / "museum.yaml")])
    embedded.run("shell", "-c", "from analysis.reports import jobs; jobs.request_report(Study.objects.get().pk)")
    with embedded.serving(), closing(invariants.connect(embedded)) as database:
        taken = "SELECT 1 FROM analysis_reportjob WHERE heard_at IS NOT NULL"
        wait_for(lambda: database.execute(taken).fetchall(), "beat to hand a job over")
    assert not list(embedded.home.glob("celerybeat*"))
