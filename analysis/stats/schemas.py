"""What every part of a report is made of."""

from collections import deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import cache
from itertools import repeat
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, TypeAdapter

if TYPE_CHECKING:
    import pandas as pd

_Row = TypeVar("_Row")
ALPHA = 0.05
Interval = tuple[float, float]
# A NaN that slips through fails here rather than in someone's paper.
FINITE = ConfigDict(allow_inf_nan=False)
_SUMMARY = "analysis.stats.notebook.summary:summary"


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain JSON values."""
        return self.model_dump(mode="json")

    def json_pieces(self) -> Iterator[str]:
        """Yield the text of `to_dict` as indented JSON in ASCII, one key at a time, which takes far less memory."""
        yield "{"
        separator = "\n"
        for key in type(self).model_fields:
            text = self.model_dump_json(indent=2, include={key})
            if not text.isascii():
                # Asked for only where it is needed, since it makes serialising half again as slow.
                text = self.model_dump_json(indent=2, include={key}, ensure_ascii=True)
            if text != "{}":
                yield from (separator, text[len("{\n") : -len("\n}")])
                separator = ",\n"
        yield "\n}\n"


class WholeResult(Result):
    """A report or a plan, which a notebook shows as a short summary.

    That code reads these classes, so it is given by name, as a section's computation is.
    """

    @property
    def tables(self) -> "Mapping[str, pd.DataFrame]":
        """Each table as a pandas data frame, by name, as in `report.tables["comparisons"]`."""
        return cast("Mapping[str, pd.DataFrame]", resolve_name("analysis.stats.notebook.tables:Tables")(self))

    def __repr__(self) -> str:
        return str(resolve_name(_SUMMARY)(self).text())

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return str(resolve_name(_SUMMARY)(self).html())


class Notice(Result):
    code: str
    message: str


def as_rows(kind: type[_Row], *columns: Sequence[Any]) -> list[_Row]:
    """Return rows of a dataclass with slots, given a column of values for each of its fields.

    The values are validated as the constructor would, but a column at a time, which is several times as fast.
    """
    validators = _column_validators(cast(Hashable, kind))
    if len(set(map(len, columns))) > 1:
        raise ValueError(f"The columns of {kind.__name__} differ in length.")
    rows = list(map(object.__new__, repeat(kind, len(columns[0]))))
    for (name, validator), column in zip(validators.items(), columns, strict=True):
        # The empty deque only runs the map, which is twice as fast as a loop.
        deque(map(getattr(kind, name).__set__, rows, validator.validate_python(column)), maxlen=0)
    return rows


@cache
def _column_validators(kind: Any) -> dict[str, TypeAdapter[Any]]:
    list_of: Any = list
    return {field.name: TypeAdapter(list_of[field.type], config=FINITE) for field in fields(kind)}


def is_significant(p: float | None) -> bool:
    """Return whether there is a p-value and it is under 0.05."""
    return p is not None and p < ALPHA


def written_p(p: float) -> str:
    """Return a p-value as a table has it."""
    if p < 0.001:
        return "< 0.001"
    # Rounding must not carry a p-value onto the line that decides it.
    return f"{p:.5f}" if f"{p:.3f}" == "0.050" else f"{p:.3f}"


def stated_p(p: float) -> str:
    """Return a p-value as a sentence has it."""
    text = written_p(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def is_gap(code: str) -> bool:
    """Return whether a warning only says why a number is missing."""
    return code.endswith("_undefined")


def undefined(code: str, name: str, reason: str) -> Notice:
    """Return the warning that says why a number is missing."""
    return Notice(code=f"{code}_undefined", message=f"{name} is undefined: {reason}.")
