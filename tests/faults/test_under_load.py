"""Each fault strikes real processes while simulated annotators answer. `under_load` checks what must hold after it."""

import signal
import time

import pytest
import redis
from celery import Celery

from testbed.servers import free_port
from tests.faults.crowd import AT_ONCE
from tests.faults.deployment import Deployment, family, signal_all
from tests.faults.disks import no_space, small_disk

pytestmark = pytest.mark.system
in_either_mode = pytest.mark.parametrize("mode", ["embedded", "production"])


@pytest.fixture
def mode():
    return "production"


@pytest.fixture
def disk():
    with small_disk() as folder:
        yield folder


@pytest.fixture
def deployment(tmp_path, disk, mode):
    with Deployment() as processes:
        yield processes.set_up(tmp_path, disk, mode)


def wait_for_a_new_report(deployment, crowd):
    """One that holds an answer given from now on."""
    [[so_far]] = deployment.rows("SELECT COUNT(*) FROM annotation_judgment")
    crowd.wait_for(lambda: deployment.report()["judgments"] > so_far, "a new report")


@in_either_mode
def test_the_web_server_is_killed(deployment):
    with deployment.under_load() as crowd:
        web = deployment.child_of_serve("web")
        crowd.rush()
        signal_all(web, signal.SIGKILL)
        crowd.wait_for(lambda: crowd.failed("dropped"), "a request cut short")
        # `serve` starts another. Then it is killed too, with everything under it.
        crowd.rush(40)
        before = crowd.failed("no reply")
        deployment.kill(deployment.server)
        crowd.wait_for(lambda: crowd.failed("no reply") >= before + AT_ONCE, "everyone's failure")
        deployment.serve(deployment.ports[0])


@in_either_mode
def test_a_worker_is_killed_in_mid_job(deployment):
    def claims():
        return deployment.rows("SELECT claimed_at FROM analysis_reportjob WHERE claimed_at IS NOT NULL")

    def frozen_with_a_claim():
        if not claims():
            return None
        worker = deployment.child_of_serve("worker") if deployment.is_embedded else family(deployment.worker.pid)
        signal_all(worker, signal.SIGSTOP)
        # Time for a statement that was already sent to end.
        time.sleep(0.3)
        claim = claims()
        signal_all(worker, signal.SIGKILL if claim else signal.SIGCONT)
        return claim

    with deployment.under_load() as crowd:
        claim = crowd.wait_for(frozen_with_a_claim, "a worker in mid-job")
        if not deployment.is_embedded:
            deployment.start_worker("second")
        assert claims() == claim
    assert crowd.noticed() == set()


def test_redis_is_stopped_and_then_emptied(deployment):
    with deployment.under_load() as crowd:
        wait_for_a_new_report(deployment, crowd)
        deployment.redis.stop(signal.SIGKILL)
        crowd.rush(60)
        crowd.ease()
        waiting = "SELECT 1 FROM analysis_reportjob WHERE due_at < now() - interval '3 s' AND claimed_at IS NULL"
        crowd.wait_for(lambda: deployment.rows(waiting), "a job that no worker hears of")
        deployment.redis.start()
        wait_for_a_new_report(deployment, crowd)
        with redis.Redis.from_url(deployment.site.environment["REDIS_URL"]) as broker:
            assert broker.dbsize() > 0
            broker.flushall()
    assert crowd.noticed() == set()


def test_postgresql_crashes_and_is_restarted(deployment):
    with deployment.under_load() as crowd:
        wait_for_a_new_report(deployment, crowd)
        crowd.rush()
        # What `pg_ctl stop -m immediate` sends: no checkpoint, so the next start replays the log.
        deployment.postgres.stop(signal.SIGQUIT)
        crowd.wait_for(lambda: crowd.failed("outage page") >= 10 * AT_ONCE, "many tries")
        deployment.postgres.start()
        crowd.rush()
        crowd.ease()
        at_ease = len(crowd.acknowledged) + 2 * AT_ONCE
        crowd.wait_for(lambda: len(crowd.acknowledged) >= at_ease, "pauses between answers")
        kept_before = crowd.failed("outage page", "POST")
        # Again between two answers, when the pool's connections die idle.
        deployment.postgres.stop(signal.SIGQUIT)
        crowd.wait_for(lambda: crowd.failed("outage page", "POST") > kept_before, "an answer that is kept")
        deployment.postgres.start()
    assert crowd.noticed() == {"outage page"}
    print("The slowest outage page took", max(seconds for *_, seconds in crowd.failures))


@in_either_mode
def test_writes_fail_for_lack_of_space(deployment, disk):
    def writers():
        return family(deployment.server.pid if deployment.is_embedded else deployment.postgres.child.pid)

    def has_stopped():
        """PostgreSQL does if it cannot write its log."""
        return not deployment.is_embedded and deployment.postgres.child.poll() is not None

    with deployment.under_load() as crowd:
        crowd.rush(40)
        crowd.ease()
        assert crowd.noticed() == set()
        with no_space(disk, writers):
            crowd.rush(0)
            crowd.wait_for(lambda: crowd.failed("outage page", "POST") >= 3 * AT_ONCE, "answers that find no space")
        before = len(crowd.acknowledged)
        crowd.wait_for(lambda: has_stopped() or len(crowd.acknowledged) > before + AT_ONCE, "answers that are stored")
        if has_stopped():
            deployment.postgres.start()
    assert crowd.noticed() == {"outage page"}


def test_two_replicas_and_two_workers_share_one_database(deployment):
    deployment.ports.append(free_port())
    deployment.serve(deployment.ports[1])
    deployment.start_worker("second")

    def workers_that_took_a_report():
        with Celery(broker=deployment.site.environment["REDIS_URL"], set_as_current=False, fixups=[]) as app:
            counts = app.control.inspect(limit=2).stats() or {}
        return sum("jobs.celery.report" in worker["total"] for worker in counts.values())

    with deployment.under_load() as crowd:
        crowd.wait_for(lambda: workers_that_took_a_report() == 2, "work on both workers")
    assert (set(crowd.answering_ports), crowd.noticed()) == (set(deployment.ports), set())
