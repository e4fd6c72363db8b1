"""Power analysis: formulas for the classical tests, and simulation for a whole study.

The solvers are loaded on first use, to keep SciPy out of web processes that only serve annotators.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, overload

from analysis.common.errors import InputError, Option
from analysis.stats.power.design.options import DesignOptions, Progress
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.design.sketch_result import Sketch
from analysis.stats.power.factorial.options import FactorialOptions
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.options import DESIGN, FACTORIAL, PowerOptions, parse_options
from analysis.stats.power.result import PowerAnalysis
from analysis.stats.stray_labels import canonical_codes

if TYPE_CHECKING:
    import pandas as pd


@overload
def plan(test: Literal["factorial"], *, pilot: None = None, **options: object) -> FactorialAnalysis: ...  # type: ignore[overload-overlap]
@overload
def plan(test: str, *, pilot: "pd.DataFrame | None" = None, **options: object) -> PowerAnalysis | DesignAnalysis: ...
def plan(
    test: str, *, pilot: "pd.DataFrame | None" = None, **options: object
) -> PowerAnalysis | DesignAnalysis | FactorialAnalysis:
    """Return a power analysis, as `casebench power TEST` does, with underscores in the options.

    `pilot` is a frame of judgments. With a pilot, `missing` names its labels that mean no answer. Raises ValueError,
    with the reason, for a design that is impossible.
    """
    if test == DESIGN and pilot is not None:
        from analysis.stats.frames import checked_frame

        source, notices = checked_frame(pilot, canonical_codes(options.pop("missing", None)))
        found = design_analysis(options, source.frame)
        return found.model_copy(update={"warnings": [*found.warnings, *notices]})
    if test == DESIGN:
        return design_analysis(options)
    if pilot is not None:
        raise InputError(Option("pilot"), f" does not apply to the test {test}. Remove it, or use the test {DESIGN}.")
    if test == FACTORIAL:
        return factorial_analysis(options)
    return power_analysis({"test": test, **options})


def power_analysis(values: Mapping[str, object]) -> PowerAnalysis:
    """Return the power analysis of a classical test, from options as they were typed."""
    from analysis.stats.power.solver import solve

    return solve(parse_options(PowerOptions, values))


def design_analysis(
    values: Mapping[str, object], pilot: "pd.DataFrame | None" = None, progress: Progress | None = None
) -> DesignAnalysis:
    """Return the plan of a whole study, by simulation, from options as they were typed."""
    from analysis.stats.power.design.solver import solve

    return solve(parse_options(DesignOptions, {"test": DESIGN, **values}), pilot, progress)


def factorial_analysis(values: Mapping[str, object], progress: Progress | None = None) -> FactorialAnalysis:
    """Return the plan of a factorial study, by simulation, from options as they were typed."""
    from analysis.stats.power.factorial.solver import solve

    return solve(parse_options(FactorialOptions, {"test": FACTORIAL, **values}), progress)


def design_sketch(values: Mapping[str, object], minimum: int | None = None) -> Sketch:
    """Return the plan of a whole study at once, by the approximation, from options as they were typed.

    `minimum` is given for a study that sizes itself: the least N that was set for its first round, or 0.
    """
    from analysis.stats.power.design.sketch import sketch

    return sketch(parse_options(DesignOptions, {"test": DESIGN, **values}), minimum)
