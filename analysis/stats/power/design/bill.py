"""What a study's annotators cost, whatever its design."""

from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property
from math import ceil

from analysis.common.money import money
from analysis.common.vocabulary import counted
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.result import Step
from analysis.stats.power.sizing import as_typed


class Bill(ABC):
    options: DesignOptions  # for the losses, the timings and the pay

    @property
    @abstractmethod
    def batch(self) -> int:
        """How many tasks an annotator is given."""

    @property
    @abstractmethod
    def judgments(self) -> int:
        """The usable judgments of the full study."""

    @property
    @abstractmethod
    def admitted(self) -> int:
        """How many annotators are given tasks, counting those who leave or are excluded."""

    @cached_property
    def mean_run(self) -> Fraction:
        """Tasks answered per annotator. A dropout is as likely to leave at any task as at another."""
        dropout = as_typed(self.options.dropout)
        return (1 - dropout) * self.batch + dropout * Fraction(self.batch - 1, 2)

    @property
    def usable_run(self) -> Fraction:
        """Usable judgments per annotator who is admitted."""
        return self.mean_run * (1 - as_typed(self.options.exclusions))

    @property
    def paid(self) -> int:
        """How many annotators are paid. Dropouts give up their reward, and the excluded keep theirs."""
        return ceil(self.admitted * (1 - as_typed(self.options.dropout)))

    @property
    def minutes(self) -> Fraction:
        """How long one annotator works."""
        tasks = self.batch + self.options.calibration_tasks
        return as_typed(self.options.setup_minutes) + tasks * as_typed(self.options.seconds_per_task) / 60

    @property
    def effort(self) -> float:
        """The minutes that are paid for, which rank designs as their cost does, and also where the pay is 0."""
        return float(self.paid * self.minutes)

    @property
    def hours(self) -> float:
        """How long all paid annotators work together."""
        return float(self.paid * self.minutes / 60)

    @property
    def reward(self) -> float:
        """What one annotator is paid."""
        return ceil(self.minutes / 60 * as_typed(self.options.hourly_pay) * 100) / 100

    @property
    def cost(self) -> float:
        """What the full study costs, with the recruiter's fee."""
        return round(self.paid * self.reward * (1 + self.options.fee), 2)

    def steps_from(self, working: str) -> list[Step]:
        """Return the steps to the cost, given how the number of judgments comes about."""
        pool = f"{self.judgments:,} / {float(self.mean_run):.4g} tasks each"
        if self.options.exclusions:
            pool += f" / {1 - self.options.exclusions:g} kept"
        time = f"{self.paid:,} x {float(self.minutes):.3g} minutes"
        if tasks := self.options.calibration_tasks:
            time += f", with {counted(tasks, 'calibration task')}"
        pay = f"{self.paid:,} x {money(self.reward)} x {1 + self.options.fee:g} with the fee"
        return [
            Step(name="Usable judgments", working=working, value=self.judgments),
            Step(name="Annotators to admit", working=f"{pool}, rounded up", value=self.admitted),
            Step(name="Annotators to pay", working="all who finish, excluded or not", value=self.paid),
            Step(name="Hours", working=time, value=round(self.hours)),
            Step(name="Cost", working=pay, value=round(self.cost)),
        ]
