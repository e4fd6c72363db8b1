"""The rows of the Factors page, as they were typed. Each has a key, which stays while its name and place change.

They are not Django forms, which would take a second to lay out the thousand boxes of the largest design.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

from analysis.common import limits
from analysis.common.vocabulary import canonical_column, joined
from annotation.studies.context_fields import as_typed

Typed = Mapping[str, Any]


@dataclass(eq=False)
class Row:
    key: str
    # It stays in the page until that is saved, so that it can be put back.
    removed: bool = False
    errors: dict[str, str] = field(default_factory=dict)  # by box


@dataclass(eq=False)
class LevelRow(Row):
    name: str = ""
    text: str = ""
    silent: bool = False  # it shows nothing

    @classmethod
    def sent(cls, data: Typed, key: str) -> Self:
        name, text, silent, removed = _boxes(data, key, "name", "text", "silent", "removed")
        return cls(key, bool(removed), name=name, text=text, silent=bool(silent))

    @property
    def is_blank(self) -> bool:
        return not (self.name or self.text or self.silent)

    def take(self, written: Mapping[str, Any]) -> None:
        # A browser would join a name's lines with nothing between them.
        self.name, self.removed = written["name"].replace("\n", " "), False
        if "text" in written:
            self.text, self.silent = written["text"] or "", written["text"] == ""

    def written(self) -> dict[str, str | None]:
        return {"name": self.name, "text": "" if self.silent else self.text or None}


@dataclass(eq=False)
class FactorCard(Row):
    name: str = ""
    # The name by which the page's sentences know it.
    was: str = ""
    path: str = ""
    between: bool = False
    rows: list[LevelRow] = field(default_factory=list)

    @classmethod
    def sent(cls, data: Typed, key: str) -> Self:
        name, was, path, between, removed, own, first = _boxes(
            data, key, "name", "was", "field", "between", "removed", "levels", "reference"
        )
        rows = [LevelRow.sent(data, one) for one in keys_in(own, f"{key}l", 5 * limits.LEVELS)]
        card = cls(key, bool(removed), name=name, was=was, path=path, between=bool(between), rows=rows)
        if first in (row.key for row in card.levels[1:]):
            rows.sort(key=lambda row: row.key != first)
        return card

    @property
    def levels(self) -> list[LevelRow]:
        """Those that would be saved. The first is the reference."""
        return [row for row in self.rows if not (row.removed or row.is_blank)]

    @property
    def reference(self) -> LevelRow | None:
        return next(iter(self.levels or self.rows), None)

    @property
    def is_blank(self) -> bool:
        return not (self.name or self.path or self.levels)

    @property
    def slot(self) -> str:
        return canonical_column(self.name)

    @property
    def room(self) -> int:
        """How many more rows it can have."""
        return limits.LEVELS - sum(not row.removed for row in self.rows)

    def add_rows(self, number: int) -> list[LevelRow]:
        added = [LevelRow(key) for key in free_keys(f"{self.key}l", self.rows, min(number, self.room))]
        self.rows += added
        return added

    def take(self, written: Mapping[str, Any]) -> None:
        """Takes a factor as in a study file. Levels keep their keys by name, and those that it lacks are removed."""
        self.name, self.removed = written["name"], False
        self.path, self.between = written.get("field", self.path), written.get("between", self.between)
        old, new = self.rows, list[LevelRow]()
        for level in written["levels"]:
            same = (row for row in old if row.name.casefold() == level["name"].casefold() and row not in new)
            new.append(next(same, None) or LevelRow(free_keys(f"{self.key}l", [*self.rows, *new], 1)[0]))
            new[-1].take(level)
        self.rows = [*new, *(row for row in old if row not in new)]
        for row in self.rows[len(new) :]:
            row.removed = True

    def written(self) -> dict[str, Any]:
        levels = [row.written() for row in self.levels]
        return {"name": self.name, "levels": levels, "field": self.path, "between": self.between}


@dataclass(eq=False)
class SentenceRow(Row):
    path: str = ""
    text: str = ""
    # The digest of the text that the page came with, to tell whether it was typed in.
    was: str = ""

    @classmethod
    def sent(cls, data: Typed, key: str) -> Self:
        path, text, was, removed = _boxes(data, key, "field", "text", "was", "removed")
        return cls(key, bool(removed), path=path, text=text, was=was)

    @property
    def is_blank(self) -> bool:
        return not (self.path or self.text)


@dataclass(eq=False)
class RestrictionRow(Row):
    """It holds its levels by their keys, so it follows them when they are renamed."""

    parts: dict[FactorCard, list[LevelRow]] = field(default_factory=dict)

    @classmethod
    def of(cls, key: str, levels: Iterable[str], cards: Sequence[FactorCard], *, removed: bool = False) -> Self:
        chosen = set(levels)
        parts = {card: rows for card in cards if (rows := [row for row in card.rows if row.key in chosen])}
        return cls(key, removed, parts=parts)

    @property
    def level_keys(self) -> list[str]:
        return [row.key for rows in self.parts.values() for row in rows]

    @property
    def lapses(self) -> bool:
        """Whether what it rules out can no longer come up. Without that factor, it would rule out more."""
        return any(card.removed or not self._left(card) for card in self.parts)

    @property
    def words(self) -> str:
        parts = []
        for card, rows in self.parts.items():
            names = (f"“{row.name}”" for row in self._left(card) or rows)
            parts.append(f"{card.name or card.was} is {joined(names, 'or')}")
        return joined(parts) if parts else ""

    def written(self) -> dict[str, list[str]]:
        return {card.name: [row.name for row in self._left(card)] for card in self.parts}

    def _left(self, card: FactorCard) -> list[LevelRow]:
        return [row for row in self.parts[card] if not (row.removed or row.is_blank)]


def keys_in(text: str, prefix: str, most: int) -> list[str]:
    """Returns the keys in a hidden field, which has spaces between them."""
    words = (word for word in dict.fromkeys(text.split()) if word.startswith(prefix))
    return [word for word in words if word.isascii() and word[len(prefix) :].isdecimal() and len(word) < 12][:most]


def free_keys(prefix: str, rows: Iterable[Row], number: int) -> list[str]:
    taken = {row.key for row in rows}
    free = (key for place in count() if (key := f"{prefix}{place}") not in taken)
    return [next(free) for _ in range(number)]


def _boxes(data: Typed, key: str, *names: str) -> Iterator[str]:
    return (as_typed(data.get(f"{key}-{name}", "")) for name in names)
