"""What decides how a file is read: the choices of its owner, and what the study holds already."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

NEITHER = "neither"


@dataclass(frozen=True)
class Choices:
    """How its owner wants a file read. What is left empty is worked out from the file, or asked."""

    kind: str = ""
    file: str = ""  # which of those in a zip
    sheet: str = ""
    header_row: int | None = None  # 0 where there is none
    columns: Mapping[str, str] = field(default_factory=dict)  # header to role
    safe_value: str = ""  # which of two labels means safe, or NEITHER
    missing: Sequence[str] = ()  # the labels that mean no answer
    scale: str = ""
    order: Sequence[str] = ()  # of worded ratings, lowest first

    @property
    def asks_for_mapping(self) -> bool:
        return bool(self.kind or self.columns or self.safe_value)


@dataclass
class Known:
    """What a study holds already, so that the next file's ids and spellings can follow it."""

    # The id of each query that is text alone, by that text.
    ids: dict[str, str] = field(default_factory=dict)
    # The names in use, by column, so that another spelling of one does not start a new group.
    spellings: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Of the worded ratings in an earlier file of the same import.
    order: list[str] = field(default_factory=list)

    def add_query(self, key: str, text: str) -> None:
        if text:
            self.ids.setdefault(text, key)
            self.spellings["query"].add(text)
        self.spellings["query_id"].add(key)
