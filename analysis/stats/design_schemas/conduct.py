"""How judgments were collected, as far as their analysis must honour it."""

from pydantic import Field

from analysis.stats.design_schemas.adaptive import AdaptiveRecord
from analysis.stats.design_schemas.assisted import AssistedRecord
from analysis.stats.design_schemas.factorial import FactorialRecord
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.design_schemas.preregistered import RegistrationRecord
from analysis.stats.design_schemas.sequential import SequentialRecord
from analysis.stats.design_schemas.sizing import SizingRecord
from analysis.stats.schemas import Result
from analysis.stats.sections import Bias, Biases

# The words of an export's `design` column, which joins them with +.
BETWEEN, COUNTERBALANCED, FACTORIAL = "between", "counterbalanced", "factorial"
SEQUENTIAL, ADAPTIVE, ASSISTED = "sequential", "adaptive", "assisted"
RESTRICTED = "restricted"  # a factorial study ruled some combinations out
_WORDS = {COUNTERBALANCED, SEQUENTIAL, ADAPTIVE, ASSISTED, RESTRICTED}


class Conduct(Result):
    """A bare judgments.csv gives the `marks` and none of the records."""

    marks: tuple[str, ...] = ()
    measures: tuple[MeasureRecord, ...] = Field((), exclude_if=lambda records: not records)
    factorial: FactorialRecord | None = Field(None, exclude_if=lambda record: record is None)
    sizing: SizingRecord | None = Field(None, exclude_if=lambda record: record is None)
    sequential: SequentialRecord | None = None
    adaptive: AdaptiveRecord | None = None
    assisted: AssistedRecord | None = None
    preregistration: RegistrationRecord | None = None

    @property
    def biases(self) -> Biases:
        """The designs that bias results, whether they are known from a record or from a mark alone."""
        designs = {
            Bias.STOPPING: self.sequential or SEQUENTIAL in self.marks,
            Bias.ADAPTIVE: self.adaptive or ADAPTIVE in self.marks,
        }
        return frozenset(bias for bias, is_used in designs.items() if is_used)

    def marked(self, *designs: str) -> "Conduct":
        """Return a copy that is also marked with the words in these cells of a `design` column."""
        words = {word.strip() for design in designs for word in design.split("+")} & _WORDS
        return self.model_copy(update={"marks": tuple(sorted({*self.marks, *words}))})
