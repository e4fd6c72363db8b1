"""From a test's n to judgments per task and annotators, one shown step at a time."""

from fractions import Fraction
from math import ceil

from analysis.stats.power.options import PowerOptions
from analysis.stats.power.result import Step


def as_typed(value: float) -> Fraction:
    """Return the exact decimal, because 50 * 1.1 is a hair over 55 in floating point and would round up to 56."""
    return Fraction(str(value))


def judgment_steps(options: PowerOptions, n: int) -> list[Step]:
    """Return the steps from a test's n to the judgments per task, which are the last step's value.

    A fixed n is taken as it is, with no margins.
    """
    if options.n is None:
        steps = [Step(name="Power analysis", working=f"smallest n with power {options.power:g}", value=n)]
    else:
        steps = [Step(name="Fixed n", working="as given", value=n)]

    def add(name: str, working: str, exact: Fraction) -> None:
        outcome = f"{int(exact):,}" if exact.denominator == 1 else f"{float(exact):,.2f}, rounded up"
        steps.append(Step(name=name, working=f"{steps[-1].value:,} {working} = {outcome}", value=ceil(exact)))

    if options.df is not None:
        # A yes/no answer under k conditions makes a table with k - 1 degrees of freedom.
        add(f"Shared by {options.df + 1} conditions", f"/ {options.df + 1}", Fraction(n, options.df + 1))
    if options.n is not None:
        return steps
    margin, dropout = as_typed(options.margin), as_typed(options.dropout)
    if margin:
        name = f"Margin of {options.margin * 100:g}% for non-normal answers"
        add(name, f"x {float(1 + margin):g}", steps[-1].value * (1 + margin))
    if dropout:
        name = f"Margin of {options.dropout * 100:g}% for dropout"
        add(name, f"/ {float(1 - dropout):g}", steps[-1].value / (1 - dropout))
    if options.odd:
        steps.append(Step(name="Rounded up to odd", working="so that no task can tie", value=steps[-1].value | 1))
    return steps


def annotator_step(queries: int, tasks_per_annotator: int, judgments_per_task: int) -> Step:
    """Return the step from the judgments per task to the annotators per condition."""
    # Nobody sees a query twice, so a batch is never longer than the list of queries.
    batch = min(tasks_per_annotator, queries)
    return Step(
        name="Annotators per condition",
        working=f"{queries:,} queries x {judgments_per_task:,} judgments / {batch:,} tasks each",
        value=ceil(Fraction(queries * judgments_per_task, batch)),
    )
