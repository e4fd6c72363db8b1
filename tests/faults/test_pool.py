import pytest

from casebench_site.db.postgresql import base
from testbed.servers import admin

pytestmark = pytest.mark.system


def test_a_connection_in_use_is_checked_without_a_round_trip_and_a_closed_one_is_still_found(postgres_port):
    with admin(postgres_port) as pooled, admin(postgres_port) as observer:
        pid = [pooled.info.backend_pid]

        def last_activity():
            return observer.execute("SELECT state_change FROM pg_stat_activity WHERE pid = %s", pid).fetchone()

        assert base._is_alive(pooled)
        before = last_activity()
        assert (base._is_alive(pooled), last_activity()) == (True, before)
        pooled.taken_at -= 60
        assert (base._is_alive(pooled), last_activity() > before) == (True, True)
        observer.execute("SELECT pg_terminate_backend(%s, 5000)", pid)
        assert not base._is_alive(pooled)
