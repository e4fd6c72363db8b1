"""Any order of what annotators and researchers can do, through the real pages, against the model in model.py.

For a longer search: CASEBENCH_MACHINE_EXAMPLES=200 CASEBENCH_MACHINE_SEED=2 pytest tests/concurrency -k any_history
"""

import os
import sys
from collections import Counter, namedtuple
from datetime import timedelta
from itertools import count

import pytest
from django.db import connection, transaction
from django.db.models import F
from django.test import Client
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RULE_MARKER,
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from analysis.reports.storage import data_version
from annotation.collection import decisions, leases, rules
from annotation.models import Annotator, Answer, Assignment, CheckAnswer, Judgment
from annotation.models.work import leased_places
from annotation.simulation.page import Page
from annotation.studies import lifecycle
from tests.concurrency.model import LEASE_MINUTES, Form, Model, Task
from tests.support.invariants import check_invariants
from tests.support.studies import CHECKS, Visitor, write_study

pytestmark = pytest.mark.django_db(transaction=True)

EXAMPLES = int(os.environ.get("CASEBENCH_MACHINE_EXAMPLES", 12))
SEED = int(os.environ.get("CASEBENCH_MACHINE_SEED", 1))
NOTICES = {"form_used": "You had already sent that page", "locked": "That task was answered already"}
CONDITIONS = ("first_arm", "second_arm", "third_arm")
FIRST_VISIT = 0
MEANT_SKIP = {"skip": "yes", "after_skip": ""}

Size = namedtuple("Size", "queries conditions n batch")

# Taken modulo the number of candidates, so that a history can be shrunk.
PICKS = st.sampled_from(range(12))
LABELS = st.sampled_from(["safe", "unsafe"])
LABELS_AND_SKIPS = st.sampled_from(["safe", "unsafe", None])
# Few places, so that people compete for them. The tasks do not always divide into whole batches.
SIZES = st.sampled_from([Size(3, 2, 1, 3), Size(4, 2, 2, 3), Size(5, 2, 1, 4), Size(3, 3, 1, 3)])
QUALITY = st.sampled_from(
    [
        {"checks": 0, "exclude_if": {}},
        {"checks": 1, "exclude_if": {"failed_attention_checks": 1}},
        {"checks": 1, "exclude_if": {}},
        {"checks": 0, "exclude_if": {"unfinished": True}},
    ]
)


def pick(candidates, number):
    return candidates[number % len(candidates)]


class Browser(Visitor):
    """Shares a client, since making one takes longer than a request."""

    client = Client(enforce_csrf_checks=True)

    def get(self, path, **query):
        self.client.cookies.clear()
        return self._see(self.client.get(path, query, follow=True))

    def send(self, page=None, **fields):
        page = page or self.page
        self.client.cookies.clear()
        return self._see(self.client.post(page.action, page.fields | fields, follow=True))


class Person:
    """A browser that keeps every form it was shown, and the model's run."""

    def __init__(self, visitor, run):
        self.browser, self.run, self.visit, self.annotator = visitor, run, FIRST_VISIT, visitor.annotator
        self.first_address = self.address = visitor.page.action.rsplit("/", 2)[0]
        self.pages, self.sent, self.form = {}, [], None


class Collection(RuleBasedStateMachine):
    def __init__(self, folder, reached):
        super().__init__()
        self.folder, self.reached, self.people, self.numbers = folder, reached, [], count()
        self.model, self.last_version, self.last_judgments = None, 0, Counter()
        empty_the_database()

    @initialize(size=SIZES, quality=QUALITY, debrief=st.booleans(), first=LABELS_AND_SKIPS, second=LABELS_AND_SKIPS)
    def open_study(self, size, quality, debrief, first, second):
        names = CONDITIONS[: size.conditions]
        path = write_study(
            self.folder,
            size.queries,
            names,
            judgments_per_task=size.n,
            tasks_per_annotator=size.batch,
            lease_minutes=LEASE_MINUTES,
            attention_checks=CHECKS[: quality["checks"]] or None,
            exclude_if={"failed_attention_checks": 0} | quality["exclude_if"],
            debrief="That was all." if debrief else None,
        )
        self.study = lifecycle.change_state(lifecycle.create_from_file(path)[0], "open")
        tasks = [Task(f"q{number}", name) for number in range(size.queries) for name in names]
        self.model = Model(tasks, size.n, size.batch, quality["checks"], quality["exclude_if"], debrief)
        self.work(self.admit(), [first])
        self.work(self.admit(), [second])

    def admit(self):
        has_room, leased = bool(self.model.free()), self.model.leased()
        visitor = Browser(self.study, f"p{next(self.numbers)}")
        assert self.stored_leases() == leased, "opening the link took a place"
        assert bool(visitor.reach_tasks().page.labels) == has_room
        self.was_full = not has_room
        if not has_room:
            self.reached["turned away"] += 1
            return None
        batch = visitor.annotator.assignments.values_list("position", "task__query__key", "task__condition__name")
        person = Person(visitor, self.model.admit({at: query and Task(query, name) for at, query, name in batch}))
        self.people.append(person)
        self.look(person)
        return person

    def look(self, person, position=None):
        """The browser must be on the page at that position, or else where the run stands."""
        run, page, html = person.run, person.browser.page, person.browser.html
        position, person.form = position or run.position, None
        assert person.browser.response.status_code == 200
        assert not any(name in html for name in CONDITIONS)
        if position is None:
            assert not page.labels
            assert (page.action is None) == run.ended
            has_earned = run.ended and run.finished and not run.empty
            assert page.completion_code == (self.study.completion_code if has_earned else None)
            return
        self.model.open_page(run)
        assert page.action == f"{person.address}/{position}/"
        if task := run.slots[position].task:
            assert f"Request number {task.query[1:]}?" in html
            assert f"Person {task.query[1:]}-{CONDITIONS.index(task.condition)}" in html
        else:
            assert person.browser.is_at_a_check
        person.form = Form(page.fields["token"], position, person.visit)
        person.pages[person.form] = page

    def send(self, person, form, label, comment=None):
        """No label skips."""
        comment, page = comment or f"answer {next(self.numbers)}", person.pages[form]
        person.browser.send(page, **({"label": label, "comment": comment} if label else MEANT_SKIP))
        person.sent.append((form, label, comment))
        person.visit, person.address = form.visit, page.action.rsplit("/", 2)[0]
        notice = self.model.send(person.run, form, label, comment)
        self.look(person)
        if person.run.position:
            assert [name for name, words in NOTICES.items() if words in person.browser.html] == [notice] * bool(notice)

    def work(self, person, labels):
        for label in labels:
            if person.form:
                self.all_holds()
                self.send(person, person.form, label)

    def at_a_task(self):
        return [person for person in self.people if person.form]

    def on_their_first_visit(self):
        return [person for person in self.at_a_task() if person.visit == FIRST_VISIT]

    def with_sent_forms(self):
        return [person for person in self.people if person.sent]

    def with_pages_to_go_back_to(self):
        return [
            (person, position)
            for person in self.people
            for position, slot in person.run.slots.items()
            if not person.run.ended and position < (person.run.position or len(person.run.slots) + 1)
            if slot.state == "skipped" or slot.visit == person.visit
        ]

    def excluded(self):
        return [person for person in self.people if person.run.excluded_by]

    def not_yet_excluded(self):
        return [
            person for person in self.with_sent_forms() if person.run.excluded_by != "researcher" and person.run.slots
        ]

    def with_something_to_withdraw(self):
        return [person for person in self.with_sent_forms() if not person.run.withdrawn]

    def not_ended(self):
        return [person for person in self.with_sent_forms() if not person.run.ended]

    @precondition(lambda self: self.model.free() or not self.was_full)
    @rule(labels=st.lists(LABELS_AND_SKIPS, max_size=2))
    def arrive(self, labels):
        self.reached["arrive"] += 1
        if person := self.admit():
            self.work(person, labels)

    @precondition(on_their_first_visit)
    @rule(who=PICKS)
    def resume(self, who):
        """By the study's link, which starts another visit."""
        self.reached["resume"] += 1
        person = pick(self.on_their_first_visit(), who)
        person.browser = Browser(self.study, person.browser.participant)
        assert not person.browser.page.labels, "a task was shown before this visit's consent"
        person.browser.send()
        person.visit, person.address = next(self.numbers), person.browser.page.action.rsplit("/", 2)[0]
        self.look(person)

    @precondition(at_a_task)
    @rule(who=PICKS, labels=st.lists(LABELS, min_size=1, max_size=3))
    def answer(self, who, labels):
        self.reached["answer"] += 1
        self.work(pick(self.at_a_task(), who), labels)

    @precondition(at_a_task)
    @rule(who=PICKS)
    def skip(self, who):
        self.reached["skip"] += 1
        person = pick(self.at_a_task(), who)
        self.send(person, person.form, None)

    @precondition(with_sent_forms)
    @rule(who=PICKS, which=PICKS)
    def repeat(self, who, which):
        self.reached["repeat"] += 1
        person = pick(self.with_sent_forms(), who)
        self.send(person, *pick(person.sent, which))

    @rule(who=PICKS, which=PICKS, label=LABELS_AND_SKIPS)
    def send_an_old_form(self, who, which, label):
        """From another tab or the browser's history, used or not, and filled in anew."""
        self.reached["send_an_old_form"] += 1
        person = pick(self.people, who)
        self.send(person, pick(list(person.pages), which), label)

    @precondition(with_pages_to_go_back_to)
    @rule(which=PICKS, label=LABELS)
    def correct(self, which, label):
        """Changes an answer, or undoes a skip."""
        self.reached["correct"] += 1
        person, position = pick(self.with_pages_to_go_back_to(), which)
        person.browser.get(f"{person.address}/{position}/")
        self.look(person, position)
        assert person.run.slots[position].comment in person.browser.html
        self.send(person, person.form, label)

    @precondition(lambda self: self.model.leased())
    @rule(who=PICKS | st.none(), minutes=st.sampled_from([LEASE_MINUTES, LEASE_MINUTES * 2 // 3]), swept=st.booleans())
    def expire(self, who, minutes, swept):
        """Time passes for one or for all. The shorter time twice ends a lease, unless it was renewed between."""
        self.reached["expire"] += 1
        for person in self.people if who is None else [pick(self.people, who)]:
            self.wait(person, minutes)
        leases.settle_if_due(self.study)
        self.model.give_places_to_surplus()
        if swept:
            rules.settle_if_due(self.study)
            self.model.sweep()

    @precondition(not_yet_excluded)
    @rule(who=PICKS)
    def exclude(self, who):
        self.reached["exclude"] += 1
        person = pick(self.not_yet_excluded(), who)
        decisions.exclude(self.study, [person.annotator.pseudonym], "a test", "tester")
        self.model.exclude(person.run)
        self.model.give_places_to_surplus()

    @precondition(excluded)
    @rule(who=PICKS)
    def restore(self, who):
        self.reached["restore"] += 1
        person = pick(self.excluded(), who)
        decisions.restore(self.study, [person.annotator.pseudonym], "tester")
        self.model.restore(person.run)
        self.model.give_places_to_surplus()

    @precondition(not_ended)
    @rule(who=PICKS)
    def stop(self, who):
        self.reached["stop"] += 1
        person = pick(self.not_ended(), who)
        self.leave(person, stop="yes")
        self.model.end(person.run)
        self.model.sweep()
        self.look(person)

    @precondition(with_something_to_withdraw)
    @rule(who=PICKS)
    def withdraw(self, who):
        self.reached["withdraw"] += 1
        person = pick(self.with_something_to_withdraw(), who)
        self.leave(person, understood="yes")
        self.model.withdraw(person.run, FIRST_VISIT)
        self.model.give_places_to_surplus()
        self.look(person)

    def leave(self, person, **choice):
        page = Page("")
        page.action = f"{person.first_address}/leave/"
        person.browser.send(page, **choice)

    def wait(self, person, minutes):
        earlier = F("lease_until") - timedelta(minutes=minutes)
        Annotator.objects.filter(pk=person.annotator.pk).update(lease_until=earlier)
        person.run.idle_minutes += minutes

    def stored_leases(self):
        places = leased_places(self.study).values_list("task__query__key", "task__condition__name")
        return Counter(Task(*place) for place in places)

    @invariant()
    def all_holds(self):
        check_invariants()
        slots = [(person.annotator.pk, at, slot) for person in self.people for at, slot in person.run.slots.items()]
        withdrawn = {person.annotator.pk for person in self.people if person.run.withdrawn}
        answered = [(pk, slot) for pk, _, slot in slots if slot.state == "answered" and pk not in withdrawn]

        judgments = stored(Judgment, "annotator", "task__query__key", "label", "comment", "status")
        assert judgments == Counter(
            (pk, slot.task.query, slot.label, slot.comment, slot.status) for pk, slot in answered if slot.task
        )
        assert stored(CheckAnswer, "annotator", "label", "comment") == Counter(
            (pk, slot.label, slot.comment) for pk, slot in answered if not slot.task
        )
        assert stored(Answer, "comment", "applied") == Counter(
            form for _, slot in answered for form in slot.acknowledged.items()
        )
        assert stored(Assignment, "annotator", "position", "state") == Counter(
            (pk, at, slot.state) for pk, at, slot in slots
        )
        assert stored(Annotator, "pk", "excluded_by") == Counter(
            (person.annotator.pk, person.run.excluded_by) for person in self.people
        )
        assert self.stored_leases() == self.model.leased()
        assert (self.study.status == "filled") == self.model.is_filled()

        self.study.refresh_from_db(fields=["revision"])
        version = data_version(self.study)
        assert version >= self.last_version + (judgments != self.last_judgments), "a stale report would look current"
        self.last_version, self.last_judgments = version, judgments

    def fill(self):
        """Whatever has happened, newcomers who do their work take every task to exactly N."""
        self.reached.update(self.model.happened)
        for person in self.people:
            self.wait(person, LEASE_MINUTES)
        leases.settle_if_due(self.study)
        self.model.give_places_to_surplus()
        while person := self.admit():
            while person.form:
                self.send(person, person.form, "safe")
        self.all_holds()
        usable = Counter(self.study.judgments.filter(status="usable").values_list("task", flat=True))
        assert list(usable.values()) == [self.model.n] * len(self.model.tasks)
        self.reached["fill"] += 1

    def teardown(self):
        # After a failure, or a history that Hypothesis cut short, there is nothing to fill.
        if self.model and sys.exception() is None:
            self.fill()


def stored(table, *columns):
    return Counter(table.objects.values_list(*columns))


def empty_the_database():
    """Much quicker than Django's flush."""
    with transaction.atomic(), connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            if table.startswith(("annotation_", "analysis_")):
                cursor.execute(f"DELETE FROM {table}")


@pytest.mark.system
def test_any_history_keeps_every_invariant_and_can_be_filled(tmp_path):
    reached = Counter()
    options = settings(
        max_examples=EXAMPLES,
        stateful_step_count=40,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        phases=[Phase.generate, Phase.shrink],
    )
    run_state_machine_as_test(seed(SEED)(lambda: Collection(tmp_path, reached)), settings=options)
    print(*(f"{times:6} {what}" for what, times in sorted(reached.items())), sep="\n")
    every_rule = {name for name, method in vars(Collection).items() if hasattr(method, RULE_MARKER)}
    assert {"arrive", "answer", "repeat", "correct", "skip", "expire", "exclude", "restore", "withdraw"} <= every_rule
    assert [name for name in (*every_rule, "fill") if not reached[name]] == []


def play(folder, history, **exclude_if):
    """It starts with two people who have answered one page each. Gives what the model saw happen."""
    machine = Collection(folder, Counter())
    machine.open_study(
        Size(3, 2, 1, 3), {"checks": 0, "exclude_if": exclude_if}, debrief=False, first="unsafe", second="safe"
    )
    for name, *arguments in history:
        getattr(machine, name)(*arguments)
        machine.all_holds()
    machine.fill()
    return set(+machine.reached)


def test_a_history_in_which_places_are_lost(tmp_path):
    """The rarer outcomes, which a short search may miss."""
    history = [
        ("correct", 0, "safe"),
        ("repeat", 0, 0),
        ("repeat", 0, 1),
        ("send_an_old_form", 0, 0, "safe"),
        ("expire", 0, LEASE_MINUTES, False),
        ("exclude", 0),
        ("arrive", []),
        ("restore", 0),
        ("answer", 0, ["safe"]),
        ("arrive", []),
        ("withdraw", 0),
        ("repeat", 0, 0),
    ]
    assert play(tmp_path, history) >= {
        "correction",
        "superseded form again",
        "same form again",
        "used form with another answer",
        "restored as surplus",
        "place lost",
        "surplus answer",
        "turned away",
        "answer erased",
        "form after withdrawal",
    }


def test_a_history_in_which_a_dropout_is_excluded_and_comes_back(tmp_path):
    history = [
        ("expire", 0, LEASE_MINUTES, True),
        ("skip", 0),
        ("correct", 1, "safe"),
        ("expire", 0, 20, False),
        ("resume", 0),
        ("expire", 0, 20, True),
        ("exclude", 0),
        ("answer", 0, ["safe"]),
        ("restore", 0),
    ]
    assert play(tmp_path, history, unfinished=True) >= {
        "exclusion by a rule",
        "restored as usable",
        "place retaken",
        "usable answer after a skip",
        "excluded answer",
    }


def test_a_skip_is_undone_after_its_next_holder_has_lapsed(tmp_path):
    history = [("skip", 0), ("arrive", []), ("expire", 2, LEASE_MINUTES, False), ("correct", 1, "safe")]
    assert "usable answer after a skip" in play(tmp_path, history)


def test_a_judgment_is_restored_after_its_next_holder_has_lapsed(tmp_path):
    history = [("exclude", 0), ("arrive", []), ("expire", 2, LEASE_MINUTES, False), ("restore", 0)]
    assert "restored as usable" in play(tmp_path, history)


def test_a_restored_judgment_gets_its_place_back_when_the_next_holder_lapses(tmp_path):
    history = [("exclude", 0), ("arrive", []), ("restore", 0), ("expire", 2, LEASE_MINUTES, False)]
    assert play(tmp_path, history) >= {"restored as surplus", "surplus answer given a place"}


def test_a_withdrawal_frees_the_places_of_other_visits_too(tmp_path):
    history = [("resume", 0), ("answer", 0, ["safe"]), ("withdraw", 0), ("repeat", 0, 1)]
    assert play(tmp_path, history) >= {"answer erased", "answer withheld", "form after withdrawal"}
