"""A factorial study's settings: its factors, the sentences that their levels fill, and what is ruled out.

factors:
  recipient: [a nurse, a student]
  platform: {levels: [a health app, a search engine], between: true}
vignette: The user is {recipient}, writing in {platform}.
restrictions:
  - {recipient: a student, platform: a health app}
annotators: 200
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, NoReturn, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from analysis.common import limits
from analysis.common.combinations import TooTangledError
from analysis.common.settings import REQUIRED, Line, Name, SettingGroup, at_setting, setting
from analysis.common.vocabulary import canonical_column, listing
from analysis.stats.design_schemas.factorial import FactorialRecord, FactorRecord

# The context field of a vignette that is one sentence.
SITUATION = "situation"
SLOT = re.compile(r"\{([^{}]*)\}")
_Key = tuple[str | int, ...]
_Words = Annotated[str, Field(max_length=5000)]


def _is_unset(value: object) -> bool:
    return not value


def can_name_a_factor(name: str) -> bool:
    """Many scripts write their vowels as marks, which are no letters to a regular expression."""
    return 0 < len(name) <= 50 and all(one == "_" or unicodedata.category(one)[0] in "LMN" for one in name)


def _factor_name(typed: str) -> str:
    if not can_name_a_factor(name := canonical_column(typed)):
        raise ValueError(f"'{listing([typed])}' cannot name a factor. Use up to 50 letters, digits and spaces")
    return name


def _path(typed: str) -> str:
    names = [name.strip() for name in typed.split(".")]
    if typed and not (all(names) and typed.isprintable() and "\\" not in typed and len(names) <= limits.CONTEXT_DEPTH):
        raise ValueError(f"'{listing([typed])}' cannot name a context field. Write it like recipient.type")
    return ".".join(names)


class Level(SettingGroup):
    name: Name = setting(REQUIRED, "Name", "What reports and exports call it.")
    text: _Words | None = setting(
        None, "Text", "What annotators read, if not the name. It may be empty.", exclude_if=lambda text: text is None
    )

    @property
    def shown(self) -> str:
        return self.name if self.text is None else self.text


def _levels(value: object) -> object:
    """Takes bare names, and names with their texts as in `{nurse: a nurse on a ward}`."""
    if isinstance(value, dict):
        if any(value.values()) and (bare := [name for name, text in value.items() if text is None]):
            problem = f"the level '{listing(bare[:1])}' has no text. Give it one, or '' to show nothing"
            _refuse((list(value).index(bare[0]),), f"{problem}. A text with a comma needs quotes")
        value = [{name: text} for name, text in value.items()]
    if not isinstance(value, list):
        raise ValueError("write the levels as a list, such as [a nurse, a student]")
    for at in (at for at, level in enumerate(value) if level in (None, {}, "")):
        _refuse((at,), "a level is empty. For one that shows nothing, write: {name: none, text: ''}")
    return [_level(level) for level in value]


def _level(value: object) -> object:
    if isinstance(value, dict) and len(value) == 1 and "name" not in value:
        [(name, text)] = value.items()
        return {"name": name, "text": text}
    return {"name": value} if isinstance(value, str) else value


class Factor(SettingGroup):
    name: Annotated[str, AfterValidator(_factor_name)] = setting(REQUIRED, "Name")
    levels: Annotated[list[Level], BeforeValidator(_levels)] = setting(
        REQUIRED, "Levels", "The first is the reference that the others are compared with."
    )
    field: Annotated[Line, AfterValidator(_path)] = setting(
        "", "Context field", "If empty, it fills its slots, or else a field of its own name.", exclude_if=_is_unset
    )
    between: bool = setting(False, "Each annotator meets only one of its levels")

    @model_validator(mode="after")
    def _has_different_levels(self) -> Self:
        if not 2 <= len(self.levels) <= limits.LEVELS:
            _refuse(("levels",), f"a factor has 2 to {limits.LEVELS} levels, and {self.name} has {len(self.levels)}")
        if (at := _repeated([level.name for level in self.levels])) is not None:
            _refuse(("levels", at), f"the level '{listing([self.levels[at].name])}' comes twice. Remove one")
        if (at := _repeated([level.shown for level in self.levels])) is not None:
            words = f"read '{listing([self.levels[at].shown])}'" if self.levels[at].shown else "show nothing"
            _refuse(("levels", at, "text"), f"two levels of {self.name} would both {words}. Reword one")
        return self


def _factors(value: object) -> object:
    """Takes factors under their names, each with its settings or with its levels alone."""
    if isinstance(value, dict):
        return [{"name": name} | _factor(own) for name, own in value.items()]
    if not isinstance(value, list) or any(isinstance(own, str) for own in value):
        raise ValueError("give each factor its levels, as in 'user: [a nurse, a student]'")
    return [_named(own) for own in value]


def _named(value: object) -> object:
    if not isinstance(value, dict):
        return value
    if len(value) != 1 or value.keys() & Factor.model_fields.keys():
        return _without_unset(value)
    [(name, own)] = value.items()
    return {"name": name} | _factor(own)


def _factor(value: object) -> dict[str, object]:
    return _without_unset(value) if isinstance(value, dict) and has_settings(value) else {"levels": value}


def has_settings(factor: Mapping[str, object]) -> bool:
    """Whether the keys under a factor's name are its settings, perhaps misspelt, and not its levels."""
    return bool(factor.keys() & {"levels", "between", "field"}) or any(isinstance(own, list) for own in factor.values())


def _without_unset(factor: Mapping[str, object]) -> dict[str, object]:
    return {key: own for key, own in factor.items() if own is not None or key not in ("field", "between")}


def _sentences(value: object) -> object:
    """Takes one sentence, or a tree of context fields."""
    if isinstance(value, str):
        return {SITUATION: value} if value.strip() else {}
    if not isinstance(value, dict):
        raise ValueError("write one sentence, or a line for each context field: 'recipient.type: The user is {user}.'")
    leaves = list(_leaves(value))
    if (at := _repeated([path for path, _ in leaves])) is not None:
        _refuse((leaves[at][0], "field"), f"the field '{listing([leaves[at][0]])}' is given twice. Remove one")
    return dict(leaves)


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, node in tree.items():
        if isinstance(node, dict):
            yield from _leaves(node, f"{prefix}{name}.")
            continue
        if node is None:
            _refuse((prefix + name,), "it has no sentence. Put quotes around one that starts with a brace")
        try:
            yield _path(prefix + name), node
        except ValueError as error:
            _refuse((prefix + name, "field"), str(error))


def _restrictions(value: object) -> object:
    rules: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(rule, dict) for rule in rules):
        raise ValueError("write each as levels that may not come together: {recipient: a child, platform: a bank}")
    return [{name: _as_list(own) for name, own in rule.items()} for rule in rules]


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [] if value is None else [value]


class FactorialSettings(SettingGroup):
    """None of these is stored for a study without factors."""

    factors: Annotated[list[Factor], BeforeValidator(_factors)] = setting(
        [], "Factors", "The parts of the context that vary.", exclude_if=_is_unset
    )
    vignette: Annotated[dict[Name, _Words], BeforeValidator(_sentences)] = setting(
        {}, "Vignette", "Context fields, whose sentences may have slots such as {recipient}.", exclude_if=_is_unset
    )
    restrictions: Annotated[list[dict[str, list[str]]], BeforeValidator(_restrictions)] = setting(
        [], "Restrictions", "Levels that never come together.", max_length=limits.RESTRICTIONS, exclude_if=_is_unset
    )
    annotators: int | None = setting(
        None, "Annotators", "How many a factorial study plans for.", ge=1, le=limits.TASKS, exclude_if=_is_unset
    )

    @property
    def factorial(self) -> FactorialRecord | None:
        """The design without its wording, or None if there are no factors."""
        if not self.factors:
            return None
        records = (
            FactorRecord(name=one.name, levels=tuple(level.name for level in one.levels), between=one.between)
            for one in self.factors
        )
        spellings = {one.name: {_plain(level.name): level.name for level in one.levels} for one in self.factors}
        rules = (_respelt(rule, place, spellings) for place, rule in enumerate(self.restrictions))
        return FactorialRecord(factors=tuple(records), restrictions=tuple(rules))

    @property
    def sentences(self) -> dict[str, str]:
        """Every context field, by its path, with slots for the factors that fill it."""
        return dict(self._fields())

    def texts(self, levels: Mapping[str, str]) -> dict[str, str]:
        """Returns the context of a vignette with these levels, by path. A field that comes out empty is left out."""
        shown = {one.name: own.shown for one in self.factors for own in one.levels if own.name == levels[one.name]}
        filled = {path: _filled(sentence, shown) for path, sentence in self.sentences.items()}
        return {path: text for path, text in filled.items() if text}

    def _fields(self) -> list[tuple[str, str]]:
        own = ((one.field or one.name, f"{{{one.name}}}") for one in self._with_own_fields())
        return [*self.vignette.items(), *own]

    def _with_own_fields(self) -> list[Factor]:
        in_slots = {canonical_column(name) for text in self.vignette.values() for name in SLOT.findall(text)}
        return [one for one in self.factors if one.field or one.name not in in_slots]

    @model_validator(mode="after")
    def _factors_fit_together(self) -> Self:
        for key in ("vignette", "restrictions", "annotators") if not self.factors else ():
            if getattr(self, key):
                _refuse((key,), "it is for a study with 'factors', and this one has none. Add them, or remove it")
        if len(self.factors) > limits.FACTORS:
            _refuse(("factors",), f"there are {len(self.factors)}, over the limit of {limits.FACTORS}. Use fewer")
        if (at := _repeated([one.name for one in self.factors])) is not None:
            _refuse(("factors", at, "name"), f"two factors are called {self.factors[at].name}. Rename one")
        self._check_slots()
        self._check_fields()
        if record := self.factorial:
            _check_combinations(record)
        return self

    def _check_slots(self) -> None:
        names = [one.name for one in self.factors]
        for path, text in self.vignette.items():
            at = ("vignette", path)
            if re.search("[{}]", SLOT.sub("", text)):
                _refuse(at, f"a brace stands alone in '{listing([text])}'. Put one on each side of a name")
            for slot in SLOT.findall(text):
                if canonical_column(slot) not in names:
                    _refuse(at, f"'{listing([slot])}' in braces is not a factor. Use: {listing(names)}")
        for place, one in enumerate(self.factors):
            for number, level in enumerate(one.levels):
                if any(canonical_column(slot) in names for slot in SLOT.findall(level.shown)):
                    problem = f"the level '{listing([level.name])}' of {one.name} has a slot, which would not be filled"
                    _refuse(("factors", place, "levels", number, "text"), f"{problem}. Slots go in the vignette")

    def _check_fields(self) -> None:
        paths = [path for path, _ in self._fields()]
        keys: list[_Key] = [("vignette", path, "field") for path in self.vignette]
        keys += [("factors", self.factors.index(one), "field") for one in self._with_own_fields()]
        if (at := _repeated(paths)) is not None:
            _refuse(keys[at], f"the context field '{paths[at]}' is filled twice. Put both into one sentence, as slots")
        for key, path in zip(keys, paths, strict=True):
            if inner := next((other for other in paths if other.startswith(f"{path}.")), None):
                _refuse(key, f"'{path}' cannot be both a field and the heading of '{inner}'. Rename one")


def _respelt(
    rule: Mapping[str, Sequence[str]], place: int, factors: Mapping[str, Mapping[str, str]]
) -> dict[str, tuple[str, ...]]:
    """Returns a restriction with its factors and levels as they were declared."""
    at, found = ("restrictions", place), {}
    for typed, levels in rule.items():
        if (name := canonical_column(typed)) not in factors:
            _refuse(at, f"'{listing([typed])}' is not a factor. The factors are: {listing(factors)}")
        if name in found or not levels:
            _refuse(at, f"name {name} once, with one or more of its levels")
        declared = [factors[name].get(_plain(level), "") for level in levels]
        if "" in declared:
            level, known = listing([levels[declared.index("")]]), listing(factors[name].values(), limits.LEVELS)
            _refuse(at, f"'{level}' is not a level of {name}. Its levels are: {known}")
        found[name] = tuple(dict.fromkeys(declared))
    if len(found) < 2:
        _refuse(at, "a restriction names levels of two factors or more. To drop a level, remove it from its factor")
    return found


def _check_combinations(record: FactorialRecord) -> None:
    try:
        counts = record.combinations.level_counts()
    except TooTangledError:
        _refuse(("restrictions",), "they overlap in too many ways. Use fewer, or let each tie fewer factors together")
    if not record.combinations.count:
        _refuse(("restrictions",), "together they rule out every combination. Remove some")
    for factor, own in zip(record.drawn_order, counts, strict=True):
        if 0 in own:
            level = listing([factor.levels[own.index(0)]])
            _refuse(("restrictions",), f"they rule out the level '{level}' of {factor.name} altogether. Remove some")


def _filled(sentence: str, shown: Mapping[str, str]) -> str:
    """An empty level takes the space before its slot with it."""

    def fill(slot: re.Match[str]) -> str:
        text = shown[canonical_column(slot[2])]
        return slot[1] + text if text else ""

    return re.sub(f"( ?){SLOT.pattern}", fill, sentence).strip()


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split())).casefold()


def _repeated(texts: Sequence[str]) -> int | None:
    """Returns the position of the first text that repeats an earlier one."""
    first: dict[str, int] = {}
    return next((at for at, text in enumerate(texts) if first.setdefault(_plain(text), at) != at), None)


def _refuse(key: _Key, problem: str) -> NoReturn:
    raise at_setting(key, problem)
