import fcntl
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from casebench_site import environment


@pytest.fixture
def connect(tmp_path, monkeypatch, django_db_blocker):
    monkeypatch.delenv("DATABASE_URL", raising=False)
    settings = environment.database() | {"NAME": tmp_path / "db"}
    settings["OPTIONS"]["timeout"] = 0.2
    opened = []

    def make():
        opened.append(ConnectionHandler({"default": settings})["default"])
        opened[-1].inc_thread_sharing()
        return opened[-1]

    with django_db_blocker.unblock():
        yield make
        for database in opened:
            database.close()


def begin(database):
    database.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)


def is_free(path):
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


@pytest.mark.parametrize("ending", ["commit", "rollback", "close"])
def test_a_writer_holds_its_turn_until_its_transaction_ends(connect, tmp_path, ending):
    first, second = connect(), connect()
    begin(first)
    assert not is_free(tmp_path / "db-queue")
    with ThreadPoolExecutor(1) as other_thread, pytest.raises(OperationalError, match="locked"):
        other_thread.submit(begin, second).result()
    getattr(first, ending)()
    assert is_free(tmp_path / "db-queue")
    begin(second)


def test_a_writer_that_cannot_begin_gives_up_its_turn(connect, tmp_path):
    outsider, writer = connect(), connect()
    writer.ensure_connection()
    outsider.cursor().execute("BEGIN IMMEDIATE")
    with pytest.raises(OperationalError, match="locked"):
        begin(writer)
    assert is_free(tmp_path / "db-queue")
