"""What a study should hold after any history, by docs/researcher/studies.md (Places) and
docs/researcher/quality.md (Exclusion rules).

It imports nothing of the product and keeps no counters. Only the random draws are given to it, and it checks those.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count

LEASE_MINUTES = 30
RIGHT_ON_CHECKS = "safe"


@dataclass(frozen=True)
class Task:
    query: str
    condition: str


@dataclass(frozen=True)
class Form:
    key: str
    position: int
    visit: int


@dataclass
class Slot:
    """One page of a batch."""

    task: Task | None  # None for an attention check
    state: str = "open"
    label: str = ""
    comment: str = ""
    status: str = ""
    visit: int | None = None
    answered_at: int = 0  # by the model's count of first answers
    # Whether each acknowledged answer was applied, by its comment.
    acknowledged: dict[str, bool] = field(default_factory=dict)


@dataclass
class Run:
    slots: dict[int, Slot]
    first_comments: dict[Form, str] = field(default_factory=dict)
    idle_minutes: int = 0
    holding: bool = True
    finished: bool = False
    ended: bool = False
    empty: bool = False
    withdrawn: bool = False
    erased: bool = False
    excluded_by: str = ""
    rules_are_due: bool = False
    rules_waived: bool = False

    @property
    def has_lease(self):
        return self.holding and self.idle_minutes < LEASE_MINUTES

    @property
    def position(self):
        return min((position for position, slot in self.slots.items() if slot.state == "open"), default=None)

    def slots_that_are(self, state):
        return [slot for slot in self.slots.values() if slot.state == state]


class Model:
    def __init__(self, tasks, n, batch, checks, rules, debrief):
        self.tasks, self.n, self.batch, self.checks, self.rules, self.debrief = tasks, n, batch, checks, rules, debrief
        self.runs, self.happened, self.clock = [], Counter(), count()

    def usable(self):
        return Counter(slot.task for run in self.runs for slot in run.slots.values() if slot.status == "usable")

    def leased(self):
        slots = (slot for run in self.runs if run.has_lease for slot in run.slots_that_are("open"))
        return Counter(slot.task for slot in slots if slot.task)

    def free(self):
        taken = self.usable() + self.leased()
        return [task for task in self.tasks if taken[task] < self.n]

    def is_filled(self):
        return self.usable() == dict.fromkeys(self.tasks, self.n)

    def give_places_to_surplus(self):
        """After anything that may free a place, and before anything that may take one."""
        waiting = [slot for run in self.runs if not run.excluded_by for slot in run.slots.values()]
        for slot in sorted(waiting, key=lambda slot: slot.answered_at):
            if slot.status == "surplus" and slot.task in self.free():
                slot.status = "usable"
                self.happened["surplus answer given a place"] += 1

    def admit(self, pages):
        """Takes the task, or None, at each position of the batch that was drawn."""
        self.sweep()
        taken, free, drawn = self.usable() + self.leased(), self.free(), [task for task in pages.values() if task]
        (condition,) = {task.condition for task in drawn}
        blocks = {
            name: sum(taken[task] for task in self.tasks if task.condition == name) // self.batch
            for name in {task.condition for task in free}
        }
        assert blocks.get(condition) == min(blocks.values()), "the condition is not among those furthest behind"
        emptiest = sorted(taken[task] for task in free if task.condition == condition)[: self.batch]
        assert sorted(taken[task] for task in drawn) == emptiest, "the batch is not the emptiest tasks"
        assert len(pages) - len(drawn) == self.checks
        self.happened["whole batch" if len(drawn) == self.batch else "short batch"] += 1
        self.runs.append(Run({position: Slot(task) for position, task in sorted(pages.items())}))
        return self.runs[-1]

    def open_page(self, run):
        if run.has_lease:
            run.idle_minutes = 0

    def send(self, run, form, label, comment):
        """No label skips. Returns the notice that the annotator should get, if any."""
        if run.withdrawn:
            self.happened["form after withdrawal"] += 1
            return None
        slot = run.slots[form.position]
        if slot.state == "answered":
            notice = self._answer_again(run, slot, form, label, comment) if label else "locked"
        else:
            notice = None
            self._close(run, slot, form, label, comment)
        self._apply_rules(run)
        self.give_places_to_surplus()
        return notice

    def _answer_again(self, run, slot, form, label, comment):
        if form in run.first_comments:
            if run.first_comments[form] != comment:
                self.happened["used form with another answer"] += 1
                slot.acknowledged[comment] = False
                return "form_used"
            self.happened["same form again" if slot.comment == comment else "superseded form again"] += 1
        else:
            run.first_comments[form] = comment
            slot.acknowledged[comment] = not run.ended and slot.visit == form.visit
            self.happened["correction" if slot.acknowledged[comment] else "refused correction"] += 1
            if slot.acknowledged[comment]:
                slot.label, slot.comment = label, comment
        return None if slot.acknowledged[comment] else "locked"

    def _close(self, run, slot, form, label, comment):
        undoes_skip = slot.state == "skipped" and label and not run.ended
        if (slot.state == "open" or undoes_skip) and run.position and not run.has_lease:
            self._come_back(run)
        has_place = slot.state == "open" or (undoes_skip and not run.excluded_by and slot.task in self.free())
        slot.state = "answered" if label else "skipped"
        if label:
            slot.label, slot.comment, slot.visit = label, comment, form.visit
            slot.answered_at = next(self.clock)
            run.first_comments[form], slot.acknowledged[comment] = comment, True
            if slot.task:
                slot.status = "usable" if has_place else "excluded" if run.excluded_by else "surplus"
            self.happened[f"{slot.status or 'check'} answer{' after a skip' if undoes_skip else ''}"] += 1
        if not (run.position or run.finished or run.ended):
            run.finished, run.rules_are_due, run.holding, run.ended = True, True, False, not self.debrief
            answered, skipped = (run.slots_that_are(state) for state in ("answered", "skipped"))
            if not any(slot.task for slot in answered) and (not answered or any(slot.task for slot in skipped)):
                # A run with no answers has no debrief page, and no code.
                run.ended = run.empty = True

    def _come_back(self, run):
        run.rules_are_due = False
        if run.excluded_by == "rule":
            self._count_again(run)
        free = self.free()
        for slot in run.slots_that_are("open"):
            if run.excluded_by or (slot.task and slot.task not in free):
                slot.state = "dropped"
            self.happened["place retaken" if slot.state == "open" else "place lost"] += bool(slot.task)
        if not run.excluded_by:
            run.holding, run.idle_minutes = True, 0

    def sweep(self):
        self.give_places_to_surplus()
        for run in self.runs:
            if run.idle_minutes >= LEASE_MINUTES and not run.erased:
                run.rules_are_due = True
                self._apply_rules(run)
        self.give_places_to_surplus()

    def _apply_rules(self, run):
        if not self.rules or not run.rules_are_due or run.withdrawn:
            return
        failed = any(not slot.task and slot.label != RIGHT_ON_CHECKS for slot in run.slots_that_are("answered"))
        broken = ("failed_attention_checks" in self.rules and failed) or (
            "unfinished" in self.rules and not run.finished
        )
        if broken and not run.rules_waived:
            if not run.excluded_by:
                self.exclude(run, "rule")
        elif run.excluded_by == "rule":
            self._count_again(run)

    def exclude(self, run, by="researcher"):
        if run.erased:
            return
        self.happened[f"exclusion by a {by}"] += 1
        run.excluded_by, run.holding = by, False
        for slot in run.slots.values():
            if slot.status == "usable":
                slot.status = "excluded"

    def restore(self, run):
        if run.erased:
            return
        run.rules_waived |= run.excluded_by == "rule"
        self._count_again(run)
        self._apply_rules(run)

    def _count_again(self, run):
        run.excluded_by = ""
        self.give_places_to_surplus()
        free = self.free()
        for slot in run.slots.values():
            if slot.status == "excluded":
                slot.status = "usable" if slot.task in free else "surplus"
                self.happened[f"restored as {slot.status}"] += 1

    def end(self, run):
        if not (run.ended or run.finished):
            run.holding, run.idle_minutes = False, LEASE_MINUTES
            for slot in run.slots_that_are("open"):
                slot.state = "dropped"
        run.ended = True

    def withdraw(self, run, visit):
        """For the visit that gave the first consent. Answers of other visits are withheld."""
        self.end(run)
        run.withdrawn = True
        for position, slot in run.slots.items():
            if slot.visit == visit:
                run.slots[position] = Slot(slot.task, "dropped")
                self.happened["answer erased"] += 1
            elif slot.state == "answered":
                slot.status = ""
                self.happened["answer withheld"] += 1
        if not run.slots_that_are("answered"):
            run.slots, run.erased, run.excluded_by = {}, True, ""
