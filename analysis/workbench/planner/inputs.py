"""What the planner's form holds. Each of these replaces those before it:

1. the defaults, and a worked example;
2. what the study's settings suggest;
3. the inputs of its stored plan;
4. what the study fixes, such as its queries and its design;
5. what was typed.

An address carries only the last, so a link to a study's planner follows that study's changes.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import floor
from typing import Any

from analysis.common.errors import InputError
from analysis.models import Simulation
from analysis.stats.power.design.options import DEFAULT_SDS, EVEN, MAX_CONDITIONS, DesignOptions
from analysis.stats.power.options import DESIGN, TESTS
from analysis.workbench.planner import jobs, questions
from analysis.workbench.planner.forms import PILOT, declared, field_names
from analysis.workbench.planner.questions import RATE, RATING
from annotation.collection import pay
from annotation.models import Study
from annotation.studies.plans import Shape
from annotation.team import access

# What means the same in every test.
SHARED = ("queries", "tasks_per_annotator", "alpha", "power")
# A classical test's page passes these on unseen, so that they are still there on the way back.
PASSED_ON = [name for name in field_names(DESIGN) if name not in declared("t")]
_EXAMPLE: dict[str, Any] = {
    "conditions": 2,
    "usual": "50%",
    "difference": "10 points",
    "usual_rating": 3,
    "rating_difference": 0.3,
}
_DEFAULTS = {name: option.default for name, option in DesignOptions.model_fields.items()}
_PILOT_SIMULATIONS_SEARCHED = 20


@dataclass(frozen=True)
class Inputs:
    """The planner's form for one test, and for a study or none."""

    user: access.Visitor
    test: str
    study: Study | None
    given: Mapping[str, object]

    @classmethod
    def of_simulation(cls, user: access.Visitor, study: Study | None, simulation: Simulation) -> "Inputs":
        """Return the inputs that the simulation was started with."""
        empty = cls(user, DESIGN, study, {})
        return replace(empty, given=_of_simulation(simulation, empty._points))

    @cached_property
    def shape(self) -> Shape | None:
        """What the study fixes, once it has queries under every condition."""
        return shape if self.study and (shape := Shape.of(self.study)).is_known else None

    @cached_property
    def stored(self) -> dict[str, Any] | None:
        """The study's stored plan."""
        plan = self.study.plans.order_by("pk").last() if self.study else None
        return plan.analysis if plan else None

    @cached_property
    def minimum(self) -> int | None:
        """The least N that was set for the first round, or 0. None unless the study sizes itself."""
        if self.study is None or not self.study.procedure.sizing:
            return None
        return min((row.judgments_per_task or 0 for row in self.study.conditions.all()), default=0)

    @cached_property
    def usual(self) -> dict[str, str]:
        """The values with no stored plan and nothing typed."""
        return self._as_text(self._fixed(self._suggested))

    @cached_property
    def starting(self) -> dict[str, str]:
        """The values with nothing typed."""
        return self._as_text(self._fixed(self._suggested | (self._of_the_plan or {})))

    @cached_property
    def values(self) -> dict[str, str]:
        """Every field's text."""
        given = dict(self.given)
        if self.test != DESIGN:
            given = self._from_the_questions() | given
        elif not given.get("rates") and given.get("p1"):
            given["rates"] = [given[name] for name in ("p1", "p2") if given.get(name)]
        return self._as_text(self.starting | given)

    @property
    def typed(self) -> dict[str, str]:
        """The query string that gives these values."""
        own = {name: value for name, value in self.values.items() if value != self.starting[name]}
        passed_on = {
            name: as_typed(self.given[name]) for name in PASSED_ON if name in self.given and self.test != DESIGN
        }
        return ({"study": self.study.slug} if self.study else {}) | passed_on | own

    @property
    def shows_stored_plan(self) -> bool:
        """Whether the form holds just the inputs of the stored plan."""
        return self._of_the_plan is not None and self.values == self._as_text(self._suggested | self._of_the_plan)

    def fitted(self) -> "Inputs":
        """Return these inputs with the study's own size and design."""
        return replace(self, given=self._own(self.values))

    def for_tab(self, test: str) -> dict[str, str]:
        """Return the query string of another test's tab, with what was typed here and applies there."""
        kept = self.typed if test == self.test else ("study", *SHARED, *PASSED_ON)
        return {"test": test} | {name: value for name, value in self.typed.items() if name in kept}

    def unlike_the_study(self) -> list[str]:
        """Return the names of the fields that differ from what the study fixes."""
        fixed = {**self.shape.fitted({}), **self._own_size} if self.shape else {}
        return [name for name, value in fixed.items() if self.values[name].strip().replace(",", "") != as_typed(value)]

    @cached_property
    def _suggested(self) -> dict[str, Any]:
        values = {name: option.default for name, option in declared(self.test).items()} | {"queries": 450}
        if self.test != DESIGN:
            # The example for ANOVA is the plan of the CASE-Bench paper.
            words = TESTS[self.test].example.replace("--", "").split()
            return values | dict(zip(words[::2], words[1::2], strict=True))
        if self.study and self.shape:
            batch = min(self.shape.tasks_per_annotator, *self.shape.tasks.values())
            values |= pay_of(self.study, batch + self.study.procedure.calibration_tasks)
        return values | _EXAMPLE | (scale_of(self.study) if self.study else {})

    @property
    def _points(self) -> int:
        return int(self._suggested["points"])

    @property
    def _own_size(self) -> dict[str, object]:
        if self.shape is None:
            return {}
        count = {"conditions" if self.test == DESIGN else "groups": len(self.shape.tasks)}
        fewest = 1 if self.shape.compared and self.test == DESIGN else 2
        return self.shape.options(self.test) | (count if fewest <= len(self.shape.tasks) <= MAX_CONDITIONS else {})

    def _own(self, values: Mapping[str, Any]) -> dict[str, object]:
        """The values with the study's size and design. What its design has no use for goes back to its default."""
        if self.shape is None or self.test != DESIGN:
            return dict(values) | self._own_size
        return self._suggested | self.shape.fitted(values) | self._own_size

    def _fixed(self, values: Mapping[str, Any]) -> dict[str, object]:
        """The same, with what the study's rules say of the difference, the power and the cap."""
        fitted = self._own(values)
        if self.study is None or self.test != DESIGN:
            return fitted
        if rule := self.study.procedure.sizing:
            compare = scale_of(self.study)["compare"]
            name, words = questions.ONLY_FOR[compare][1], questions.difference_words(rule.detect, compare)
            is_same = as_typed(values[name]).lstrip("+-") == words
            fitted |= {"power": rule.power} | ({} if is_same else {name: words, "rates": None, "means": None})
        if self.study.procedure.adaptive:
            fitted["n"] = min(filter(None, (row.judgments_per_task for row in self.study.conditions.all())), default=19)
        return fitted

    @cached_property
    def _of_the_plan(self) -> dict[str, Any] | None:
        """The inputs that made the stored plan, if it is of this test."""
        if self.stored is None or self.stored["options"]["test"] != self.test:
            return None
        options = dict(self.stored["options"])
        if self.test != DESIGN:
            return options | ({TESTS[self.test].unknown: None} if self.stored["solved_for"] == "effect" else {})
        piloted = jobs.visible_to(self.user).exclude(pilot=None).filter(state=Simulation.State.DONE).order_by("-pk")
        for simulation in piloted[:_PILOT_SIMULATIONS_SEARCHED]:
            if simulation.result["options"] == options:
                return _of_simulation(simulation, self._points)
        # A plan's options hold what it settled, too.
        is_rate = "rates" in options
        for spread in self.stored["spreads"]:
            if spread["source"] == "default" and (not is_rate or spread["value"] == DEFAULT_SDS[spread["name"]]):
                del options[spread["name"]]
        if self.stored["solved_for"] == "effect":
            key = "rates" if is_rate else "means"
            options[key] = [EVEN] if "systems" in options else options[key][:1]
        return _DEFAULTS | questions.answers_for(options, self._points)

    def _from_the_questions(self) -> dict[str, object]:
        """A classical test's options, as far as answers that were typed to the plain questions give them."""
        found = {"groups": self.given["conditions"]} if self.given.get("conditions", "1") != "1" else {}
        if self.given.keys() & {"usual", "difference"}:
            with suppress(InputError):
                usual, other, *_ = questions.asked(_EXAMPLE | dict(self.given) | {"compare": RATE}).levels()
                found |= {"p0": usual, "p": other, "p1": usual, "p2": other}
        return found

    def _as_text(self, values: Mapping[str, object]) -> dict[str, str]:
        return {"test": self.test} | {name: as_typed(values.get(name)) for name in field_names(self.test)}


def _of_simulation(simulation: Simulation, points: int) -> dict[str, Any]:
    """The value of every option that a simulation was started with."""
    pilot = simulation.pilot and simulation.pilot.slug
    return _DEFAULTS | questions.answers_for(simulation.options, points) | {PILOT: pilot}


def scale_of(study: Study) -> dict[str, Any]:
    """Return the answers to the plain questions that the study's kind of answer suggests."""
    answer = study.procedure.answer
    if not answer.is_rating:
        return {"compare": RATE}
    points = list(map(int, answer.options))
    span = points[-1] - points[0]
    difference = round(_EXAMPLE["rating_difference"] * span / 4, 1)
    return {
        "compare": RATING,
        # A slider's steps may be larger than 1.
        "points": span + 1,
        "usual_rating": points[0] + span / 2,
        "rating_difference": difference,
    }


def pay_of(study: Study, tasks: int) -> dict[str, float]:
    """Return the timing and the hourly pay at which the planner's reward for so many tasks is the study's own."""
    if (rate := pay.rate(study)) is None:
        return {}
    usual = DesignOptions()
    setup, seconds = usual.setup_minutes, usual.seconds_per_task
    if rate.minutes:
        setup = min(setup, rate.minutes / 2)
        seconds = max(round((rate.minutes - setup) * 60 / tasks, 1), 0.1)
    hourly = floor(round(float(rate.reward) * 6000 / (setup + tasks * seconds / 60), 6)) / 100
    return {"setup_minutes": setup, "seconds_per_task": seconds, "hourly_pay": hourly}


def as_typed(value: object) -> str:
    """Return the value as someone would type it."""
    if isinstance(value, list | tuple):
        return ", ".join(map(as_typed, value))
    if isinstance(value, bool | float):
        return str(value).lower().removesuffix(".0")
    return "" if value is None else str(value)
