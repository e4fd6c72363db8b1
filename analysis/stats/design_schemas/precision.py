from analysis.stats.schemas import Result

POWER = 0.8


class Precision(Result):
    """How small a difference the least precise comparison finds, after correction. It says nothing of any effect."""

    detect: float  # the smallest difference that matters
    power: float
    detectable: float | None = None
    reached: bool = False
    best: float | None = (
        None  # what these queries could detect with endless annotators; it takes two judgments per task
    )
    growth: float | None = None  # the multiple of the judgments that is forecast to reach `detect`; null if none would
    too_few_queries: bool = False  # `best` is over `detect` beyond reasonable doubt
