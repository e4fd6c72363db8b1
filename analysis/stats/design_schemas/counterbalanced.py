from typing import Literal

from analysis.stats.schemas import Interval, Result
from analysis.stats.sections import Descriptive

Kind = Literal["previous_page", "late_pages", "first_page"]

# For the report and the set-up pages.
WHEN_BETWEEN_IS_SAFER = (
    "Between-subjects is the safer choice when seeing one condition could change answers under another, or when the "
    "conditions side by side give the hypothesis away, as context against none does. The report checks for "
    "carry-over, but a check that finds nothing is not proof that there is none."
)


class Estimate(Result):
    a: Descriptive[str]
    b: Descriptive[str]
    judgments: Descriptive[int]
    difference: Descriptive[float | None] = None
    ci: Descriptive[Interval | None] = None
    p: Descriptive[float | None] = None


class CarryOverTest(Estimate):
    """Without carry-over, `difference` is 0.

    - `previous_page`: answers after a page of `a`, minus answers after a page of `b`.
    - `late_pages`: `a` minus `b` on late pages, minus the same on early ones.
    - `first_page`: `a` minus `b` after the first page, minus the same on it.
    """

    kind: Descriptive[Kind]
    p_adjusted: Descriptive[float | None] = None  # Holm's, over all the tests that could be made


class CounterbalancedResult(Result):
    carry_over: Descriptive[bool | None] = None
    unchecked_because: Descriptive[str] = ""
    tests: Descriptive[list[CarryOverTest]] = []
    last_early_page: Descriptive[int | None] = None
    # `a` minus `b` among first pages, which is a between-subjects comparison.
    first_page: Descriptive[list[Estimate]] = []
