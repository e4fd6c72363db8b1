"""The form of the Factors page: its rows, and what the buttons do to them.

As in the builder of measures, the design lives in the page alone until it is saved. Every button sends all of it, and
gets it back changed, so a double click or a second tab cannot leave half a change behind.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

from django.http import QueryDict

from analysis.common import limits
from analysis.common.errors import InputError, Place, worded
from analysis.common.vocabulary import canonical_column, counted, listing
from analysis.workbench.setup.factor_rows import FactorCard, RestrictionRow, Row, SentenceRow, free_keys, keys_in
from annotation.specification.factors import SITUATION, SLOT, can_name_a_factor
from annotation.studies.document import SettingError
from annotation.web import edits

# The key of the restriction that is being ticked.
NEW = "new"
_ROWS_AT_ONCE = 3
_Row = TypeVar("_Row", bound=Row)


class RowError(InputError):
    """A refusal of what one box holds."""

    def __init__(self, row: Row, box: str, problem: str) -> None:
        super().__init__(problem)
        self.row, self.box = row, box


class Builder:
    def __init__(self, data: QueryDict) -> None:
        def keys(name: str, most: int) -> list[str]:
            return keys_in(data.get(name, ""), name[0], most)

        self.cards = [FactorCard.sent(data, key) for key in keys("factors", 5 * limits.FACTORS)]
        self.sentences = [SentenceRow.sent(data, key) for key in keys("sentences", 1000)]
        self.restrictions = [
            RestrictionRow.of(key, data.get(key, "").split(), self.cards, removed=bool(data.get(f"{key}-removed")))
            for key in keys("restrictions", 5 * limits.RESTRICTIONS)
        ]
        self.ticked = RestrictionRow.of(NEW, data.getlist("ticked"), self.cards)
        self._follow_names()
        self._offer_blanks()

    @classmethod
    def of(cls, written: Mapping[str, Any]) -> "Builder":
        """Returns the form of a design that `factors.written` gave."""
        builder = cls(QueryDict())
        builder.take_factors(written["factors"])
        texts = written["vignette"].items()
        builder.sentences = [SentenceRow(f"s{at}", path=path, text=text) for at, (path, text) in enumerate(texts)]
        keys = {
            (factor["name"], level["name"]): row.key
            for factor, card in zip(written["factors"], builder.kept, strict=True)
            for level, row in zip(factor["levels"], card.levels, strict=True)
        }
        builder.restrictions = [
            RestrictionRow.of(f"r{at}", (keys[name, one] for name, own in rule.items() for one in own), builder.cards)
            for at, rule in enumerate(written["restrictions"])
        ]
        builder._follow_names()
        builder._offer_blanks()
        return builder

    @property
    def kept(self) -> list[FactorCard]:
        return [card for card in self.cards if not (card.removed or card.is_blank)]

    @property
    def kept_sentences(self) -> list[SentenceRow]:
        return [row for row in self.sentences if not (row.removed or row.is_blank)]

    @property
    def kept_restrictions(self) -> list[RestrictionRow]:
        """Ticks count even if nobody pressed the button that adds them."""
        return [row for row in (*self.restrictions, self.ticked) if row.parts and not (row.removed or row.lapses)]

    def press(self, button: str) -> str:
        """Does what a button such as `up:f0l3` asks. Returns the id of the element that is to have the focus."""
        action, _, key = button.partition(":")
        if action == "add":
            return self._add(key)
        lists: list[list[Any]] = [self.cards, self.sentences, self.restrictions, *(card.rows for card in self.cards)]
        for rows, row in ((own, row) for own in lists for row in own if row.key == key):
            if action in ("remove", "restore"):
                row.removed = action == "remove"
            elif action == "up":
                _move_up(rows, row)
            elif action == "change" and row in self.restrictions:
                if self.ticked.parts:
                    self._add(NEW)
                self.restrictions = [other for other in self.restrictions if other is not row]
                self.ticked = RestrictionRow(NEW, parts=row.parts)
                return NEW
            self._offer_blanks()
            return key
        return ""

    def take_factors(self, factors: Sequence[Mapping[str, Any]]) -> None:
        """Puts these in place of the page's. Sentences and restrictions follow those of the same names, or else go."""
        restricted = {key for row in (*self.restrictions, self.ticked) for key in row.level_keys}
        for card in self.cards:
            card.rows = [row for row in card.rows if row in card.levels or row.key in restricted]
        old, new = [card for card in self.cards if card.rows or card.name], list[FactorCard]()
        for written in factors:
            same = (card for card in old if card.slot == canonical_column(written["name"]) and card not in new)
            new.append(next(same, None) or FactorCard(free_keys("f", [*old, *new], 1)[0], was=written["name"]))
            new[-1].take(written)
        self.cards = [*new, *(card for card in old if card not in new)]
        for card in self.cards[len(new) :]:
            card.removed = True
        for row in self.sentences:
            slots = set(map(canonical_column, SLOT.findall(row.text)))
            row.removed |= bool(slots) and slots.isdisjoint(card.slot for card in new)
        self._offer_blanks()

    def written(self) -> dict[str, Any]:
        """Returns the design as in a study file. Refuses what only this form can get wrong."""
        for card in self.kept:
            if not card.name:
                raise RowError(card, "name", "Give this factor a name.")
            for level in card.levels:
                if not level.name:
                    raise RowError(level, "name", "Give this level a name, or remove it.")
                if level.text and level.silent:
                    raise RowError(level, "text", "It is ticked to show nothing. Clear the text, or the tick.")
        vignette = {}
        for row in self.kept_sentences:
            if (path := row.path or SITUATION) in vignette:
                raise RowError(row, "field", f"Another sentence fills '{listing([path])}'. Name another field.")
            vignette[path] = row.text
        rules = [row.written() for row in self.kept_restrictions]
        return {"factors": [card.written() for card in self.kept], "vignette": vignette, "restrictions": rules}

    def losses(self) -> Iterator[str]:
        """Yields a sentence on the restrictions that go although nobody removed them."""
        if lapsed := [row.words for row in (*self.restrictions, self.ticked) if row.lapses and not row.removed]:
            number = counted(len(lapsed), "restriction goes", "restrictions go")
            yield f"{number} with a removed factor or level: {'; '.join(lapsed[:5])}{' and more' * (len(lapsed) > 5)}."

    def place(self, error: InputError, *, mark: bool = True) -> tuple[str, str]:
        """Returns the id of the box that an error is about, or else nothing, and its words there."""
        problem = worded(error.reason if isinstance(error, SettingError) else error, Place.PAGE)
        problem = problem[:1].upper() + problem[1:]
        row, box = self._box(error)
        if row is None:
            return error.field if error.field in ("restrictions", "table") else "", problem
        if mark:
            row.errors[box] = problem
        return f"{row.key}-{box}" if box else row.key, f"{self._title(row)}: {problem}"

    def _box(self, error: InputError) -> tuple[Row | None, str]:
        if isinstance(error, RowError):
            return error.row, error.box
        match error.path if isinstance(error, SettingError) else ():
            case ("factors", int(factor), "levels", int(level), *rest):
                return self.kept[factor].levels[level], "text" if "text" in rest else "name"
            case ("factors", int(factor), "name" | "field" | "levels" as box, *_):
                return self.kept[factor], str(box)
            case ("vignette", str(path), *rest):
                rows = (row for row in self.kept_sentences if _tidy(row.path or SITUATION) == _tidy(path))
                return next(rows, None), "field" if rest or len(path) > limits.NAME_CHARACTERS else "text"
            case ("restrictions", int(place), *_):
                return self.kept_restrictions[place], ""
        return None, ""

    def _title(self, row: Row) -> str:
        for number, card in enumerate(self.kept, 1):
            if row is card or row in card.rows:
                return f"Factor “{listing([card.name])}”" if card.name else f"Factor {number}"
        return f"Sentence {self.sentences.index(row) + 1}" if isinstance(row, SentenceRow) else "Restriction"

    def _add(self, kind: str) -> str:
        if kind == "factor":
            if sum(not card.removed for card in self.cards) >= limits.FACTORS:
                raise InputError(f"A study can have up to {limits.FACTORS} factors.")
            self.cards.append(FactorCard(free_keys("f", self.cards, 1)[0]))
            self._offer_blanks()
            return f"{self.cards[-1].key}-name"
        if kind == "sentence":
            self.sentences.append(SentenceRow(free_keys("s", self.sentences, 1)[0]))
            return f"{self.sentences[-1].key}-text"
        if kind == NEW:
            if len(self.ticked.parts) < 2:
                raise RowError(self.ticked, "", "Tick levels of two factors or more.")
            added = RestrictionRow(free_keys("r", self.restrictions, 1)[0], parts=self.ticked.parts)
            self.restrictions = [*(row for row in self.restrictions if row.parts != added.parts), added]
            self.ticked = RestrictionRow(NEW)
            return added.key
        for card in (card for card in self.cards if card.key == kind):
            card.add_rows(_ROWS_AT_ONCE)
            return next((f"{row.key}-name" for row in card.rows if row.is_blank and not row.removed), card.key)
        return ""

    def _follow_names(self) -> None:
        """Renames the slots of a renamed factor, but for one that was just typed and is some factor's name."""
        named = [card for card in self.kept if can_name_a_factor(card.slot)]
        renamed = {canonical_column(card.was): card.slot for card in named if card.was}
        present = [card.slot for card in named]
        if len(set(present)) < len(present):
            # Two factors' slots would become one.
            return
        for row in self.sentences:
            typed = present if row.was != edits.digest(row.text) else ()
            row.text = _with_slots(row.text, {old: new for old, new in renamed.items() if old not in (new, *typed)})
            row.was = edits.digest(row.text)
        for card in named:
            card.was = card.name

    def _offer_blanks(self) -> None:
        """So that there is always somewhere to type."""
        if not self.cards:
            self.cards.append(FactorCard("f0"))
        if all(row.removed for row in self.sentences):
            self.sentences.append(SentenceRow(free_keys("s", self.sentences, 1)[0]))
        for card in self.cards:
            has_blank = any(row.is_blank and not row.removed for row in card.rows)
            card.add_rows(_ROWS_AT_ONCE if not card.rows else 0 if has_blank else 1)


def _with_slots(sentence: str, renamed: Mapping[str, str]) -> str:
    return SLOT.sub(lambda slot: f"{{{renamed.get(canonical_column(slot[1]), slot[1])}}}", sentence)


def _move_up(rows: list[_Row], row: _Row) -> None:
    here = rows.index(row)
    if earlier := [place for place in range(here) if not rows[place].removed]:
        rows.insert(earlier[-1], rows.pop(here))


def _tidy(path: str) -> list[str]:
    return [name.strip() for name in path.split(".")]
