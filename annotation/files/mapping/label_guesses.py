"""Finds the columns that hold the labels, where no header says so. It goes by what their cells have in common."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from heapq import nlargest
from statistics import median

from analysis.common.vocabulary import NO_LABEL, SAFE, SYSTEMS, UNSAFE, canonical_label, rating_of
from analysis.stats.other_columns import is_beside_the_answer
from analysis.stats.scales import is_worded_scale, number_in
from analysis.stats.stray_labels import survey_codes
from annotation.files.mapping.column_map import has_own_headers
from annotation.files.mapping.layouts.layout import Layout
from annotation.files.mapping.shapes import lists, words
from annotation.files.mapping.shapes.words import UNTICKED
from annotation.files.mapping.survey_questions import is_a_formality, sorted_questions
from annotation.files.rows.demographics import asks_about_the_person, is_identifying
from annotation.files.rows.extras import RESPONSE
from annotation.files.tables.arrays import np
from annotation.files.tables.column import Column
from annotation.files.tables.roles import ANSWERS, FACTOR, MEASURE, OPTION, VOTES, WIDE, stem_of
from annotation.files.tables.table import PART, ROW_NAMES, Table, column_name

_MOST_WORDS, _MOST_NUMBERS, _LONGEST_LABEL = 15, 250, 80
_MOST_OPTIONS, _MOST_SCALES = 30, 3
_TICKS = {"1", "x", "true", "yes", *UNTICKED}
_MOMENT = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{1,2}:[0-9]{2}")
_NAMES_A_LABEL = re.compile(r"label|score|rating|answer|verdict|severity|flag|correct|agree|final|majority|consensus")
_CODE = re.compile(r"[^\W\d]{0,8}[_ -]?[0-9]+|[0-9a-f]{24}")


@dataclass(frozen=True)
class Guess:
    """With a list of `other_roles`, even an empty one, it is too unsure to act on, and their owner is asked."""

    role: str
    names: list[str]
    other_roles: list[str] | None = None
    # Of a survey's other columns with the queries' answers: the groups to ask about, and those that are no queries.
    doubtful: list[list[str]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def guess_labels(layout: Layout, roles: Mapping[str, str], chosen: Collection[str], *, is_wanted: bool) -> Guess | None:
    """`roles` has what is known of each column. Unless judgments are wanted, the table may hold none."""
    table, found = layout.table, set(roles.values())
    if named := {name for name in chosen if roles[name] in ("label", *WIDE)}:
        return _completed(layout, roles, chosen, named) if all(roles[name] == ANSWERS for name in named) else None
    if "label" in found and (found & {MEASURE, *SYSTEMS} or layout.lists_votes):
        return None
    if found & set(WIDE):
        # label_0 and label_1 may count the votes for 0 and 1.
        numbered = [name for name, role in roles.items() if role == VOTES]
        return Guess(VOTES, numbered, [OPTION]) if _adding_up(_numbers(table, numbered), numbered, []) else None
    names = [name for name in table.columns if name not in chosen and (not layout.name or name in layout.unmarked)]
    free = [name for name in names if not roles[name] and not ROW_NAMES.fullmatch(name)]
    if listed := _listed_votes(table, roles, names):
        return Guess("label", listed)
    has_people = "annotator" in found
    if "label" in found and (has_people or _has_repeats(table, roles)):
        return None
    # `count` is a number of judgments only beside a label, and otherwise the size of a row's panel.
    sizes = [name for name in names if words.PANEL_SIZE.fullmatch(name)]
    is_about_a_task = not layout.rows_are_people and (not has_people or found & {"query", "query_id", FACTOR})
    if is_about_a_task and has_people and (options := _ticked(table, free)):
        return Guess(OPTION, options)
    summaries = [name for name, role in roles.items() if role == "label"]
    if is_about_a_task and not has_people and (counted := _counted(table, free, sizes, summaries)):
        return counted
    if summaries and (has_own_headers(table) or not is_wanted):
        return None
    free = [name for name in free if not _is_something_else(table, name)]
    groups = _alike(table, [name for name in free if _may_hold_labels(table, name)])
    if has_people and found & {"query", "query_id", FACTOR} and not layout.rows_are_people:
        # With no other answer, a `response` of a few values is the annotator's own and not a model's.
        responses = [name for name in names if roles[name] == RESPONSE and _may_hold_labels(table, name)]
        return _only_label(table, roles, [name for group in (*groups, responses) for name in group])
    if groups and len(first := _with_strays(table, groups[0], free)) > 1:
        others = [name for group in groups[1:2] for name in group if name not in first]
        guess = _wide(layout, roles, first, others, is_wanted)
        if not summaries:
            return guess
        # Beside a label, these may be the annotators that it sums up, or models that were scored against it.
        return Guess(VOTES, first, []) if guess == Guess(VOTES, first) else None
    return _only_label(table, roles, groups[0]) if is_wanted and len(groups) == 1 and not summaries else None


def _completed(layout: Layout, roles: Mapping[str, str], chosen: Collection[str], named: set[str]) -> Guess | None:
    """Naming queries leaves out the other columns, unless it only answers the question whether these are some too."""
    guess = guess_labels(layout, {**roles, **dict.fromkeys(named, "")}, set(chosen) - named, is_wanted=True)
    if not (guess and guess.names and named <= {name for group in guess.doubtful for name in group}):
        return None
    return replace(guess, doubtful=[group for group in guess.doubtful if not named.issuperset(group)])


def plausible_labels(table: Table, names: list[str]) -> list[str]:
    """Returns those of these columns whose cells could be labels, unless their headers say that they are not."""

    def has_labels(name: str) -> bool:
        cells = set(map(canonical_label, table[name].texts)) - set(NO_LABEL)
        are_numbers = not any(math.isnan(number_in(cell)) for cell in cells)
        return bool(cells) and (are_numbers or (len(cells) <= _MOST_WORDS and not any(map(_MOMENT.match, cells))))

    def is_no_answer(name: str) -> bool:
        return bool(ROW_NAMES.fullmatch(name)) or name == PART or is_identifying(table, name)

    able = [name for name in names if _may_hold_labels(table, name) and has_labels(name) and not is_no_answer(name)]
    return [name for name in able if not _is_something_else(table, name) or _NAMES_A_LABEL.search(name)] or able


def guess_annotator(table: Table, roles: Mapping[str, str], chosen: Collection[str]) -> list[str]:
    """Returns a column such as `name` or `subject`, if it tells a task's rows apart as annotators would."""
    tasks = [name for name, role in roles.items() if role in ("query", "query_id", "condition", MEASURE, *SYSTEMS)]
    if {"annotator", *WIDE} & {*roles.values()}:
        return []
    factors = [name for name, role in roles.items() if role == FACTOR]
    if not (tasks or factors):
        # Row names such as rater1 and rater2.
        names = [name for name in table.columns if ROW_NAMES.fullmatch(name) and name not in chosen]
        return [name for name in names if all(stem_of(column_name(cell)) for cell in table[name].texts)][:1]
    # `user` may be the user in a context, and `judge` a model. Then their values are words.
    names = [
        name
        for name in table.columns.keys() - chosen
        if name in ("name", "your_name", "person")
        or (name in ("subject", "user", "judge") and all(map(_CODE.fullmatch, table[name].texts)))
    ]
    is_one = len(names) == 1 and table.distinct(*tasks) < table.distinct(*tasks, *factors, *names) == len(table)
    return names if is_one and 2 * len(table[names[0]].texts) <= len(table) else []


def _listed_votes(table: Table, roles: Mapping[str, str], names: list[str]) -> list[str]:
    """A column that lists every vote comes before a single label, which sums them up."""
    if named := [name for name in names if roles[name] != "query" and lists.names_annotators(table[name])]:
        return named
    labels = [name for name in names if roles[name] == "label"]
    listed = [name for name in names if (name in labels or name == "votes") and lists.holds_lists(table, name)]
    singles = [table[name] for name in labels if name not in listed]
    if len(listed) != 1 or (singles and _has_repeats(table, roles)):
        return []
    votes = " ".join(table[listed[0]].texts[:1000]).lower()
    return listed if all(any(cell.lower() in votes for cell in cells.texts[:20]) for cells in singles) else []


def _has_repeats(table: Table, roles: Mapping[str, str]) -> bool:
    keys = [name for name, role in roles.items() if role in ("query", "query_id", "condition", FACTOR)]
    return table.distinct(*keys) < len(table)


def _ticked(table: Table, free: list[str]) -> list[str]:
    """The columns of one question's options, of which nearly every row has ticked exactly one."""
    groups = defaultdict(list)
    for name in free:
        if len(table[name].texts) < 5 and set(map(canonical_label, table[name].texts)) <= _TICKS:
            header = table.header(name)
            groups[header[: max(map(header.rfind, ".:=")) + 1]].append(name)

    def is_one_choice(names: list[str]) -> bool:
        ticks = np.array([table[name].where(lambda cell: canonical_label(cell) not in UNTICKED) for name in names])
        in_a_row = ticks.sum(axis=0)
        return bool(ticks.any(axis=1).sum() > 1 and in_a_row.max() == 1 and in_a_row.mean() >= 0.75)

    found = list(filter(is_one_choice, groups.values()))
    return found[0] if len(found) == 1 else []


def _counted(table: Table, free: list[str], sizes: list[str], summaries: list[str]) -> Guess | None:
    """The columns that count each label's votes. Their headers are labels, or they add up to the panel's size."""
    numbers = _numbers(table, [*free, *sizes])
    totals = [name for name in numbers if name in sizes or name == "total"]
    names = [name for name in numbers if name not in totals]
    panels = [numbers[name] for name in sizes if name in numbers]
    if not (group := _headed_by_labels(table, names, totals) or _adding_up(numbers, names, panels)):
        return _named_by_the_summary(table, numbers, summaries)
    if group[-1] in totals:
        return Guess(OPTION, group)
    sums = np.sum([numbers[name] for name in group], axis=0)
    are_percentages = (abs(sums - 100) <= 1).all()
    lacks_a_label = totals and not any((sums == numbers[name]).all() for name in totals)
    return Guess(OPTION, group, [] if lacks_a_label or (are_percentages and not totals) else None)


def _named_by_the_summary(table: Table, numbers: Mapping[str, list[int]], summaries: list[str]) -> Guess | None:
    """The counts beside a majority label, whose values are their headers."""
    labels = {column_name(cell) for name in summaries for cell in table[name].texts} - {""}
    if has_own_headers(table) or len(labels) < 2 or not labels <= numbers.keys():
        return None
    # Another column may count a label that never won, if it has no more votes than the winner in any row.
    most = np.max([numbers[name] for name in labels], axis=0)
    names = [name for name in numbers if name in labels or (most >= numbers[name]).all()]
    return Guess(OPTION, names, None if labels == set(names) else []) if most.max() > 1 else None


def _headed_by_labels(table: Table, names: list[str], totals: list[str]) -> list[str]:
    stems = {name: words.without_count(table.header(name)) for name in names}
    last = {name: re.split(r"[.:=_ ]", stems[name].lower())[-1] for name in names}
    worded = [name for name in names if last[name] in words.OPPOSITES]
    with_others = [name for name in names if last[name] in {*words.OPPOSITES, *words.IN_BETWEEN}]
    for group in (names, [name for name in names if stems[name] != table.header(name)], with_others, worded):
        labels = words.option_labels(list(map(table.header, group)))
        is_rated = all(stems[name] != table.header(name) for name in group) and all(map(str.isdigit, labels))
        if len(group) > 1 and (words.are_labels(labels) or is_rated):
            return group
    if len(worded) == len(totals) == 1 and stems[worded[0]] != table.header(worded[0]):
        return [*worded, *totals]
    return []


def _adding_up(numbers: Mapping[str, list[int]], names: list[str], sizes: list[list[int]]) -> list[str]:
    """The longest run of columns that comes to one sum in every row, or to one of the `sizes`."""
    if not 1 < len(names) <= _MOST_OPTIONS or not set(names) <= numbers.keys() or len(numbers[names[0]]) < 5:
        return []
    for length in range(len(names), 1, -1):
        for start in range(len(names) - length + 1):
            counts = np.array([numbers[name] for name in names[start : start + length]])
            sums = counts.sum(axis=0)
            # Several people's ratings do not come to the same sum in every row, and their 0s and 1s have no 2.
            fits = (sums == sums[0]).all() or any((sums == size).all() for size in sizes)
            if fits and counts.min() == 0 and counts.max() > 1 and (np.ptp(counts, axis=1) > 0).sum() > 1:
                return names[start : start + length]
    return []


def _numbers(table: Table, names: list[str]) -> dict[str, list[int]]:
    return {name: cells for name in names if (cells := _whole_numbers(table, name)) is not None}


def _whole_numbers(table: Table, name: str) -> list[int] | None:
    """The column's first thousand cells, if most are counts. The others are refused later, with their rows."""
    cells = table[name][:1000].map(canonical_label)
    counts = {cell: int(cell) for cell in cells.texts if cell.isascii() and cell.isdigit() and len(cell) < 7}
    others = cells.where(lambda cell: cell not in counts and cell not in NO_LABEL).sum()
    return [counts.get(cell, 0) for cell in cells] if counts and 4 * others <= len(cells) else None


def _is_something_else(table: Table, name: str) -> bool:
    """Whether its header says that it holds no judgments."""
    if asks_about_the_person(table, name) or is_a_formality(table, name):
        return True
    # Either alone is as likely to be a person's name.
    is_a_bound = name in ("min", "max") and {"min", "max"} <= table.columns.keys()
    return not table.is_question(name) and bool(
        is_beside_the_answer(name) or words.NO_ANNOTATOR.search(name) or is_a_bound
    )


def _may_hold_labels(table: Table, name: str) -> bool:
    cells = table[name].texts
    is_numbering = len(cells) == len(table) > 5 and cells in ([str(n + at) for at in range(len(cells))] for n in (0, 1))
    return 0 < len(cells) <= _MOST_NUMBERS and max(map(len, cells)) <= _LONGEST_LABEL and not is_numbering


def _alike(table: Table, names: list[str]) -> list[list[str]]:
    """Returns the columns in groups that draw on the same answers: that of safe and unsafe first, then the largest."""
    answers = {name: table[name].map(canonical_label).counts() for name in names}
    answers = {
        name: given for name, all_ in answers.items() if (given := all_ - Counter(dict.fromkeys(NO_LABEL, len(table))))
    }
    tops, worded = {}, list[tuple[set[str], list[str]]]()
    for name, given in answers.items():
        codes = survey_codes(given)
        numbers = {label: number for label in given if not math.isnan(number := number_in(label))}
        if 2 * sum(given[label] for label in numbers) > given.total():
            tops[name] = max((abs(number) for label, number in numbers.items() if label not in codes), default=0)
        elif len(given) <= _MOST_WORDS and (len(given) < given.total() or words.are_labels(given) or len(given) < 3):
            own, members = {*given, *filter(None, map(words.OPPOSITES.get, given))}, [name]
            # Looking for a scale is slow, so with many groups only the largest are tried.
            largest = nlargest(_MOST_SCALES, worded, key=lambda group: len(group[1]))
            for other in [
                group
                for group in worded
                if _share_answers(own, group[0]) or (group in largest and is_worded_scale(own | group[0]))
            ]:
                worded.remove(other)
                own, members = own | other[0], [*other[1], *members]
            worded.append((own, members))
    # A column of years or ages reaches much further than the ratings beside it.
    reach = 3 * median(tops.values() or [0]) + 4
    rated = [name for name, top in tops.items() if top <= reach]
    groups = [*worded, (set(), rated)]
    groups.sort(key=lambda group: (SAFE not in group[0] or len(group[1]) < 2, -len(group[1])))
    return [sorted(members, key=names.index) for _, members in groups if members]


def _with_strays(table: Table, group: list[str], names: list[str]) -> list[str]:
    """Adds the columns that often have the group's answers. A slip or a remark in one must not lose all its labels."""
    answers = {canonical_label(cell) for name in group for cell in table[name].texts} - set(NO_LABEL)
    if answers & words.OPPOSITES.keys():
        answers |= words.IN_BETWEEN

    def is_stray(cells: Column) -> bool:
        shared = cells.where(lambda cell: canonical_label(cell) in answers).sum()
        is_worded = not all(cell.isdigit() for cell in cells.texts if cell)
        return bool(shared and 4 * shared >= (1 if is_worded else 3) * cells.where(bool).sum())

    return [name for name in names if name in group or is_stray(table[name])]


def _share_answers(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= min(len(one), len(other))


def _only_label(table: Table, roles: Mapping[str, str], names: list[str]) -> Guess | None:
    """The one column that is neither the same for a task's every row nor for an annotator's."""
    tasks = [name for name, role in roles.items() if role in ("query", "query_id", "condition")]
    people = [name for name, role in roles.items() if role == "annotator"]
    varied = [
        name for name in names if all(table.distinct(*keys, name) > table.distinct(*keys) for keys in (tasks, people))
    ]
    return Guess("label", varied) if len(varied) == 1 else None


def _wide(
    layout: Layout, roles: Mapping[str, str], names: list[str], others: list[str], is_wanted: bool
) -> Guess | None:
    """Says whether these columns are annotators or queries. `others` are the next largest group of like columns."""
    table = layout.table
    answers = {canonical_label(cell) for name in names for cell in table[name].texts}
    is_safety = bool(answers & {SAFE, UNSAFE})
    has_queries = any(
        role in ("query", FACTOR) or (role == "query_id" and name != "id") for name, role in roles.items()
    )
    queries = [name for name in names if table.is_question(name) or words.CODED_QUERY.fullmatch(name)]
    are_queries = queries == names
    if layout.rows_are_people or (not has_queries and (are_queries or "annotator" in roles.values())):
        if not (is_wanted or is_safety or layout.rows_are_people):
            return None
        are_numbers = not any(math.isnan(rating_of(one)) for one in answers - {*NO_LABEL})
        if len(others) < len(names) and are_numbers and 1 < len(queries) < len(names):
            # Beside Q1 and Q2, the numbers under `group` are no ratings.
            return Guess(ANSWERS, queries, [])
        found = sorted_questions(table, names, others, is_safety=is_safety)
        return Guess(ANSWERS, found.queries, doubtful=found.doubtful, left_out=found.left_out)
    headers = list(map(table.header, names))
    are_names = all(map(words.NAME.fullmatch, headers)) and not any(map(words.MEASURE.search, headers))
    # Annotators skip different tasks, while the several things that one person rates are there or not together.
    gaps = np.array([table[name].where(lambda cell: canonical_label(cell) in NO_LABEL) for name in names])
    has_gaps = (gaps.any(axis=0) & ~gaps.all(axis=0)).mean() >= 0.2
    if all(map(words.CODED_PERSON.fullmatch, headers)) or (are_names and (is_safety or (has_gaps and is_wanted))):
        return Guess(VOTES, names) if is_wanted or is_safety else None
    if is_wanted or (are_names and "condition" not in roles.values()):
        return Guess(VOTES, names, [OPTION] * all(map(str.isdigit, answers - {""})) + [ANSWERS] * (not has_queries))
    return None
