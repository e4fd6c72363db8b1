"""One way to print each kind of number."""

from collections.abc import Callable, Sequence

from analysis.stats.schemas import Interval

MISSING = "n/a"


def decimal(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else f"{value:z,.{digits}f}"


def whole(value: int | None) -> str:
    return MISSING if value is None else f"{value:,}"


def interval(bounds: Sequence[float] | None) -> str:
    return MISSING if bounds is None else f"{decimal(bounds[0])} to {decimal(bounds[1])}"


def stated_interval(bounds: Interval | None, written: Callable[[Interval], str] = interval) -> str:
    """Return the words in brackets that follow an estimate in a sentence, or nothing if it has no interval."""
    return f" (95% interval {written(bounds)})" if bounds else ""


def p_value(p: float | None) -> str:
    if p is None:
        return MISSING
    if p < 0.001:
        return "< 0.001"
    # Rounding must not carry a p-value onto the line that decides it.
    return f"{p:.5f}" if f"{p:.3f}" == "0.050" else f"{p:.3f}"


def stated_p(p: float) -> str:
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.1%}"


def money(amount: float) -> str:
    return f"{amount:,.2f}"
