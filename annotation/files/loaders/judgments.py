"""Stores judgments from a file, once each, and never over different ones."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from django.db.models import Exists, F, OuterRef

from analysis.common.errors import ByPlace, InputError, Message
from analysis.common.factors import factor_columns
from analysis.common.vocabulary import NO_LABEL, SYSTEMS, TRUTH, USABLE, listing
from analysis.stats.design_schemas.conduct import ADAPTIVE, COUNTERBALANCED, SEQUENTIAL, Conduct
from annotation.database.bulk import batches, in_parts, insert
from annotation.files import problems
from annotation.files.flags import column_flag
from annotation.files.loaders.annotators import leave_out_erased
from annotation.files.loaders.answers import NEVER_OVERWRITE, NO_IDS, add_to_stored
from annotation.files.loaders.provenance import ANSWER, Provenance
from annotation.files.loaders.tasks import add_tasks
from annotation.files.mapping.safe_label import refuse_clash
from annotation.files.rows.factors import combinations_in, levels_in, task_columns
from annotation.files.rows.judgments import PER_TASK
from annotation.files.rows.measures import TEXT, folded, judgment_columns
from annotation.files.rows.tasks import TaskRow, is_made_id
from annotation.files.tables.arrays import Indexes, np
from annotation.files.tables.column import Column, first_alike
from annotation.files.tables.roles import MEASURE
from annotation.files.tables.table import Table, indexes
from annotation.models import Annotator, ImportedFile, Judgment, RecruiterId, Study, Tally
from annotation.models.people import is_pseudonym, new_pseudonym
from annotation.specification.answers import CONFIDENCE

_JUDGED_TWICE = "this annotator judged the same task in {}. Keep one of the two."
_SAME_LEVELS_TWICE = (
    "this annotator judged the same query with the same levels in {}. Keep one of the two or, if the draw really "
    "repeated it, give this row its own query_id."
)
_IDENTITY = ("query_id", "condition", "annotator", "label", "status", "comment")
_TASK, _CHECKED = ("query_id", "condition"), ("condition", "label", "status")
_HASHED_AT_ONCE = 20_000
_CONFIDENCE = {str(level): level for level in CONFIDENCE}
_OF_THE_TASK = ("category", *PER_TASK, "stated_rate")


def add_judgments(study: Study, table: Table, unnamed: Table | None, provenance: Provenance, primary: str = "") -> int:
    """Takes a table from `clean_judgments`. Returns how many judgments were added: none, if they were there before.

    `unnamed` is the same file as it reads with no mapping, where that finds no annotators. `primary` is the id of
    the study's primary measure, if it has measures.
    """
    # A file may hold any number of judgments per task, so N no longer applies.
    study.conditions.update(judgments_per_task=None)
    for tallies in in_parts(study.tallies.exclude(wanted=None)):
        tallies.update(wanted=None)
    digest = _digest(table)
    # The file may have been stored before, with its column of remarks left out.
    if table["comment"].is_filled() and study.imported_files.exists():
        bare = _digest(table.part(np.arange(len(table)), table.columns.keys() - {"comment"}))
        digest = bare if study.imported_files.filter(digest=bare).exists() else digest
    had_labels = _has_its_labels(study, table, primary)
    leave_out_erased(study, table)
    answered = {name * (name != primary) for name in table[MEASURE].texts} if primary else set()
    # The study knows someone by their pseudonym too.
    refuse_repeats(
        table, table["annotator"].translated(dict(study.recruiter_ids.values_list("value", "annotator__pseudonym")))
    )
    is_plain, table = MEASURE not in table.columns, folded(table, primary)
    task_ids = _task_ids(study, table, provenance)
    provenance.designs.append(_design(table))
    provenance.judged_conditions.update(table["condition"].texts)
    provenance.is_simulated |= any(map(TRUTH.get, table["simulated"].texts))
    if not _store_digest(study, digest, provenance):
        _note_as_stored(study, table, task_ids, answered, provenance)
        return 0
    _refuse_other_reading(study, table, digest, unnamed, provenance)
    if is_plain:
        stored = set(study.judgments.values_list("label", flat=True).distinct())
        refuse_clash(table, stored - set(NO_LABEL), set(table["label"].texts) - set(NO_LABEL))
    study.design = with_rules(provenance.designs[-1], study.design)
    annotator_ids = _annotator_ids(study, table, provenance)
    compare = partial(add_to_stored, had_labels=had_labels) if primary else _rows_not_yet_stored
    fresh = compare(study, table, task_ids, annotator_ids, provenance)
    _refuse_other_ids(study, table, fresh, task_ids, annotator_ids)
    # The checks that follow a trial ask only which labels were given in which conditions.
    rows = fresh[table.part(fresh, _CHECKED).are_first(*_CHECKED)] if provenance.is_trial else fresh
    _insert(study, table, rows, task_ids, annotator_ids, provenance)
    study.state = Study.State.IMPORTED
    study.simulated |= provenance.is_simulated
    study.save(update_fields=["state", "design", "simulated"])
    return len(fresh)


def _has_its_labels(study: Study, table: Table, primary: str) -> bool:
    """Whether a file with no annotators was stored before as plain labels, without its other measures."""
    if MEASURE not in table.columns or table["annotator"].is_filled() or not study.imported_files.exists():
        return False
    plain = table.part(table[MEASURE].where(primary.__eq__), table.columns.keys() - {MEASURE})
    return study.imported_files.filter(digest=_digest(plain)).exists()


def _insert(
    study: Study, table: Table, rows: Indexes, tasks: Indexes, annotators: Indexes, provenance: Provenance
) -> None:
    """Stores these rows as judgments, and counts them in their tasks' tallies."""
    varying = {"task_id": tasks, "annotator_id": np.where(annotators, annotators.astype(object), np.array(None))}
    shared = {}
    if table["other_answers"].is_filled():
        varying["other_answers"] = np.array([text or None for text in table["other_answers"]], dtype=object)
    for field, (name, read) in (readers_of(table) | {name: (name, str) for name in SYSTEMS}).items():
        values = list(map(read, table[name].texts))
        if len(set(values)) == 1:
            shared[field] = values[0]
        else:
            varying[field] = np.array(values, dtype=object)[table[name].codes]
    stored = study.judgments.order_by("pk").values_list("pk", flat=True)
    last = stored.last() or 0
    cells = zip(*(column[rows].tolist() for column in varying.values()), strict=True)
    insert(Judgment, list(varying), cells, study=study, **shared)
    # Under the study's lock, any other number between these two is another study's.
    if first := stored.filter(pk__gt=last).first():
        provenance.note_new("judgment", range(first, (stored.last() or first) + 1))
    judged, counts = np.unique(tasks[rows[table["status"].where(USABLE.__eq__)[rows]]], return_counts=True)
    for count in np.unique(counts).tolist():
        for some in batches(judged[counts == count].tolist()):
            Tally.objects.filter(pk__in=some).update(usable=F("usable") + count)


def readers_of(table: Table) -> dict[str, tuple[str, Callable[[str], object]]]:
    """Returns, for each stored field of an answer, its column and the function that reads a cell of that."""
    # Another tool's confidence would be on another scale.
    confidence = _CONFIDENCE.get if table.is_export() else lambda _: None
    return {
        **{name: (name, str) for name in ("label", "status", "comment")},
        "simulated": ("simulated", TRUTH.get),
        "seconds": ("seconds", _number),
        "confidence": ("confidence", confidence),
        "imported_position": ("position", lambda cell: int(cell) if cell else None),
    }


def _design(table: Table) -> str:
    """Returns the design in the file's first row, with any rule that biases its other rows."""
    return with_rules(
        table["design"][0][:180] if table.is_export() and len(table) else "unknown", *table["design"].texts
    )


def with_rules(design: str, *others: str) -> str:
    """Returns the design, with any rule that biases the judgments of the others."""
    marks = Conduct().marked(*others).marks
    return "+".join([design, *(rule for rule in (SEQUENTIAL, ADAPTIVE) if rule in marks and rule not in design)])


def _store_digest(study: Study, digest: str, provenance: Provenance) -> bool:
    """Returns whether it is new to the study."""
    row, is_new = ImportedFile.objects.get_or_create(study=study, digest=digest)
    provenance.has["digest"].add(row.pk)
    if is_new:
        provenance.note_new("digest", [row.pk])
    return is_new


def _note_as_stored(study: Study, table: Table, tasks: Indexes, answered: set[str], provenance: Provenance) -> None:
    """Notes that this import has the stored judgments too, so that they stay if the one that brought them goes."""
    ids = known_annotators(study)
    people = [ids.get(name) for name in table["annotator"]]
    # A row with no annotator, or one whose id was purged, could be any of its task's judgments that has no id.
    named = set(study.recruiter_ids.values_list("annotator_id", flat=True))
    given = set(zip(people, tasks.tolist(), *map(table.__getitem__, SYSTEMS), strict=True))
    for pk, annotator, *task in study.judgments.values_list("pk", "annotator", "task", *SYSTEMS).iterator(10_000):
        if (annotator, *task) in given or ((None, *task) in given and annotator not in named):
            for kind in ("judgment", *(ANSWER + name for name in answered)):
                provenance.has[kind].add(pk)
            provenance.has["annotator"].update(filter(None, [annotator]))


def known_annotators(study: Study) -> dict[str, int]:
    """By pseudonym too, since the study's own export names the same people again."""
    return dict(study.annotators.values_list("pseudonym", "pk")) | dict(
        study.recruiter_ids.values_list("value", "annotator_id")
    )


def _digest(table: Table) -> str:
    """Of the rows as read, so that the same data is recognised in another order, format or encoding."""
    of_measures = (MEASURE, TEXT, *SYSTEMS) if MEASURE in table.columns else ()
    columns = [table[name] for name in (*_IDENTITY, *of_measures, *sorted(factor_columns(table.columns)), "simulated")]
    # Each row's place among its column's sorted texts. The last key is the first to be sorted by.
    keys = [np.argsort(sorted(range(len(own.texts)), key=own.texts.__getitem__))[own.codes] for own in columns[::-1]]
    order = np.lexsort([np.zeros(len(table)), *(key for key in keys if key.any())])
    columns[-1] = columns[-1].map(lambda cell: str(TRUTH[cell]))
    cells = [np.array([f"{text}\0".encode() for text in own.texts], dtype=object) for own in columns]
    digest = hashlib.sha256()
    for start in range(0, len(order), _HASHED_AT_ONCE):
        rows = order[start : start + _HASHED_AT_ONCE]
        block = np.column_stack([texts[own.codes[rows]] for texts, own in zip(cells, columns, strict=True)])
        digest.update(b"".join(block.ravel().tolist()))
    return digest.hexdigest()


def _refuse_other_reading(
    study: Study, table: Table, digest: str, unnamed: Table | None, provenance: Provenance
) -> None:
    """One file's votes must not count both with their annotators or conditions and without."""

    def as_named(digest: str) -> str:
        return hashlib.sha256(f"named {digest}".encode()).hexdigest()

    other = as_named(digest) if unnamed is None else _digest(unnamed)
    if ImportedFile.objects.filter(study=study, digest=other).exists():
        raise InputError(
            f"{table.file}: the study has this file already, read {'with' if unnamed is None else 'without'} its "
            "annotators or conditions, so its votes would count twice. To read it so, import it into a new study.",
            () if unnamed is None else _as_before(table, unnamed),
        )
    if unnamed is not None:
        _refuse_unnamed_part(study, table, unnamed)
        _store_digest(study, as_named(other), provenance)


def _as_before(table: Table, unnamed: Table) -> Message:
    """How to leave out the columns that an earlier reading did."""
    roles = [role for role in ("annotator", "condition") if table.origins.get(role, role) != role]
    headers = [table.origins[role] for role in roles if table[role].texts != unnamed[role].texts]
    flags = " ".join(column_flag(header, "ignore") for header in headers)
    how = ByPlace(command=f"give {flags}", page=f"leave out {listing(headers)}")
    return (" To read it as before, ", how, ".") if headers else ()


def _refuse_unnamed_part(study: Study, table: Table, unnamed: Table) -> None:
    """An earlier, smaller download of the file may have been stored without its annotators or conditions."""
    is_anonymous = not unnamed["annotator"].is_filled()
    judgments = study.judgments.filter(annotator=None) if is_anonymous else study.judgments.all()
    judgments = judgments.filter(task__condition__name__in=unnamed["condition"].texts)
    if not (stored := set(judgments.values_list("annotator", "task__query__key", "task__condition__name").distinct())):
        return
    ids, may_be_others = known_annotators(study), is_anonymous and "annotator" in table.origins
    for (name, key, condition), index in unnamed.first_rows("annotator", *_TASK).items():
        if (ids.get(name, 0) if name else None, key, condition) in stored:
            raise InputError(
                f"{table.file}, {unnamed.place(index)}: the study has judgments of this query that were read without "
                "their annotators or conditions, so these might count twice. Import all the judgments into a new "
                "study, or remove the rows of the queries that it has.",
                " If these are other people's, name their column 'annotator'." * may_be_others,
            )


def refuse_repeats(table: Table, annotators: Column | None = None) -> None:
    """Refuses a row in which someone answers the same thing again. `annotators` may join several names for one."""
    people = table["annotator"] if annotators is None else annotators
    keys = [
        people,
        *(table[name] for name in (*judgment_columns(table), MEASURE) if name in table.columns and name != "annotator"),
    ]
    first = first_alike(keys, len(table))
    problem = _SAME_LEVELS_TWICE if factor_columns(table.columns) else _JUDGED_TWICE
    for index in indexes((first != np.arange(len(table))) & people.where(bool) & table["query_id"].where(bool)):
        table.refuse(index, "annotator", problem.format(table.place(first.item(index))))


def _refuse_other_ids(study: Study, table: Table, fresh: Indexes, tasks: Indexes, annotators: Indexes) -> None:
    """The same sheet with an id column added, dropped or renumbered would otherwise be stored again."""
    if not len(fresh) or not study.judgments.exists():
        return
    fields = ("query__text", "query__conversation", "query__image", "condition", "context", "response", "responses")
    rows = study.tasks.exclude(query__text="").values_list("pk", "query__key", "combination", *fields)
    keys, content = {}, {}
    for pk, key, *shown in rows.iterator(2000):
        keys[pk], content[pk] = key, hashlib.sha256(repr(shown).encode()).digest()
    # A file that has a text under both ids means them as two tasks.
    in_file = set(np.unique(tasks).tolist())
    judged: dict[tuple[int, bytes], str] = {
        (annotator or 0, content[task]): keys[task]
        for annotator, task in study.judgments.values_list("annotator_id", "task_id")
        if task in content and task not in in_file
    }
    given = zip(fresh.tolist(), annotators[fresh].tolist(), tasks[fresh].tolist(), strict=True)
    repeats = {row: key for row, who, task in given if (key := judged.get((who, content.get(task, b""))))}
    # Between ids that people gave, a few shared texts are chance. A file with our own headers is taken at its word.
    wholesale = bool(table.origins) and 2 * len(repeats) > min(len(fresh), len(judged))
    for row, key in repeats.items():
        if wholesale or is_made_id(key) != is_made_id(keys[tasks.item(row)]):
            problem = f"the study has this annotator's judgment of the same text under the id '{listing([key])}'."
            table.refuse(row, "query_id", f"{problem} Give the ids as before, remove the row, or use a new study.")
    problems.stop_if_any()


def _task_ids(study: Study, table: Table, provenance: Provenance) -> Indexes:
    """Returns each row's task, by its primary key."""
    keys = task_columns(table)
    first = table.first_alike(*keys)
    # Where the tasks came with their texts, an unknown one is a slip and not a new task.
    if study.queries.exclude(text="").exists():
        _refuse_unknown_tasks(study, table, first)
    rows: dict[int, TaskRow] = {}
    is_first = table.are_first(*keys, *_OF_THE_TASK)
    firsts = table.part(is_first, filter(table.columns.__contains__, (*keys, *_OF_THE_TASK)))
    given = zip(indexes(is_first), firsts.rows(*_TASK, *_OF_THE_TASK), levels_in(firsts), strict=True)
    for index, (key, condition, *cells), levels in given:
        seen = rows.get(task := first.item(index))
        news: dict[str, Any] = {
            name: float(cell) if name == "stated_rate" else cell
            for name, cell in zip(_OF_THE_TASK, cells, strict=True)
            if cell and getattr(seen, name, "") in ("", None)
        }
        source = f"{table.file}, {table.place(index)}"
        if seen is None:
            rows[task] = TaskRow(source, key, condition=condition, levels=levels, **news)
        elif news:
            rows[task] = replace(seen, source=source, **news)
    ids = np.zeros(len(table), dtype=np.intp)
    ids[list(rows)] = add_tasks(study, list(rows.values()), provenance)
    return ids[first]


def _refuse_unknown_tasks(study: Study, table: Table, first: Indexes) -> None:
    """`first` has, for each row, the first row of its task."""
    rows = table.first_rows(*task_columns(table))
    if not factor_columns(table.columns):
        known = set(study.tasks.values_list("query__key", "condition__name"))
        unknown = {task: index for task, index in rows.items() if task not in known}
        problem = "the study has no task '{}' under the condition '{}'. Check both, or import that task first."
    elif study.tasks.exclude(combination="").exclude(context={}).exists():
        vignettes = set(study.tasks.values_list("query__key", "condition__name", "combination"))
        keys = combinations_in(table)
        unknown = {task: index for task, index in rows.items() if (*task[:2], keys[index]) not in vignettes}
        problem = "the study has no task '{}' under '{}' with these levels. Check them, or import that task first."
    else:
        # With no contexts, a task is no more than its query and its levels.
        queries = set(study.queries.values_list("key", flat=True))
        unknown = {task: index for task, index in rows.items() if task[0] not in queries}
        problem = "the study has no query '{}'. Check the id, or import that query first."
    for index in indexes(np.isin(first, list(unknown.values()))):
        table.refuse(index, "query_id", problem.format(*(table[name][index] for name in _TASK)))
    problems.stop_if_any()


def _annotator_ids(study: Study, table: Table, provenance: Provenance) -> Indexes:
    """Returns each row's annotator by primary key, or 0 where it names none.

    A file's ids may name real people, so each gets a pseudonym. An export's are pseudonyms already.
    """
    ids = known_annotators(study)
    stored_condition = dict(study.recruiter_ids.values_list("value", "annotator__condition_id"))
    # An earlier file may have had only their calibration tasks.
    unplaced = {name for name, condition in stored_condition.items() if condition is None}
    if unplaced:
        idle = study.recruiter_ids.filter(~Exists(Judgment.objects.filter(annotator=OuterRef("annotator"))))
        unplaced &= set(idle.values_list("value", flat=True))
    condition_ids = dict(study.conditions.values_list("name", "pk"))
    seen = defaultdict(set)
    simulated = set()
    for name, condition, flag in table.first_rows("annotator", "condition", "simulated"):
        seen[name].add(condition_ids[condition])
        if TRUTH[flag]:
            simulated.add(name)
    new = {}
    for name, conditions in seen.items():
        only = conditions.pop() if len(conditions) == 1 and COUNTERBALANCED not in study.design else None
        if stored_condition.get(name) not in (None, only):
            study.annotators.filter(pk=ids[name]).update(condition=None)
        elif name and name not in ids:
            new[name] = (name if is_pseudonym(name) else new_pseudonym(), only, name in simulated)
        elif only and name in unplaced:
            study.annotators.filter(pk=ids[name]).update(condition=only)
    ids |= add_annotators(study, new, provenance)
    provenance.has["annotator"].update(ids[name] for name in seen if name)
    names = table["annotator"]
    return np.array([ids.get(name, 0) for name in names.texts], dtype=np.intp)[names.codes]


def add_annotators(
    study: Study, new: Mapping[str, tuple[str, int | None, bool]], provenance: Provenance
) -> dict[str, int]:
    """Takes each one's pseudonym, condition and simulated mark by the file's id. Returns their primary keys by it."""
    insert(Annotator, ("pseudonym", "condition_id", "simulated"), new.values(), study=study)
    by_pseudonym = dict(study.annotators.values_list("pseudonym", "pk"))
    added = {name: by_pseudonym[pseudonym] for name, (pseudonym, _, _) in new.items()}
    insert(RecruiterId, ("value", "annotator_id"), added.items(), study=study)
    provenance.note_new("annotator", added.values())
    return added


def _rows_not_yet_stored(
    study: Study, table: Table, tasks: Indexes, annotators: Indexes, provenance: Provenance
) -> Indexes:
    # One number for each pair of an annotator and a task.
    span = int(tasks.max(initial=0)) + 1
    pairs = annotators * span + tasks
    rows = study.judgments.filter(task__lt=span).values_list("annotator", "task", "pk", "label", "status", "simulated")
    stored: dict[int, list[Any]] = {
        (annotator or 0) * span + task: rest for annotator, task, *rest in rows.iterator(10_000)
    }
    is_stored = np.isin(pairs, list(stored))
    given = zip(*(table[name].take(is_stored) for name in ("label", "status", "simulated")), strict=True)
    for index, pair, (label, status, simulated) in zip(
        indexes(is_stored), pairs[is_stored].tolist(), given, strict=True
    ):
        pk, *answer = stored[pair]
        if pair < span:
            table.refuse(index, "annotator", NO_IDS)
        elif answer != [label, status, TRUTH[simulated]]:
            problem = "the study has another label, status or simulated mark for this annotator and task."
            table.refuse(index, "label", f"{problem} {NEVER_OVERWRITE}")
        else:
            provenance.has["judgment"].add(pk)
    problems.stop_if_any()
    return np.flatnonzero(~is_stored)


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
