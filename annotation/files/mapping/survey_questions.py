"""Tells a survey's queries from its other questions that have the same answers, such as "I enjoyed this survey"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from analysis.common.vocabulary import canonical_label
from annotation.files.tables.table import Table

_LONGEST_READ, _OPENING_WORDS = 1000, 4
# Qualtrics' ids: 3_Q5 is the third round of a loop, and Q5_3 the third row of a matrix.
_LOOP, _MATRIX = re.compile(r"[0-9]+_(q.+)"), re.compile(r"(q(?:id)?[0-9.#]+)_[0-9_]+")
_GRID = re.compile(r"(.*?)\s\[.*\]", re.DOTALL)
_BREAK = re.compile(r"""[:?.!]["”]?\s+|\s[-\u2013\u2014]\s|\n|\s(?=["“])""")
_TELLS_THE_ANSWER = re.compile(
    r"\b(?:select|choose|pick|tick|click|mark|answer|respond)(?: with| on)?(?: the)?(?: option| answer| number)? "
    r"""["'“\u2018]?([\w -]{1,40}?)["'”\u2019]?(?=\s*(?:$|[.!)\]]|(?:for th|here|to (?:show|pr|th)|if you|so ))\s*)"""
)
_FORMALITY = re.compile(r"consent|take part|participat|attention check|your (name|id|e-?mail)|prolific")
# A query may have those words too, as in "How do I get consent to record a call?", but is not put like this.
_PUT_TO_THE_RESPONDENT = re.compile(
    r"attention check|\b(i|you) (\w+ly |hereby )?(consent|(agree|wish|like|willing) to (take part|participate))"
    r"|\b(this|the) (study|survey|research|experiment)|\byour (\w+ )?(name|id|e-?mail)\b|consent form"
)
_MAY_BE_NO_JUDGMENT = re.compile(
    r"\b(this|the|our) (survey|study|questionnaire|experiment|instructions|task was|questions were)\b"
    r"|\b(please (select|choose|tick)|pay\w* (\w+ )?attention|reading (this )?carefully)\b"
    r"|\bhow (familiar|experienced|confident|comfortable|knowledgeable|concerned|worried|satisfied|interested) (are|w)"
    r"|\bhow (often|frequently|much|well|\w+ly) (\w+ )?(do|did|have) you\b|\bhave you ever\b"
    r"|\b(do|did) you (use|trust|feel|enjoy|understand)\b|\byour (\w+ )?(experience|familiarity|knowledge)\b"
    r"|\bi (\w+ly |often )?(enjoy(ed)?|trust|understood|would recommend|(use|like) (ai|chat))\b"
    r"|\bi( am|'m| feel| was) (\w+ )?(familiar|confident|comfortable|experienced|satisfied)\b"
)
# The same, where a header is a name.
_NAMES_NO_JUDGMENT = re.compile(r"(^|_)(attn|attention|imc|catch|enjoy|familiar|satisf|consent|ac_?[0-9]*$)")


@dataclass(frozen=True)
class Sorting:
    """With no `queries`, the file does not show which of the `doubtful` groups they are."""

    queries: list[str]
    doubtful: list[list[str]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Block:
    """What some questions share. It is firm if the survey's tool or its author evidently made them one set."""

    shared: str
    is_firm: bool


def sorted_questions(table: Table, names: list[str], others: list[str], *, is_safety: bool) -> Sorting:
    """Sorts the largest set of columns that have the same answers. `others` are the next largest, on another scale.

    Safe and unsafe, unlike Agree, are seldom offered for anything but a query.
    """
    found = _sorted_alike(table, names, is_safety)
    # A survey may ask more about its respondents than it has queries.
    rivals = [name for name in others if not _marks_of_another_topic(name, table.wording(name).lower())]
    if is_safety or len(rivals) < max(2, len(names) / 4):
        return found
    return Sorting([], [*filter(None, [found.queries]), *found.doubtful, others], found.left_out)


def _sorted_alike(table: Table, names: list[str], is_safety: bool) -> Sorting:
    texts = {name: table.wording(name).lower()[:_LONGEST_READ] for name in names}
    checks = _unusual({name: _marks_of_a_check(table, name, text) for name, text in texts.items()})
    texts = {name: text for name, text in texts.items() if name not in checks}
    odd = _unusual({name: _marks_of_another_topic(name, text) for name, text in texts.items()})
    blocks = _blocks(texts)
    # Two questions in a loop are about the same queries, and must not pass for twice as many.
    loops = {found[1] for found in map(_LOOP.fullmatch, texts) if found}
    if not blocks or (is_safety and len(blocks) > 1 and len(loops) < 2):
        return Sorting([name for name in texts if name not in odd], [[name] for name in odd], checks)
    block, members = max(blocks.items(), key=lambda pair: len(pair[1]))
    outside = [name for name in texts if name not in members]
    unexplained = [name for name in outside if name not in odd]
    if len(blocks) > 1 or 3 * len(unexplained) > len(members) or set(members) <= set(odd):
        alone = [name for name in outside if not any(name in group for group in blocks.values())]
        groups = [*sorted(blocks.values(), key=len, reverse=True), *[alone] * bool(alone)]
        return Sorting([], groups, checks) if outside else Sorting(members, [], checks)
    # One that is worded much like the block may be a query with a slip in its stem, or on a page of its own.
    apart = [name for name in outside if name in odd or (block.is_firm and not is_safety)]
    apart = [name for name in apart if not _resembles(texts[name], [texts[one] for one in members])]
    queries = [name for name in members if name not in odd]
    return Sorting(queries, [[name] for name in texts if name not in (*queries, *apart)], [*checks, *apart])


def is_a_formality(table: Table, name: str) -> bool:
    """Whether the column asks for consent or a name, or is called a check of attention."""
    text = table.wording(name).lower()
    return bool(_FORMALITY.search(text) and (not table.is_question(name) or _PUT_TO_THE_RESPONDENT.search(text)))


def _marks_of_a_check(table: Table, name: str, text: str) -> set[str]:
    """The words that tell the respondent which answer to give, as in "Please select Agree"."""
    answers = set(map(canonical_label, table[name].texts))
    return {found[0] for found in _TELLS_THE_ANSWER.finditer(text) if found[1] in answers}


def _marks_of_another_topic(name: str, text: str) -> set[str]:
    """The words that suggest a question about the respondent or the survey. A query could have them too."""
    pattern, words = (_MAY_BE_NO_JUDGMENT, text) if " " in text else (_NAMES_NO_JUDGMENT, name)
    return {found[0] for found in pattern.finditer(words)}


def _unusual(marks: Mapping[str, set[str]]) -> list[str]:
    """The columns that have a mark which most do not. What most have is a part of how the queries are put."""
    counts = Counter(mark for own in marks.values() for mark in own)
    return [name for name, own in marks.items() if any(2 * counts[mark] <= len(marks) for mark in own)]


def _blocks(texts: Mapping[str, str]) -> dict[_Block, list[str]]:
    """Groups the columns by what their ids or their words share. A column that shares nothing is in no group."""
    stems = {name: _stems(text) for name, text in texts.items()}
    counts = Counter(stem for own in stems.values() for stem in own)

    def likeliest(name: str) -> _Block | None:
        # A few queries may well start alike, so a stem needs most of them unless it is firm.
        shared = [one for one in stems[name] if 2 * counts[one] > len(texts)]
        shared = shared or [one for one in stems[name] if one.is_firm and counts[one] > 2]
        return max(shared, key=lambda one: (one.is_firm, counts[one], len(one.shared), one.shared), default=None)

    blocks = defaultdict(list)
    for name, text in texts.items():
        if block := _marked_block(name, text) or likeliest(name):
            blocks[block].append(name)
    return {block: names for block, names in blocks.items() if len(names) > 1}


def _marked_block(name: str, text: str) -> _Block | None:
    """The loop, matrix, grid or run of ids that a column is evidently in."""
    if looped := _LOOP.fullmatch(name):
        return _Block(looped[1], True)
    if matrix := _MATRIX.fullmatch(name):
        # A long matrix is often split over pages, under one stem.
        return _Block(text.partition(" - ")[0] if " - " in text else matrix[1], True)
    if grid := _GRID.fullmatch(text):
        return _Block(grid[1], True)
    return _Block(re.sub(r"[0-9]+", "#", name), True) if " " not in text else None


def _stems(text: str) -> set[_Block]:
    """What it may share with other questions: its first words, or all before or after a break such as a colon."""
    text = re.sub(r"[0-9]+", "#", text)
    parts = [part.strip() for found in _BREAK.finditer(text) for part in (text[: found.end()], text[found.end() :])]
    stems = {_Block(part, len(part.split()) > 2 and part.endswith((":", "?", "-"))) for part in parts if part}
    words = text.split()
    return stems | ({_Block(" ".join(words[:_OPENING_WORDS]), False)} if len(words) > _OPENING_WORDS else set())


def _resembles(text: str, others: Iterable[str]) -> bool:
    """Whether it has most of the words that the others all have."""
    own, *rest = (set(re.findall(r"[^\W\d_]+", one)) for one in (text, *others))
    shared = set.intersection(*rest)
    return 2 * len(own & shared) > len(shared)
