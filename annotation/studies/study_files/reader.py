"""Reads a study file with everything that it names, and checks the parts against each other."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from analysis.common import limits
from analysis.common.vocabulary import listing
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.options import PowerOptions, parse_options
from analysis.stats.power.result import Answer, PowerAnalysis
from annotation.collection import bars, default_texts, phrases, recruiters
from annotation.files.exercises import ExerciseRow, read_exercises
from annotation.files.extras import IMAGE
from annotation.files.reader import read_table
from annotation.files.records import from_records
from annotation.files.table import Table
from annotation.files.tasks import TaskRow, read_tasks
from annotation.files.text import decode
from annotation.models import Condition, Exercise, Study
from annotation.procedure import AnswerFormat, Outcome, Procedure, Rules, Tutorial
from annotation.studies import design_rules
from annotation.studies.study_files.document import Document
from annotation.studies.study_files.settings import Exercises, Settings
from annotation.studies.study_files.translations import read_translation

Kind = Exercise.Kind
EXERCISE_KEYS = {Kind.TUTORIAL: "tutorial", Kind.ATTENTION: "attention_checks", Kind.GOLD: "gold_tasks"}
_OF_THE_STUDY = {"slug", "title", "credit", "seed", "completion_code", "tasks_per_annotator", "lease_minutes"}
_OF_THE_ANALYSIS = {"baseline", "correction", "equivalence_margin", "protocol", "safe_label"}
# Keys that the procedure takes as they are.
_OF_THE_PROCEDURE = {
    "design",
    "stopping",
    "adaptive",
    "assisted",
    "preregistration",
    "language",
    "contact",
    "ethics_approval",
    "consent_version",
    "questions",
    "pay",
    "codes",
    "bar",
    "opt_out",
    "allow_skip",
    "break_every",
    "fast_seconds",
    "retention_days",
}


@dataclass(frozen=True)
class Reach:
    """What a file from a browser or the API may name."""

    folder: Path
    slugs: Collection[str]


@dataclass(frozen=True)
class StudyFile:
    document: Document
    settings: Settings
    conditions: dict[str, Condition.Source]
    queries: list[TaskRow]  # their condition means nothing
    tasks: list[TaskRow]
    stored_plan: Answer | None
    exercises: dict[Kind, list[ExerciseRow]]
    procedure: Procedure
    fields: dict[str, Any]  # of the Study


def default_procedure() -> Procedure:
    """For a study that has no file."""
    settings = Settings(slug="", title="-", tasks="")
    chosen = settings.model_dump(include=_OF_THE_PROCEDURE, exclude_none=True)
    chosen["recruiter"] = recruiters.TYPES["link"](type="link").stored()
    return Procedure(content_warning=default_texts.CONTENT_WARNING, debrief=default_texts.DEBRIEF, **chosen)


def read_study_file(path: Path, reach: Reach | None = None) -> StudyFile:
    file = read_settings(path, reach)
    quota = file.settings.judgments_per_task
    sizes = (
        quota if isinstance(quota, dict) else dict.fromkeys(file.conditions, quota if isinstance(quota, int) else None)
    )
    queries = len({row.query_id for row in (*file.queries, *file.tasks)})
    for conflict in design_rules.conflicts(file.procedure, file.settings.baseline, sizes, queries):
        raise file.document.error(conflict.key, conflict.problem)
    refuse_useless_bar(file, excused=file.settings.pilots)
    return file


def refuse_useless_bar(file: StudyFile, excused: Collection[str]) -> None:
    """Refuses a study in `bar` whose annotators cannot be kept out. One that is `excused` only gets a note."""
    for slug, problem in bars.problems(file.procedure).items():
        if slug not in excused:
            raise file.document.error("bar", f"{problem[0].lower()}{problem[1:]} Take it out of 'bar'.")
        file.document.notes.append(problem)


def read_settings(path: Path, reach: Reach | None) -> StudyFile:
    """Leaves it to the caller to check that the design fits the study."""
    document = Document(path, reach.folder if reach else None)
    settings = document.validated(Settings, document.values)
    answer = settings.answer.format()
    _check_settings(document, settings, answer)
    settings = _with_pilots_barred(document, settings, reach)
    _check_bar(document, settings, reach)
    queries, tasks = _rows(document, "queries", settings.queries), _rows(document, "tasks", settings.tasks)
    sources = _sources(document, settings, tasks)
    conditions = list(sources)
    _check_condition_names(document, settings, conditions)

    exercises = {kind: _exercises(document, settings, kind, conditions) for kind in Kind}
    attention = _per_annotator(document, settings, Kind.ATTENTION, exercises, conditions)
    gold = _per_annotator(document, settings, Kind.GOLD, exercises, conditions)
    texts = {key: _text(document, settings, key, default) for key, default in default_texts.texts(answer).items()}
    procedure = Procedure(
        **settings.model_dump(include=_OF_THE_PROCEDURE, exclude_none=True),
        phrases=_phrases(document, settings),
        content_warning=texts.pop("content_warning"),
        debrief=texts.pop("debrief"),
        opening_pages=bool(settings.content_warning or settings.tutorial),
        debrief_page=bool(settings.debrief),
        answer=answer,
        tutorial=_tutorial(document, settings, len(exercises[Kind.TUTORIAL])),
        attention_checks=attention,
        gold_tasks=gold,
        exclude_if=_rules(document, settings, attention, gold),
        recruiter=_recruiter(document, settings),
    )
    _note_english(document, settings, procedure)
    fields = settings.model_dump(include=_OF_THE_STUDY | _OF_THE_ANALYSIS, exclude_none=True) | texts
    fields["context_fields"] = settings.context_fields
    plan = _stored_plan(document, settings)
    return StudyFile(document, settings, sources, queries, tasks, plan, exercises, procedure, fields)


def _rows(document: Document, key: str, name: str | None) -> list[TaskRow]:
    if name is None:
        return []
    table = _with_images_in_reach(document, read_table(document.file(key, name)))
    if key == "queries":
        table.columns["condition"] = ["queries"] * len(table)
    rows = read_tasks(table)
    document.notes += table.notes
    return rows


def _with_images_in_reach(document: Document, table: Table) -> Table:
    for (name,), index in table.first_rows(IMAGE).items():
        if not document.reaches(table.file.path.parent / name.replace("\\", "/")):
            raise table.error(index, IMAGE, f"'{listing([name])}' is outside the upload. Pack it with the study file.")
    return table


def _sources(document: Document, settings: Settings, tasks: Sequence[TaskRow]) -> dict[str, Condition.Source]:
    sources = dict(settings.conditions or {})
    for row in tasks:
        if sources.setdefault(row.condition, Condition.Source.GIVEN) == Condition.Source.NONE and row.context:
            raise document.error("conditions", f"'{row.condition}' is to have no context, but {row.source} gives one.")
    if len({name.casefold() for name in sources}) < len(sources):
        raise document.error("conditions", "two of them differ only in letter case. Spell each condition one way.")
    if len(sources) > limits.CONDITIONS:
        raise document.error("conditions", f"with those of the tasks, they are over the limit of {limits.CONDITIONS}.")
    return sources


def _phrases(document: Document, settings: Settings) -> dict[str, str]:
    tables = [read_table(document.file("translation", settings.translation))] if settings.translation else []
    if settings.phrases:
        lines = [document.lines.get(("phrases", key), 1) for key in settings.phrases]
        columns = {"phrase": list(settings.phrases), "text": list(settings.phrases.values())}
        tables.append(Table(document.source, columns, lines, "line"))
    return {key: text for table in tables for key, text in read_translation(table, document.notes).items()}


def _stored_plan(document: Document, settings: Settings) -> Answer | None:
    if settings.stored_plan is None:
        return None
    if settings.plan is not None:
        raise document.error("stored_plan", "give either this or 'plan', and not both.")
    try:
        plan: Answer = TypeAdapter(DesignAnalysis | PowerAnalysis).validate_json(
            document.file("stored_plan", settings.stored_plan).read()
        )
        parse_options(DesignOptions if isinstance(plan, DesignAnalysis) else PowerOptions, plan.options)
    except ValidationError:
        raise document.error("stored_plan", "it is not a plan as the platform wrote it. Remove this line.") from None
    return plan


def _check_settings(document: Document, settings: Settings, answer: AnswerFormat) -> None:
    if settings.tasks is None and settings.conditions is None:
        raise document.error("tasks", "it is missing. Add a line 'tasks: ...'.")
    if (settings.plan is None) == (settings.judgments_per_task is None):
        raise document.error("judgments_per_task", "give either this or 'plan', and not both.")
    if answer.positive and (settings.equivalence_margin or 0) >= 1:
        raise document.error("equivalence_margin", "a margin between rates is less than 1. For 5 points, write 0.05.")
    if Outcome.COMPLETED in settings.codes:
        raise document.error(("codes", Outcome.COMPLETED), "give this one as 'completion_code'.")


def _with_pilots_barred(document: Document, settings: Settings, reach: Reach | None) -> Settings:
    if not settings.pilots:
        return settings
    known = set(reach.slugs if reach else Study.objects.values_list("slug", flat=True))
    if elsewhere := [slug for slug in settings.pilots if slug not in known]:
        document.notes.append(f"The pilot {listing(elsewhere)} is not here, so its annotators cannot be barred.")
    barred = dict.fromkeys([*settings.bar, *(slug for slug in settings.pilots if slug in known)])
    return settings.model_copy(update={"bar": list(barred)})


def _check_bar(document: Document, settings: Settings, reach: Reach | None) -> None:
    if not settings.bar:
        return
    known = sorted(reach.slugs if reach else Study.objects.values_list("slug", flat=True))
    if unknown := [slug for slug in settings.bar if slug not in known]:
        raise document.error("bar", f"there is no study '{unknown[0]}'. The studies are: {listing(known) or 'none'}.")


def _check_condition_names(document: Document, settings: Settings, names: Sequence[str]) -> None:
    place = f" in {settings.tasks}" if settings.conditions is None else ""
    known = f"The conditions{place} are: {listing(names, limits.CONDITIONS)}."
    if settings.baseline and settings.baseline not in names:
        raise document.error("baseline", f"'{settings.baseline}' is not a condition. {known}")
    if isinstance(settings.judgments_per_task, dict) and settings.judgments_per_task.keys() != set(names):
        raise document.error("judgments_per_task", f"it must name every condition and nothing else. {known}")


def _text(document: Document, settings: Settings, key: str, default: str) -> str:
    text: str | None = getattr(settings, key)
    if text is None:
        return default
    name = re.fullmatch(r"[^\n\0]{1,200}\.(md|markdown|txt|docx?|odt|rtf|pdf|html?)", text, re.IGNORECASE)
    path = document.path.parent / text
    # A sentence may end in a file's name, so one with spaces counts only if the file is there.
    # Path.exists would raise for a sentence that is too long to be a name.
    if not name or "://" in text or (" " in text and not (document.reaches(path) and os.path.exists(path))):  # noqa: PTH110
        return text
    if name[1].lower() not in ("md", "markdown", "txt"):
        raise document.error(key, f"'{text}' cannot be shown. Save its words as a .md or .txt file, and name that.")
    file = document.file(key, text)
    text, notes = decode(file, file.read())
    if not 0 < len(text.strip()) <= limits.TEXT_CHARACTERS:
        raise document.error(key, f"{path} must hold from 1 to {limits.TEXT_CHARACTERS:,} characters.")
    document.notes += notes
    return text.replace("\r\n", "\n").strip()


def _exercises(document: Document, settings: Settings, kind: Kind, conditions: Sequence[str]) -> list[ExerciseRow]:
    key = EXERCISE_KEYS[kind]
    section: Exercises | None = getattr(settings, key)
    if section is None:
        return []
    table = _with_images_in_reach(document, _table(document, key, section.tasks))
    answer = settings.answer.format()
    options = dict(default_texts.options(answer, {}))
    rows = read_exercises(table, options, () if kind == Kind.TUTORIAL else conditions)
    document.notes += table.notes
    return rows


def _table(document: Document, key: str, tasks: object) -> Table:
    if isinstance(tasks, str) and Path(tasks).suffix:
        return read_table(document.file(key, tasks))
    if not isinstance(tasks, list) or not tasks or not all(isinstance(task, dict) for task in tasks):
        raise document.error(key, "name a file, or list tasks that each have a 'query' and an 'answer'.")
    at = (key, "tasks") if (key, "tasks") in document.lines else (key,)
    return from_records(document.source, tasks, [document.lines[*at, index] for index in range(len(tasks))], "line")


def _per_annotator(
    document: Document,
    settings: Settings,
    kind: Kind,
    exercises: dict[Kind, list[ExerciseRow]],
    conditions: Sequence[str],
) -> int:
    """The same under every condition, or the rules would exclude more people from some."""
    key = EXERCISE_KEYS[kind]
    if (section := getattr(settings, key)) is None:
        return 0
    available = {name: sum(row.condition in ("", name) for row in exercises[kind]) for name in conditions or [""]}
    poorest = min(available, key=available.__getitem__)
    count: int = section.per_annotator or max(min(2, available[poorest]), 1)
    if count > available[poorest]:
        problem = f"each annotator is to meet {count}, but the condition '{poorest}' has {available[poorest]}."
        raise document.error(key, f"{problem} Add more, or lower 'per_annotator'.")
    return count


def _tutorial(document: Document, settings: Settings, length: int) -> Tutorial | None:
    if settings.tutorial is None:
        return None
    pass_mark = length if settings.tutorial.pass_mark is None else settings.tutorial.pass_mark
    if pass_mark > length:
        raise document.error(("tutorial", "pass_mark"), f"it counts right answers, and there are {length} tasks.")
    return Tutorial(length=length, pass_mark=pass_mark, attempts=settings.tutorial.attempts)


def _rules(document: Document, settings: Settings, attention: int, gold: int) -> Rules:
    given = settings.exclude_if
    failures = min(2, attention) if given.failed_attention_checks is None else given.failed_attention_checks
    if failures > attention:
        problem = f"each annotator meets {attention} attention checks, so nobody could fail {failures}."
        raise document.error(("exclude_if", "failed_attention_checks"), f"{problem} Lower it, or add checks.")
    if given.gold_accuracy_below and not gold:
        raise document.error(("exclude_if", "gold_accuracy_below"), "the study has no 'gold_tasks'. Add some.")
    return Rules(**given.model_dump() | {"failed_attention_checks": failures or None})


def _recruiter(document: Document, settings: Settings) -> dict[str, Any]:
    values = {"type": "link"} | settings.recruiter
    values["type"] = str(values["type"]).strip().lower()
    if values["type"] not in recruiters.TYPES:
        raise document.error(("recruiter", "type"), f"use one of: {listing(recruiters.TYPES)}.")
    recruiter = document.validated(recruiters.TYPES[values["type"]], values, "recruiter")
    codes = [*settings.codes.values(), settings.completion_code]
    if recruiter.code_per_outcome and len(set(codes)) < len(codes):
        raise document.error("codes", "this recruiter tells outcomes apart by their codes. Make each one different.")
    return recruiter.stored()


def _note_english(document: Document, settings: Settings, procedure: Procedure) -> None:
    if settings.language.lower().partition("-")[0] == "en":
        return
    left = [key for key in default_texts.texts(procedure.answer) if getattr(settings, key) is None]
    if missing := len(phrases.ENGLISH.keys() - procedure.phrases.keys()):
        left.append(f"{missing} phrases of the pages (see: casebench study phrases --help)")
    if left:
        document.notes.append(
            f"The language is '{settings.language}', but these are still in English: {listing(left)}."
        )
