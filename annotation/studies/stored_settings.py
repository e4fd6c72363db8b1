"""From a study's settings to what is stored of them, and back. Files, forms and the API all come through here.

Most settings are stored as they are written, and this module does not name them. It has the code for those that depend
on others, or that name files: the texts, the exercises, the rules for exclusion and the recruiter.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from analysis.common import limits
from analysis.common.errors import ByPlace
from analysis.common.vocabulary import is_rated, listing
from analysis.stats.factorial.references import chosen_references
from analysis.stats.options import AnalysisOptions
from annotation.collection import bars, default_texts, phrases, recruiters
from annotation.files.inputs.text import decode
from annotation.files.rows.tasks import ExerciseRow
from annotation.files.tables.column import Column
from annotation.files.tables.table import Table
from annotation.models import Study
from annotation.specification.answers import AnswerSettings
from annotation.specification.factors import FactorialSettings
from annotation.specification.measure_templates import TEMPLATES
from annotation.specification.measures import MeasureSettings, stored_measures
from annotation.specification.procedure import Outcome, Procedure, RunSettings
from annotation.specification.settings import ColumnSettings, Settings
from annotation.studies import exercises
from annotation.studies.document import Document
from annotation.studies.exercises import Kind

OF_THE_PAGE = {"confidence", "comment"}


@dataclass(frozen=True)
class StoredSettings:
    columns: dict[str, Any]  # of the Study
    analysis: dict[str, Any]  # the options that are settings
    procedure: Procedure
    exercises: dict[Kind, list[ExerciseRow]]


def stored_form(
    document: Document,
    settings: Settings,
    conditions: Sequence[str],
    slugs: Collection[str],
    translation: Mapping[str, str] | None = None,
) -> StoredSettings:
    """Checks the settings against each other, and returns what is stored of them.

    `slugs` are the studies that `bar` may name. `translation` has the phrases of a study file's table.
    """
    answer = settings.answer_format()
    if settings.measures and settings.answer.model_dump(exclude_defaults=True).keys() - OF_THE_PAGE:
        raise document.error(
            "answer", "beside 'measures', it takes only 'confidence' and 'comment'. Move the rest into a measure."
        )
    for key in ("equivalence_margin", "detect") if answer.type == "preference" else ():
        if getattr(settings, key):
            raise document.error(
                key, "it is for rates and ratings, and the primary measure is a preference. Remove it."
            )
    for key in ("baseline", "equivalence_margin", "detect") if settings.factors else ():
        if getattr(settings, key):
            raise document.error(key, "it is for comparing conditions, and a study with factors has none. Remove it.")
    if settings.reference and not settings.factors:
        raise document.error("reference", "it is for a study with 'factors', and this one has none. Remove it.")
    with document.at("reference"):
        chosen_references(design.factors if (design := settings.factorial) else (), settings.reference)
    if answer.positive and (settings.equivalence_margin or 0) >= 1:
        raise document.error("equivalence_margin", "a margin between rates is less than 1. For 5 points, write 0.05.")
    if answer.positive and (settings.detect or 0) >= 1:
        raise document.error("detect", "a difference between rates is less than 1. For 10 points, write 0.1.")
    if settings.sizing and answer.is_rating and "%" in str(document.values["sizing"]["detect"]):
        raise document.error(("sizing", "detect"), "the answer is a rating, so give it in points of the scale.")
    if Outcome.COMPLETED in settings.codes:
        raise document.error(("codes", Outcome.COMPLETED), "give this one as 'completion_code'.")
    if unknown := [slug for slug in settings.bar if slug not in slugs]:
        known = listing(sorted(slugs)) or "none"
        raise document.error("bar", f"there is no study '{unknown[0]}'. The studies are: {known}.")
    if settings.baseline and settings.baseline not in conditions:
        known = list_conditions(document, conditions)
        raise document.error("baseline", f"'{settings.baseline}' is not a condition. {known}")

    asking = Procedure(answer=answer, measures=stored_measures(settings.measures))
    rows = {kind: exercises.rows(document, settings, asking.asked, kind, conditions) for kind in Kind}
    attention = exercises.per_annotator(document, settings, Kind.ATTENTION, rows[Kind.ATTENTION], conditions)
    gold = exercises.per_annotator(document, settings, Kind.GOLD, rows[Kind.GOLD], conditions)
    usual_texts = default_texts.texts(asking.model_copy(update={"factors": settings.factors}))
    texts = {key: _text(document, settings, key, usual) for key, usual in usual_texts.items()}
    worked_out = {
        "phrases": {**(translation or {}), **_phrases(document, settings)},
        "content_warning": texts.pop("content_warning"),
        "debrief": texts.pop("debrief"),
        "opening_pages": bool(settings.content_warning or settings.tutorial),
        "debrief_page": bool(settings.debrief),
        "answer": answer,
        "measures": asking.measures,
        "tutorial": exercises.tutorial(document, settings, len(rows[Kind.TUTORIAL])),
        "attention_checks": attention,
        "gold_tasks": gold,
        "calibration_tasks": exercises.calibration_count(settings, len(rows[Kind.CALIBRATION])),
        "exclude_if": exercises.rules(document, settings, attention, gold),
        "recruiter": _recruiter(document, settings),
    }
    procedure = Procedure(**_part(settings, RunSettings) | worked_out)
    _note_english(document, settings, procedure)
    columns = without_none(_part(settings, ColumnSettings)) | texts
    return StoredSettings(columns, _part(settings, AnalysisOptions), procedure, rows)


def list_conditions(document: Document, conditions: Collection[str]) -> str:
    """Returns a sentence that lists the conditions, and names their table if the document does not list them."""
    table = None if "conditions" in document.values else document.values.get("tasks")
    place = f" in {table}" if table else ""
    return f"The conditions{place} are: {listing(conditions, limits.CONDITIONS)}."


def default_procedure() -> Procedure:
    """Returns the procedure of a new study that has no file."""
    chosen = _part(Settings(title="-"), RunSettings) | {"recruiter": recruiters.TYPES["link"](type="link").stored()}
    return Procedure(content_warning=default_texts.CONTENT_WARNING, debrief=default_texts.DEBRIEF, **chosen)


def settings_of(study: Study) -> dict[str, Any]:
    """Returns every setting as a researcher would write it, in JSON's types. None stands for the default."""
    procedure = study.procedure
    values = {name: getattr(study, name) for name in ColumnSettings.model_fields}
    values |= dict.fromkeys(FactorialSettings.model_fields)
    values |= analysis_of_a_copy(study).as_written() | procedure.stored()
    failures = procedure.exclude_if.failed_attention_checks or 0
    is_usual = failures == min(exercises.USUAL_CHECKS, procedure.attention_checks)
    values |= {
        **_written_texts(study),
        **exercises.written(study),
        "consent_version": procedure.consent_version or None,
        "answer": procedure.answer.model_dump(include=OF_THE_PAGE)
        if procedure.measures
        else AnswerSettings.written(procedure.answer),
        "measures": [MeasureSettings.written(measure, procedure.measures) for measure in procedure.measures],
        "exclude_if": without_none(values["exclude_if"] | {"failed_attention_checks": None if is_usual else failures}),
        "recruiter": without_none(values["recruiter"]),
        "pay": values["pay"] and without_none(values["pay"]),
        "retention_days": procedure.retention_days or "forever",
    }
    return {name: values[name] for name in Settings.model_fields}


def analysis_of_a_copy(study: Study) -> AnalysisOptions:
    """Returns the options that hold for new judgments on the study's tasks."""
    own = study.analysis
    was_rated = not own.positive and is_rated(own.scale)
    # A margin on an imported rating scale means nothing for the rates that a copy collects.
    fits = study.state == Study.State.DRAFT or was_rated == study.procedure.answer.is_rating
    copied = AnalysisOptions().overridden(**_part(own, Settings))
    return copied if fits else copied.overridden(equivalence_margin=None, detect=None)


def refuse_useless_bar(document: Document, procedure: Procedure, excused: Collection[str]) -> None:
    """Refuses a study in `bar` whose annotators cannot be kept out. One that is `excused` only gets a note."""
    for slug, problem in bars.problems(procedure).items():
        if slug not in excused:
            raise document.error("bar", f"{problem[0].lower()}{problem[1:]} Take it out of 'bar'.")
        document.notes.append(problem)


def read_translation(table: Table, notes: list[str]) -> dict[str, str]:
    """Returns the phrases that a table puts into other words, and adds to `notes`."""
    table.require("phrase", "text")
    table.respell("phrase", str.lower)
    table.check_length(1000, "text")
    table.check_one_per(["phrase"], "text")
    translation = {}
    for index, (key, text) in enumerate(table.rows("phrase", "text")):
        if not text:
            continue
        if key not in phrases.ENGLISH:
            remedy = ByPlace(command=" Start from the file of: casebench study phrases FILE")
            raise table.error(index, "phrase", (f"'{listing([key])}' is not a phrase.", remedy))
        if phrases.blanks(text) != (blanks := phrases.blanks(phrases.ENGLISH[key])):
            wanted = listing(f"{{{name}}}" for name in sorted(blanks)) or "none"
            raise table.error(index, "text", f"keep the English phrase's blanks as they are. It has: {wanted}.")
        translation[key] = text
    notes += table.notes
    return translation


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _part(values: BaseModel, group: type[BaseModel]) -> dict[str, Any]:
    """Returns the values that this group has too."""
    return {name: value for name, value in values if name in group.model_fields}


def _phrases(document: Document, settings: Settings) -> dict[str, str]:
    columns = {"phrase": Column.of(settings.phrases), "text": Column.of(settings.phrases.values())}
    numbers, unit = document.row_numbers(("phrases", key) for key in settings.phrases)
    return read_translation(Table(document.file, columns, numbers, unit), document.notes)


def _text(document: Document, settings: Settings, key: str, usual: str) -> str:
    """Returns the text that is written in the setting, or in the file that it names."""
    text: str | None = getattr(settings, key)
    if text is None:
        return usual
    name = re.fullmatch(r"[^\n\0]{1,200}\.(md|markdown|txt|docx?|odt|rtf|pdf|html?)", text, re.IGNORECASE)
    # A sentence may end in a file's name, so one with spaces counts only if the file is there.
    if not name or "://" in text or (" " in text and not _is_beside(document, text)):
        return text
    if name[1].lower() not in ("md", "markdown", "txt"):
        raise document.error(key, f"'{text}' cannot be shown. Save its words as a .md or .txt file, and name that.")
    file = document.named_file(key, text)
    text, notes = decode(file, file.read())
    if not 0 < len(text.strip()) <= limits.TEXT_CHARACTERS:
        raise document.error(key, f"{file} must hold from 1 to {limits.TEXT_CHARACTERS:,} characters.")
    document.notes += notes
    return text.replace("\r\n", "\n").strip()


def _is_beside(document: Document, name: str) -> bool:
    try:
        return document.file.beside(name).is_file()
    except OSError:  # too long to be a name
        return False


def _written_texts(study: Study) -> dict[str, str | bool | None]:
    procedure, usual = study.procedure, default_texts.texts(study.procedure)
    texts = {"consent": study.consent, "instructions": study.instructions}
    texts |= {"content_warning": procedure.content_warning, "debrief": procedure.debrief}
    # Writing one of these out gives it a page of its own, even in the usual words.
    for key, has_page in {
        "content_warning": procedure.opening_pages and not procedure.tutorial,
        "debrief": procedure.debrief_page,
    }.items():
        if not has_page:
            usual[key] = usual[key].strip()
    return {key: None if texts[key] == usual[key] else texts[key] or False for key in usual}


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
    left = [key for key in default_texts.texts(procedure) if getattr(settings, key) is None]
    ready_made = {one["question"] for template in TEMPLATES.values() for one in template.measures if "question" in one}
    left += [f"the measure {measure.id}" for measure in procedure.measures if measure.question in ready_made]
    shown = phrases.ENGLISH.keys() - (() if procedure.measures else phrases.OF_MEASURES)
    if missing := len(shown - procedure.phrases.keys()):
        left.append(f"{missing} phrases of the pages")
    if left:
        document.notes.append(
            f"The language is '{settings.language}', but these are still in English: {listing(left)}."
        )
