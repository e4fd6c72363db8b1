"""Controls: on PostgreSQL the races are real, and this is the layer that stops each.

| Race | With the locks | With the constraints alone | With neither |
|---|---|---|---|
| Two ask for the last place | one is turned away | `task_never_past_n` gives one an error | the task passes N |
| A form is sent twice | the second changes nothing | a unique constraint gives one an error | |
| An answer meets its exclusion | the answer is excluded | it stays usable, and a place is miscounted | |

No outcome depends on timing: see `race`.
"""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from django.db import IntegrityError, connection
from django.db.models import QuerySet
from django.test import Client

from annotation.collection import answers, decisions, entry, retention
from annotation.models import Answer, Tally
from annotation.studies import lifecycle
from testbed.servers import wait_for
from tests.support.invariants import check_invariants
from tests.support.studies import admit, start, statuses

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "postgresql", reason="Set CASEBENCH_TEST_DB=postgres"),
]


@pytest.fixture
def locks_off(monkeypatch):
    monkeypatch.setattr(QuerySet, "select_for_update", lambda rows, **_: rows)
    monkeypatch.setattr(type(connection.features), "has_select_for_update", False)


@pytest.fixture
def constraint_off():
    (constraint,) = (each for each in Tally._meta.constraints if each.name == "task_never_past_n")
    with connection.schema_editor() as editor:
        editor.remove_constraint(Tally, constraint)
    yield
    Tally.objects.all().delete()
    with connection.schema_editor() as editor:
        editor.add_constraint(Tally, constraint)


def race(first, second, table="tally"):
    """Holds `first` after its reads, just before it writes to `table`, until `second` has ended or waits for a lock.

    Gives both futures, and whether the second had to wait.
    """
    has_read, may_write = Event(), Event()

    def hold(execute, sql, *rest):
        if f"UPDATE annotation_{table}" in sql.replace('"', ""):
            has_read.set()
            assert may_write.wait(120)
        return execute(sql, *rest)

    def held_first():
        with connection.execute_wrapper(hold):
            return first()

    with ThreadPoolExecutor(2) as pool:
        try:
            one = pool.submit(on_its_own_connection, held_first)
            assert has_read.wait(60)
            other = pool.submit(on_its_own_connection, second)
            wait_for(lambda: other.done() or someone_waits_for_a_lock(), "the second to end or to wait")
            waited = not other.done()
        finally:
            may_write.set()
    return one, other, waited


def on_its_own_connection(work):
    try:
        return work()
    finally:
        connection.close()


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
        return cursor.fetchone()


def answer(annotator):
    return answers.record(answers.Submission(annotator.pk, "visit", 1, f"form-{annotator.pk}", "safe"))


def exclude(annotator):
    return decisions.exclude(annotator.study, [annotator.pseudonym], "a test", "tester")


def race_for_the_last_place(study):
    return race(lambda: admit(study, "first"), lambda: admit(study, "second"))


def one_of_two_holders(make_study):
    """The other's place keeps `held` above zero, so that a miscount breaks no constraint."""
    study = make_study(queries=1, judgments_per_task=2)
    admit(study, "other")
    return admit(study, "racing")


def test_the_lock_gives_the_last_place_to_one_and_turns_the_other_away(make_study):
    study = make_study(queries=1)
    first, second, waited = race_for_the_last_place(study)
    assert (waited, second.result()) == (True, None)
    answer(first.result())
    assert statuses(study) == {"usable": 1}
    check_invariants()


def test_one_person_who_consents_twice_at_once_has_one_run(make_study):
    study = make_study(queries=1, judgments_per_task=2)
    first, second, waited = race(lambda: admit(study, "same"), lambda: admit(study, "same"))
    assert (waited, first.result(), second.result()) == (True, *[study.annotators.get()] * 2)
    check_invariants()


def test_a_consent_does_not_deadlock_with_the_purge_of_ids(make_study, monkeypatch):
    study = make_study()
    entry.note_arrival(study, "late")
    study = lifecycle.change_state(study, "close")
    monkeypatch.setattr(retention, "_is_due", lambda _: True)
    purge, consent, waited = race(lambda: retention.purge_if_due(study), lambda: admit(study, "late"), "arrival")
    assert (waited, purge.exception(), consent.result()) == (True, None, None)
    retention.purge_if_due(study)
    assert study.arrivals.get().digest is None


def test_without_the_lock_both_see_the_last_place_free_and_the_constraint_refuses_one(make_study, locks_off):
    study = make_study(queries=1)
    first, second, waited = race_for_the_last_place(study)
    assert not waited
    with pytest.raises(IntegrityError, match="task_never_past_n"):
        first.result()
    assert list(study.annotators.all()) == [second.result()]
    check_invariants()


def test_without_the_lock_and_the_constraint_the_task_passes_n(make_study, locks_off, constraint_off):
    study = make_study(queries=1)
    first, second, _ = race_for_the_last_place(study)
    answer(first.result())
    answer(second.result())
    assert statuses(study) == {"usable": 2}
    with pytest.raises(AssertionError, match="no task passes N: broken"):
        check_invariants()


def test_the_lock_makes_a_form_sent_twice_count_once(make_study):
    annotator = one_of_two_holders(make_study)
    first, second, waited = race(lambda: answer(annotator), lambda: answer(annotator))
    assert (waited, first.result(), second.result(), Answer.objects.count()) == (True, "saved", "saved", 1)
    check_invariants()


def test_without_the_lock_a_form_is_stored_twice_and_a_constraint_refuses_one(make_study, locks_off):
    annotator = one_of_two_holders(make_study)
    first, second, waited = race(lambda: answer(annotator), lambda: answer(annotator))
    with pytest.raises(IntegrityError, match="one_judgment_per_annotator_and_task"):
        first.result()
    assert (waited, second.result(), Answer.objects.count()) == (False, "saved", 1)
    check_invariants()


def test_the_lock_makes_an_exclusion_wait_for_the_answer_and_cover_it(make_study):
    annotator = one_of_two_holders(make_study)
    first, second, waited = race(lambda: answer(annotator), lambda: exclude(annotator))
    assert (waited, first.result(), second.result()) == (True, "saved", 1)
    assert statuses(annotator.study) == {"excluded": 1}
    check_invariants()


def test_without_the_lock_an_excluded_answer_stays_usable_and_no_constraint_notices(make_study, locks_off):
    annotator = one_of_two_holders(make_study)
    first, second, waited = race(lambda: answer(annotator), lambda: exclude(annotator))
    assert (waited, first.result(), second.result()) == (False, "saved", 1)
    assert statuses(annotator.study) == {"usable": 1}
    with pytest.raises(AssertionError, match=r"(?s)tallies agree with the rows: broken.*exclusion: broken"):
        check_invariants()


@pytest.mark.parametrize(
    ("rival", "stored"), [("repeat", {"usable": 1}), ("exclusion", {"excluded": 1}), ("withdrawal", {})]
)
def test_an_answer_in_mid_batch_holds_its_lock_too(make_study, rival, stored):
    """Through the page, which has a short way of its own for such an answer."""
    study = make_study(queries=3, judgments_per_task=2)
    admit(study, "other")
    visitor = start(study, "racing")
    page, annotator = visitor.page, visitor.annotator
    leave = visitor.follow("Leave the study").page
    rivals = {
        "repeat": lambda: visitor.send(page, label="safe"),
        "exclusion": lambda: exclude(annotator),
        "withdrawal": lambda: Client().post(leave.action, {"understood": "yes"}),
    }
    first, second, waited = race(lambda: Client().post(page.action, page.fields | {"label": "safe"}), rivals[rival])
    assert (waited, first.result().status_code, second.exception()) == (True, 303, None)
    assert statuses(study) == stored
    check_invariants()
