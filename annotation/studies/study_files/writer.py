"""A study as the study file, tables and images from which it can be created again."""

import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import yaml

from annotation.collection import default_texts
from annotation.files import extras
from annotation.files.writer import csv_chunks
from annotation.models import Exercise, Image, Query, Study
from annotation.procedure import AnswerFormat
from annotation.studies.study_files import designs
from annotation.studies.study_files.answers import AnswerSettings
from annotation.studies.study_files.reader import EXERCISE_KEYS
from annotation.studies.study_files.settings import LATER

FILE_NAME = "study.yaml"
_REQUEST_COLUMNS = ("query_id", "query", "category", extras.CONVERSATION, extras.IMAGE, extras.IMAGE_DESCRIPTION)
# These mark a table as our own, so that text which was defused against formulas is restored.
_MARKS = ("design", "simulated")
_AS_STORED = ("language", "contact", "ethics_approval", "opt_out", "allow_skip", "break_every", "fast_seconds", "bar")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Outside double quotes, YAML reads these as line ends.
    style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)


def as_yaml(values: Mapping[str, Any]) -> str:
    return yaml.dump(json.loads(json.dumps(values)), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def settings_of(study: Study) -> dict[str, Any]:
    """Every key but those for the queries, conditions, contexts and plan. None stands for the default."""
    procedure, stored = study.procedure, study.procedure.stored()
    rules, usual_failures = procedure.exclude_if, min(2, procedure.attention_checks)
    failures = rules.failed_attention_checks or 0
    return {
        "title": study.title,
        "credit": study.credit,
        **{
            name: getattr(study, name) for name in ("baseline", "always_unsafe", "correction", "protocol", "safe_label")
        },
        "equivalence_margin": margin_of_a_copy(study),
        "tasks_per_annotator": study.tasks_per_annotator,
        "lease_minutes": study.lease_minutes,
        "seed": study.seed,
        **{name: stored[name] for name in ("design", *designs.SECTIONS)},
        **_texts(study),
        "consent_version": procedure.consent_version or None,
        **{name: stored[name] for name in _AS_STORED},
        "phrases": procedure.phrases,
        "answer": _answer(procedure.answer),
        **_exercises(study),
        "exclude_if": _given(
            stored["exclude_if"] | {"failed_attention_checks": None if failures == usual_failures else failures}
        ),
        "questions": stored["questions"],
        "recruiter": _given(stored["recruiter"]),
        "pay": stored["pay"] and _given(stored["pay"]),
        "completion_code": study.completion_code,
        "codes": stored["codes"],
        "retention_days": procedure.retention_days or "forever",
    }


def margin_of_a_copy(study: Study) -> float | None:
    """A margin on an imported rating scale means nothing for the rates that a copy collects."""
    was_rated = not study.positive and study.scale != "nominal"
    fits = study.state == Study.State.DRAFT or was_rated == (not study.procedure.answer.positive)
    return study.equivalence_margin if fits else None


def files_of(study: Study) -> Iterator[tuple[str, bytes]]:
    conditions = list(study.conditions.all())
    sizes = {condition.name: condition.judgments_per_task or LATER for condition in conditions}
    plan, images = study.plans.order_by("pk").last(), _image_names(study)
    has_queries, has_tasks = study.queries.exists(), study.tasks.exists()
    values = {
        "slug": study.slug,
        "title": study.title,
        "queries": "queries.csv" if has_queries else None,
        "tasks": "tasks.csv" if has_tasks else None,
        "conditions": {condition.name: condition.source for condition in conditions},
        "context_fields": study.context_fields or None,
        "judgments_per_task": sizes if len(set(sizes.values())) > 1 else next(iter(sizes.values()), LATER),
        "stored_plan": plan and "plan.json",
    } | {key: value for key, value in settings_of(study).items() if value not in ("", [], {})}
    if pilots := list(study.pilots.filter(slug__in=study.procedure.bar).order_by("pk").values_list("slug", flat=True)):
        values |= {"bar": [slug for slug in study.procedure.bar if slug not in pilots] or None, "pilots": pilots}
    yield FILE_NAME, as_yaml(_given(values)).encode()
    marks = (study.design, study.simulated)
    if has_queries:
        queries = ((*_request_cells(query, images), *marks) for query in study.queries.order_by("pk").iterator())
        yield "queries.csv", b"".join(csv_chunks([*_REQUEST_COLUMNS, *_MARKS], queries))
    if has_tasks:
        columns = ("condition", "context", extras.RESPONSE, "intended_label", "gold", "stated_rate")
        tasks = (
            (
                *_request_cells(task.query, images),
                *(task.condition.name, _json(task.context), task.response),
                *(task.intended_label, task.gold, task.stated_rate, *marks),
            )
            for task in study.tasks.select_related("query", "condition").order_by("pk").iterator()
        )
        yield "tasks.csv", b"".join(csv_chunks([*_REQUEST_COLUMNS, *columns, *_MARKS], tasks))
    if plan:
        yield "plan.json", json.dumps(plan.analysis, indent=2).encode()
    yield from image_files(images)


def as_zip(study: Study) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files_of(study):
            archive.writestr(name, content)
    return buffer.getvalue()


def image_files(digests: Iterable[str | None]) -> Iterator[tuple[str, bytes]]:
    for digest in filter(None, set(digests)):
        image = Image.objects.get(pk=digest)
        yield f"images/{image.file_name}", bytes(image.content)


def _image_names(study: Study) -> dict[str | None, str]:
    return {
        digest: f"images/{digest}.{kind}"
        for rows in (study.queries, study.exercises)
        for digest, kind in rows.exclude(image=None).values_list("image_id", "image__format")
    }


def _request_cells(query: Query, images: Mapping[str | None, str]) -> tuple[str, ...]:
    shown = (_json(query.conversation), images.get(query.image_id, ""), query.image_description)
    return query.key, query.text, query.category, *shown


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if value else ""


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _texts(study: Study) -> dict[str, str | bool | None]:
    procedure, usual = study.procedure, default_texts.texts(study.procedure.answer)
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


def _answer(answer: AnswerFormat) -> dict[str, Any]:
    values = answer.model_dump(exclude={"positive"})
    values["options"] = {label: words for label, words in answer.options.items() if words}
    if answer.type == "rating":
        points = list(map(int, answer.options))
        values |= {"lowest": points[0], "highest": points[-1]}
    if AnswerSettings.model_validate(values).format().positive != answer.positive:
        values["positive"] = answer.positive
    return {key: value for key, value in values.items() if value not in ("", {})}


def _exercises(study: Study) -> dict[str, Any]:
    """Counts that are the usual ones are left out, so that they follow when tasks are added or removed."""
    procedure, images = study.procedure, _image_names(study)
    rows, conditions = list(study.exercises.select_related("condition")), list(study.conditions.all())
    sections: dict[str, Any] = {}
    for kind, key in EXERCISE_KEYS.items():
        own = [row for row in rows if row.kind == kind]
        if kind == Exercise.Kind.TUTORIAL:
            tutorial = procedure.tutorial
            counts = {} if tutorial is None else {"attempts": tutorial.attempts}
            if tutorial and tutorial.pass_mark != tutorial.length:
                counts["pass_mark"] = tutorial.pass_mark
        else:
            fewest = min((sum(row.condition in (None, one) for row in own) for one in conditions), default=len(own))
            count = getattr(procedure, key)
            counts = {} if count == min(2, fewest) else {"per_annotator": count}
        sections[key] = counts | {"tasks": [_exercise(row, images) for row in own]} if own else None
    return sections


def _exercise(row: Exercise, images: Mapping[str | None, str]) -> dict[str, Any]:
    shown = {
        "conversation": row.conversation,
        "image": images.get(row.image_id),
        "image_description": row.image_description,
        "response": row.response,
    }
    values = {
        "query": row.text,
        "answer": row.right_labels,
        "feedback": row.feedback,
        "condition": row.condition and row.condition.name,
        "category": row.category,
        "context": row.context,
        "show": {key: value for key, value in shown.items() if value},
    }
    return {key: value for key, value in values.items() if value}
