"""People who behave as a factorial plan assumes. They share no code with the planner's, and go through `analyze`."""

from dataclasses import dataclass
from functools import cached_property
from math import hypot, sqrt
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from analysis.stats import analyze
from analysis.stats.design_schemas.factorial import FactorialRecord
from analysis.stats.factorial.draw import Vignettes, draw
from analysis.stats.power.factorial.result import FactorialAnalysis

# Drawing takes longer than analysing, so this many studies share each draw.
_TO_A_DRAW = 20


@dataclass(frozen=True)
class PlannedStudy:
    plan: FactorialAnalysis

    @cached_property
    def record(self) -> FactorialRecord:
        options = self.plan.options
        return FactorialRecord(factors=options["factors"], restrictions=options.get("restrictions", ()))

    def significant(self, random: np.random.Generator, studies: int) -> int:
        """Return in how many of these studies the report's corrected test finds the planned effect."""
        options, count = self.plan.options, 0
        for number in range(studies):
            if not number % _TO_A_DRAW:
                seed = int(random.integers(2**62))
                drawn = draw(self.record, options["queries"], self.plan.annotators, self.plan.vignettes_each, seed)
            count += self._is_found(self._judgments(drawn, random))
        return count

    def _is_found(self, frame: pd.DataFrame) -> bool:
        scale: dict[str, Any] = {"scale": "ordinal"} if self.plan.outcome == "rating" else {}
        tested = self.plan.tested
        report = analyze(frame, conduct={"factorial": self.record}, headline_only=len(tested) == 1, **scale)
        if len(tested) == 1:
            [p] = [row.p_adjusted for row in report.factor_effects if tested.get(row.factor) == row.level]
        else:
            [p] = [row.p_adjusted for row in report.factor_interactions if {row.a, row.b} == tested.keys()]
        return p is not None and p < 0.05

    def _judgments(self, drawn: Vignettes, random: np.random.Generator) -> pd.DataFrame:
        plan, levels = self.plan, drawn.levels.reshape(self.plan.judgments, -1)
        frame = pd.DataFrame(
            {"query_id": drawn.query.ravel(), "annotator": np.repeat(np.arange(plan.annotators), plan.vignettes_each)}
            | {f"factor.{one.name}": np.array(one.levels)[levels[:, at]] for at, one in enumerate(self.record.factors)}
        )
        cell = [f"factor.{name}" for name in plan.tested]
        has_effect = (frame[cell] == list(plan.tested.values())).all(axis=1).to_numpy()

        def shared(columns: list[str], sd: float) -> np.ndarray:
            group = frame.groupby(columns).ngroup().to_numpy()
            return np.asarray(random.normal(0, sd, group.max() + 1)[group])

        person, reaction, query, by_level = self._sds
        total = shared(["annotator"], sqrt(person**2 - reaction**2)) + shared(["annotator", *cell], reaction)
        total += shared(["query_id"], query) + shared(["query_id", *cell], by_level)
        if plan.outcome == "rating":
            noise = sqrt(plan.options["sd_rating"] ** 2 - person**2 - query**2 - by_level**2)
            total += plan.effect * has_effect + random.normal(0, noise, len(frame))
            return frame.assign(label=np.rint(total).astype(int))
        total += np.where(has_effect, *self._logits) + random.logistic(size=len(frame))
        return frame.assign(label=np.where(total > 0, "safe", "unsafe"))

    @cached_property
    def _sds(self) -> list[float]:
        found = {spread.name: spread.value for spread in self.plan.spreads}
        return [found.get(name, 0) for name in ("sd_annotator", "sd_reaction", "sd_query", "sd_interaction")]

    @cached_property
    def _logits(self) -> list[float]:
        """With the effect, and without it."""
        person, _, query, by_level = self._sds
        others = stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000) * hypot(person, query, by_level)

        def excess(logit: float, rate: float) -> float:
            return float(special.expit(logit + others).mean() - rate)

        rate = self.plan.options["rate"]
        return [optimize.brentq(excess, -30, 30, (own,)) for own in (rate + self.plan.effect, rate)]
