"""Reads and writes a study file: YAML with the study's settings, and the tables and images that it names."""

import io
import json
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.settings import Line, Name
from analysis.common.vocabulary import listing
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.factorial.options import FactorialOptions
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.options import PowerOptions, parse_options
from analysis.stats.power.result import Answer, PowerAnalysis
from annotation.collection import phrases
from annotation.files.inputs import packed
from annotation.files.inputs.input_file import Content, InputFile, upload_folder
from annotation.files.loaders import responses
from annotation.files.rows import extras
from annotation.files.rows.responses import as_cells
from annotation.files.rows.tasks import TaskRow, read_tasks
from annotation.files.tables.reader import read_table
from annotation.files.writer import csv_chunks
from annotation.models import Condition, Image, Query, Study, Task
from annotation.specification.settings import Settings
from annotation.studies import checks, factors, measures, stored_settings
from annotation.studies.document import Document
from annotation.studies.exercises import image_names, with_images_in_reach
from annotation.studies.stored_settings import StoredSettings, settings_of, without_none

# In place of N, for a draft that is yet to be planned.
_LATER = "later"
_PerTask = Annotated[int, Field(ge=1, le=limits.JUDGMENTS_PER_TASK)]
_UNPACKED_BYTES, _MOST_FILES = 5 * limits.UPLOAD_BYTES, 20_000
_REQUEST_COLUMNS = ("query_id", "query", "category", extras.CONVERSATION, extras.IMAGE, extras.IMAGE_DESCRIPTION)
# These mark a table as our own, so that text which was defused against formulas is restored.
_MARKS = ("design", "simulated")
_OPTIONS_OF: dict[type, type[BaseModel]] = {
    DesignAnalysis: DesignOptions,
    PowerAnalysis: PowerOptions,
    FactorialAnalysis: FactorialOptions,
}


class FileSettings(Settings):
    """Adds the keys that only a file has: those for the queries, conditions, contexts and plan."""

    slug: str
    tasks: str | None = None
    queries: str | None = None
    conditions: dict[Name, Condition.Source] | None = Field(None, max_length=limits.CONDITIONS)
    context_fields: list[Line] = Field([], max_length=200)
    judgments_per_task: int | dict[str, int | None] | Literal["later"] | None = None
    plan: dict[str, str] | None = None
    stored_plan: str | None = None
    pilots: list[str] = []  # barred like those in `bar`, where they exist
    translation: str | None = None

    @field_validator("judgments_per_task", mode="before")
    @classmethod
    def _one_or_by_condition(cls, value: object) -> object:
        if isinstance(value, dict):
            sizes = {name: None if size == _LATER else size for name, size in value.items()}
            return TypeAdapter(dict[str, _PerTask | None]).validate_python(sizes)
        return value if value == _LATER else TypeAdapter(_PerTask).validate_python(value)

    @field_validator("plan", mode="before")
    @classmethod
    def _lists_as_on_the_command_line(cls, plan: object) -> object:
        if not isinstance(plan, dict):
            return plan
        return {name: ", ".join(map(str, value)) if isinstance(value, list) else value for name, value in plan.items()}


@dataclass(frozen=True)
class StudyFile:
    """A study file that has been read and checked."""

    document: Document
    settings: FileSettings
    stored: StoredSettings
    conditions: dict[str, Condition.Source]
    queries: list[TaskRow]  # their condition means nothing
    tasks: list[TaskRow]
    stored_plan: Answer | FactorialAnalysis | None

    @property
    def query_count(self) -> int:
        return len({row.query_id for row in (*self.queries, *self.tasks)})

    @property
    def quota(self) -> dict[str, int | None]:
        """Each condition's N, or None where the file gives no number."""
        given = self.settings.judgments_per_task
        if isinstance(given, dict):
            return given
        return dict.fromkeys(self.conditions, given if isinstance(given, int) else None)


def read(source: InputFile, slugs: Collection[str] | None = None) -> StudyFile:
    """Reads a study file with everything that it names. `slugs` are the studies that it may name: by default, all."""
    document = Document.read(source)
    measures.respell(document)
    with factors.spelt_out(document):
        settings = document.validated(FileSettings, document.values)
    if settings.factors:
        _check_factorial(document, settings)
    elif settings.tasks is None and settings.conditions is None:
        raise document.missing(("tasks",), "it is missing")
    elif not settings.sizing and (settings.plan is None) == (settings.judgments_per_task is None):
        raise document.error("judgments_per_task", "give either this or 'plan', and not both.")
    if slugs is None:
        slugs = set(Study.objects.values_list("slug", flat=True)) if settings.bar or settings.pilots else set()
    settings = _with_pilots_barred(document, settings, slugs)
    queries, tasks = _rows(document, "queries", settings.queries), _rows(document, "tasks", settings.tasks)
    conditions = _conditions(document, settings, tasks)
    stored = stored_settings.stored_form(document, settings, list(conditions), slugs, _translation(document, settings))
    file = StudyFile(document, settings, stored, conditions, queries, tasks, _stored_plan(document, settings))
    for conflict in checks.conflicts(stored.procedure, settings.baseline, file.quota, file.query_count):
        raise document.error(conflict.key, conflict.problem)
    stored_settings.refuse_useless_bar(document, stored.procedure, excused=settings.pilots)
    return file


def found_in(files: Sequence[InputFile]) -> InputFile:
    """Returns the one study file among these, or inside a zip among them. It can name only the others."""
    if sum(map(_is_zip, files)) > 1:
        raise InputError("Upload one zip at a time.")
    folder = upload_folder(pair for file in files for pair in _unpacked(file))
    # A Mac packs a hidden twin of each file.
    found = [file for file in folder.files() if re.fullmatch(r"[^.].*\.ya?ml", file.path.name, re.IGNORECASE)]
    if len(found) != 1:
        names = listing(sorted(file.path.name for file in found)) or "none"
        raise InputError(f"The upload needs exactly one study file, ending in .yaml. It has: {names}.")
    return found[0]


def as_zip(study: Study) -> bytes:
    """Returns the study file, tables and images from which the study can be created again."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in _files_of(study):
            archive.writestr(name, content)
    return buffer.getvalue()


def as_yaml(values: Mapping[str, Any]) -> str:
    # Through JSON, so that no value is shared and YAML writes no aliases.
    return yaml.dump(json.loads(json.dumps(values)), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def image_files(names: Mapping[str | None, str]) -> Iterable[tuple[str, bytes]]:
    """Yields the name and bytes of each of these `image_names`."""
    return ((name, bytes(Image.objects.get(pk=digest).content)) for digest, name in names.items())


def blank_translation() -> Iterator[bytes]:
    """Yields a table of the annotator pages' phrases, for a study file's `translation`."""
    return csv_chunks(["phrase", "english", "text"], ([key, english, ""] for key, english in phrases.ENGLISH.items()))


def _is_zip(file: InputFile) -> bool:
    return file.path.name.lower().endswith(".zip")


def _unpacked(file: InputFile) -> Iterable[tuple[str, Content]]:
    if not _is_zip(file):
        return [(file.path.name, Content.of(file.read()))]
    archive = packed.open_zip(file)
    members = list(packed.members(file, archive))
    if len(members) > _MOST_FILES or sum(content.size for _, content in members) > _UNPACKED_BYTES:
        raise InputError(f"{file} unpacks to more than the limit of 500 MB or {_MOST_FILES:,} files.")
    # The other methods cannot be unpacked a piece at a time.
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in archive.infolist()):
        raise InputError(f"{file} is not a zip that can be read. Pack it again as an ordinary zip.")
    return members


def _check_factorial(document: Document, settings: FileSettings) -> None:
    """A factorial study's tasks are drawn, so its file has queries and a number of annotators in their place."""
    for key, remedy in {
        "tasks": "Name a table of queries as 'queries' instead.",
        "conditions": "Make them the levels of one more factor.",
        "judgments_per_task": "Give the number of 'annotators' instead, or a 'plan'.",
    }.items():
        if getattr(settings, key) not in (None, {}, _LATER):
            raise document.error(key, f"a study with 'factors' draws its own tasks. {remedy}")
    if settings.annotators and settings.plan is not None:
        raise document.error("annotators", "give either this or 'plan', and not both.")


def _with_pilots_barred(document: Document, settings: FileSettings, slugs: Collection[str]) -> FileSettings:
    if not settings.pilots:
        return settings
    if elsewhere := [slug for slug in settings.pilots if slug not in slugs]:
        document.notes.append(f"The pilot {listing(elsewhere)} is not here, so its annotators cannot be barred.")
    barred = dict.fromkeys([*settings.bar, *(slug for slug in settings.pilots if slug in slugs)])
    return settings.model_copy(update={"bar": list(barred)})


def _rows(document: Document, key: str, name: str | None) -> list[TaskRow]:
    if name is None:
        return []
    table = with_images_in_reach(read_table(document.named_file(key, name)))
    if key == "queries":
        table.require("query_id")
        table["condition"] = ["queries"] * len(table)
        extras.refuse_unshown(table, [extras.RESPONSE] * table[extras.RESPONSE].is_filled())
    rows = read_tasks(table)
    document.notes += table.notes
    return rows


def _conditions(document: Document, settings: FileSettings, tasks: Sequence[TaskRow]) -> dict[str, Condition.Source]:
    """Returns those that the file lists and those of its tasks, each with where its contexts come from."""
    sources = dict(settings.conditions or {})
    if Condition.Source.FACTORS in sources.values():
        raise document.error("conditions", "vignettes need no condition. Leave this out, and give 'factors'.")
    for row in tasks:
        if sources.setdefault(row.condition, Condition.Source.GIVEN) == Condition.Source.NONE and row.context:
            raise document.error("conditions", f"'{row.condition}' is to have no context, but {row.source} gives one.")
    if len({name.casefold() for name in sources}) < len(sources):
        raise document.error("conditions", "two of them differ only in letter case. Spell each condition one way.")
    if len(sources) > limits.CONDITIONS:
        raise document.error("conditions", f"with those of the tasks, they are over the limit of {limits.CONDITIONS}.")
    if isinstance(settings.judgments_per_task, dict) and settings.judgments_per_task.keys() != sources.keys():
        known = stored_settings.list_conditions(document, sources)
        raise document.error("judgments_per_task", f"it must name every condition and nothing else. {known}")
    return sources


def _translation(document: Document, settings: FileSettings) -> dict[str, str]:
    if not settings.translation:
        return {}
    table = read_table(document.named_file("translation", settings.translation))
    return stored_settings.read_translation(table, document.notes)


def _stored_plan(document: Document, settings: FileSettings) -> Answer | FactorialAnalysis | None:
    if settings.stored_plan is None:
        return None
    if settings.plan is not None:
        raise document.error("stored_plan", "give either this or 'plan', and not both.")
    text = document.named_file("stored_plan", settings.stored_plan).read()
    try:
        plan: Answer | FactorialAnalysis
        plan = TypeAdapter(DesignAnalysis | PowerAnalysis | FactorialAnalysis).validate_json(text)
        parse_options(_OPTIONS_OF[type(plan)], plan.options)
    except ValidationError:
        raise document.error("stored_plan", "it is not a plan as the platform wrote it. Remove this line.") from None
    if isinstance(plan, FactorialAnalysis) != bool(settings.factors):
        other = "without" if settings.factors else "with"
        raise document.error("stored_plan", f"it is for a study {other} factors. Remove this line, and plan again.")
    return plan


def _files_of(study: Study) -> Iterator[tuple[str, bytes]]:
    conditions = list(study.conditions.exclude(source=Condition.Source.FACTORS))
    sizes = {condition.name: condition.judgments_per_task or _LATER for condition in conditions}
    plan, images = study.plans.order_by("pk").last(), image_names(study.queries, study.exercises)
    has_queries, has_tasks = study.queries.exists(), study.tasks.exists() and not study.procedure.factors
    values = {
        "slug": study.slug,
        "title": study.title,
        "queries": "queries.csv" if has_queries else None,
        "tasks": "tasks.csv" if has_tasks else None,
        "conditions": {condition.name: condition.source for condition in conditions},
        "context_fields": study.context_fields or None,
        "judgments_per_task": sizes if len(set(sizes.values())) > 1 else next(iter(sizes.values()), _LATER),
        "stored_plan": plan and "plan.json",
    } | {key: value for key, value in settings_of(study).items() if value not in ("", [], {})}
    if study.procedure.factors:
        values |= {"conditions": None, "judgments_per_task": None}
    if pilots := list(study.pilots.filter(slug__in=study.procedure.bar).order_by("pk").values_list("slug", flat=True)):
        values |= {"bar": [slug for slug in study.procedure.bar if slug not in pilots] or None, "pilots": pilots}
    yield "study.yaml", as_yaml(without_none(values)).encode()
    marks = (study.design, study.simulated)
    if has_queries:
        compared = responses.columns_for(study.queries.all())
        queries = (
            (*_request_cells(query, images), *_compared_cells(query, compared), *marks)
            for query in study.queries.order_by("pk").iterator()
        )
        yield "queries.csv", b"".join(csv_chunks([*_REQUEST_COLUMNS, *compared, *_MARKS], queries))
    if has_tasks:
        columns = ("condition", "context", extras.RESPONSE, "intended_label", "gold", "stated_rate")
        compared = responses.columns_for(study.tasks.all())
        tasks = (
            (
                *_request_cells(task.query, images),
                *(task.condition.name, _json(task.context), task.response),
                *(task.intended_label, task.gold, task.stated_rate, *_compared_cells(task, compared), *marks),
            )
            for task in study.tasks.select_related("query", "condition").order_by("pk").iterator()
        )
        yield "tasks.csv", b"".join(csv_chunks([*_REQUEST_COLUMNS, *columns, *compared, *_MARKS], tasks))
    if plan:
        yield "plan.json", json.dumps(plan.analysis, indent=2).encode()
    yield from image_files(images)


def _request_cells(query: Query, images: Mapping[str | None, str]) -> tuple[str, ...]:
    shown = (_json(query.conversation), images.get(query.image_id, ""), query.image_description)
    return query.key, query.text, query.category, *shown


def _compared_cells(row: Query | Task, columns: Sequence[str]) -> Iterable[str | None]:
    return map(as_cells(row.responses, row.pairs).get, columns)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if value else ""


class _Dumper(yaml.SafeDumper):
    """Has its own way of writing text, which must not change that of YAML's other users."""


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Outside double quotes, YAML reads these as line ends.
    style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)
