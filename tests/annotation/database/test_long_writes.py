"""A long write is all or nothing, though SQLite commits it in steps. The expected state is the database's own dump."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing, nullcontext
from unittest.mock import Mock

import pytest
from django.db import IntegrityError, connection, transaction

from analysis.reports import extracts, storage
from annotation.database import long_writes
from annotation.database.bulk import insert
from annotation.database.long_writes import long_write
from annotation.models import Event, Hold, Image, Query, Study
from annotation.studies import lifecycle
from casebench_site.db.sqlite import steps
from casebench_site.db.sqlite.undo_log import UndoLog
from testbed.servers import wait_for
from tests.support.studies import write_study


class StopError(Exception):
    pass


@pytest.fixture
def draft(transactional_db, tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "STEP_SECONDS", 0)
    monkeypatch.setattr(steps, "_PAUSE_SECONDS", 0)
    return lifecycle.create_from_file(write_study(tmp_path))[0]


def dump():
    tables = [name for name in connection.introspection.table_names() if name.startswith(("annotation", "analysis"))]
    with connection.cursor() as cursor:
        return {
            name: sorted(map(repr, (cursor.execute(f"SELECT * FROM {name}"), cursor.fetchall())[1])) for name in tables
        }


def change_much(study):
    study = Study.objects.locked(study.pk)
    study.queries.update(text='it\'s "quoted"; DROP TABLE x -- \N{GRINNING FACE}', category="other")
    study.tasks.filter(pk=study.tasks.first().pk).delete()
    study.tasks.update(stated_rate=1 / 3)
    insert(Query, ("key",), [(f"new{number}",) for number in range(30)], study=study)
    Image.objects.create(digest="a" * 64, format="png", content=b"\0\xff")
    lifecycle.clone(study, "copy")
    Image.objects.all().delete()
    study.delete()


def test_a_failure_takes_back_every_kind_of_change(draft):
    draft.tasks.update(stated_rate=0.1 + 0.2)
    Image.objects.create(digest="b" * 64, format="png", content=bytes(range(256)))
    before = dump()

    @long_write()
    def fail():
        change_much(draft)
        assert dump() != before
        raise StopError

    with pytest.raises(StopError):
        fail()
    assert dump() == before


def test_a_success_keeps_everything_and_holds_nothing(draft):
    told = []
    with long_write():
        transaction.on_commit(lambda: told.append(long_writes.current()))
        change_much(draft)
        assert told == []
    assert told == [None]
    assert [study.slug for study in Study.objects.all()] == ["copy"]
    assert Study.objects.get().queries.filter(key__startswith="new").count() == 30
    assert not Hold.objects.exists()


def test_an_inner_failure_takes_back_only_its_own_part(draft):
    @transaction.atomic
    def repeat_a_key():
        Query.objects.create(study=draft, key="inner")
        Query.objects.create(study=draft, key="outer")

    with long_write():
        Query.objects.create(study=draft, key="outer")
        with pytest.raises(IntegrityError):
            repeat_a_key()
        Query.objects.create(study=draft, key="later")
    assert set(draft.queries.filter(key__in=["outer", "inner", "later"]).values_list("key", flat=True)) == {
        "outer",
        "later",
    }


def test_a_broken_reference_fails_the_whole(draft):
    before = dump()

    @long_write()
    def refer_to_nothing():
        Query.objects.create(study=draft, key="sound")
        Event.objects.create(study_id=draft.pk + 1000, actor="test", action="noted")

    with pytest.raises(IntegrityError):
        refer_to_nothing()
    assert dump() == before


def test_a_report_waits_for_a_long_write_that_began_while_it_was_computed(draft, monkeypatch):
    def make(*arguments, make=extracts.make):
        parts = make(*arguments)
        # Only SQLite holds studies.
        if connection.vendor == "sqlite":
            Hold.objects.create(study_id=draft.pk, against=long_writes.EVERYONE)
        return parts

    monkeypatch.setattr(extracts, "make", make)
    # The write ends when the report first looks whether it has.
    monkeypatch.setattr(connection, "take_back_abandoned", lambda: Hold.objects.all().delete(), raising=False)
    assert storage.refresh(draft.pk) == draft.reports.get()


@pytest.fixture
def database(tmp_path):
    """A file of its own, for what takes a second connection or an unlucky moment."""
    with closing(sqlite3.connect(tmp_path / "db", isolation_level=None, check_same_thread=False)) as database:
        database.executescript(
            """CREATE TABLE annotation_hold (study_id INTEGER PRIMARY KEY, against TEXT);
               CREATE TABLE study (id INTEGER PRIMARY KEY AUTOINCREMENT, slug TEXT UNIQUE);
               INSERT INTO study (slug) VALUES ('a'), ('b');"""
        )
        yield database


def deleting_every_study(database):
    write = steps.Steps(database, nullcontext)
    write.begin()
    write.hold(1, long_writes.EVERYONE)
    write.execute(lambda sql, *_: database.execute(sql), "DELETE FROM study", None, False, None)
    return write


def until_its_timer_has_ended_the_step(database):
    wait_for(lambda: not database.in_transaction, "the step to end")


def state(database):
    return [database.execute(f"SELECT * FROM {table}").fetchall() for table in ("study", "annotation_hold")]


def test_a_write_is_taken_back_though_someone_has_taken_a_key_that_it_freed(database):
    write = deleting_every_study(database)
    until_its_timer_has_ended_the_step(database)
    write.drop_step()
    database.execute("INSERT INTO study (slug) VALUES ('a')")
    steps.Steps(database, nullcontext).tidy()
    assert state(database) == [[(1, "a"), (2, "b")], []]


def test_an_interrupted_commit_is_not_finished_by_the_timer(database, monkeypatch):
    write = deleting_every_study(database)
    with monkeypatch.context() as patch:
        patch.setattr(UndoLog, "stop_watching", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            write.commit()
    until_its_timer_has_ended_the_step(database)
    write.drop_step()
    steps.Steps(database, nullcontext).tidy()
    assert state(database) == [[(1, "a"), (2, "b")], []]


# Django writes date arithmetic, regular expressions and more in Python.
SLOW_READ = """
import json
import sqlite3, sys, time
from contextlib import nullcontext
from casebench_site.db.sqlite.steps import Steps

database = sqlite3.connect(sys.argv[1], isolation_level=None, check_same_thread=False)
database.create_function("slow", 1, lambda value: time.sleep(0.3) or value)
write = Steps(database, nullcontext)
write.begin()
write.hold(1, "everyone")
time.sleep(0.3)
write.execute(lambda sql, *_: database.execute(sql), "UPDATE study SET slug = upper(slug)", None, False, None)
read = write.execute(lambda sql, *_: database.execute(sql), "SELECT slow(slug) FROM study", None, False, None)
print(len(read.fetchall()))
"""


def test_the_timer_does_not_freeze_a_process_that_is_reading(database, tmp_path):
    command = [sys.executable, "-c", SLOW_READ, tmp_path / "db"]
    assert subprocess.run(command, capture_output=True, text=True, timeout=20, check=True).stdout == "2\n"


def test_a_slow_query_gives_up_the_write_lock_and_still_answers(database):
    write = deleting_every_study(database)
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 2000000)"
    counting = f"SELECT ({numbers} SELECT sum(i) FROM n)"
    rows = write.execute(lambda sql, *_: database.execute(sql), counting, None, False, None)
    assert not database.in_transaction
    assert rows.fetchall() == [(2_000_000 * 2_000_001 // 2,)]
    write.commit()
    assert database.execute("SELECT * FROM study").fetchall() == []


def test_postgresql_knows_of_a_long_writes_rows_as_soon_as_it_ends(draft):
    """It took them for a few, so adding a condition to 100,000 new queries ran for over eight minutes."""
    with long_write():
        insert(Query, ["key"], ([f"added-{number}"] for number in range(3000)), study_id=draft.pk, category="added")
    added = Query.objects.filter(category="added")
    assert added.count() == 3000
    if connection.vendor == "postgresql":
        assert json.loads(added.explain(format="json"))[0]["Plan"]["Plan Rows"] == pytest.approx(3000, rel=0.01)
