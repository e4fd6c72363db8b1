"""A study's data as streamed files: CSV with a datapackage.json, and one row per task with a data set card."""

import json
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

from django.db.models import Count, F, QuerySet
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.common.factors import as_factor_cells
from analysis.common.vocabulary import QUESTION_PREFIX, STATUSES, SYSTEMS
from analysis.exchange import answer_files, calibration, card, task_files
from analysis.exchange.codebook import (
    CALIBRATION,
    CARD,
    COLUMNS,
    COMPARED,
    DIALECT,
    EXTRAS,
    FORMAT_VERSION,
    IMAGES,
    JSON_LINES,
    OF_FACTORIAL,
    OF_PREDICTIONS,
    PACKAGE,
    PARQUET,
    POSITION,
    TASK_FILES,
    WIDE,
    Column,
    columns_of_factors,
    keys_of,
)
from analysis.exchange.conduct import factor_names, factorial_of, measures_of, position_of_judgments
from analysis.exchange.from_study import settings_of
from analysis.exchange.judge_runs import described_runs
from analysis.models import Prediction
from annotation.database.bulk import batches
from annotation.database.connection import snapshot_of
from annotation.files.loaders import responses
from annotation.files.rows import extras
from annotation.files.rows.contexts import flattened, merged_paths
from annotation.files.rows.measures import primary_of
from annotation.files.rows.responses import as_cells
from annotation.files.tables.roles import role_of
from annotation.files.writer import csv_chunks
from annotation.models import Annotator, Image, Judgment, Reply, Study
from annotation.review import evidence

# Rows in memory at once. A comment can hold 5,000 characters, and each text of a task 100,000.
_PAGE, _TASK_PAGE = 2000, 200

Row = dict[str, object]


def files_of(study: Study) -> list[str]:
    """Return the names of the files in the study's export."""
    return [*_tables(study), PACKAGE, *TASK_FILES, CARD]


def _tables(study: Study) -> list[str]:
    measures = measures_of(study)
    return [*COLUMNS, *[WIDE] * (len(measures) > 1 or any(one.type == "multi_select" for one in measures))]


def stream(study: Study, name: str) -> Iterator[bytes]:
    """Yield one of its files, a piece at a time."""
    others = {
        PACKAGE: _package_file,
        PARQUET: task_files.parquet,
        JSON_LINES: task_files.json_lines,
        CARD: card.written,
    }
    yield from others[name](study) if name in others else _csv(study, name)


def _package_file(study: Study) -> Iterator[bytes]:
    yield json.dumps(_package(study), indent=2, ensure_ascii=False).encode() + b"\n"


def _csv(study: Study, name: str) -> Iterator[bytes]:
    header = [column for column, _, _ in _columns(study, name)]
    shared = {"study": study.slug, "design": study.design, "simulated": study.simulated}
    readers = {
        "judgments": _answers,
        "judgments_wide": _wide,
        "tasks": _tasks,
        "annotators": _annotators,
        "predictions": _predictions,
    }
    rows = ({**shared, **row} for row in readers[name.removesuffix(".csv")](study))
    yield from csv_chunks(header, (map(row.get, header) for row in rows))


def download(study: Study, name: str) -> Iterator[bytes]:
    """One file on its own. Outside a transaction, PostgreSQL would compute every row before it gave the first."""
    with snapshot_of(study.pk):
        yield from stream(study, name)


def write_folder(study: Study, folder: Path) -> list[Path]:
    """All files show one instant, and replace those of an earlier export only once they are complete.

    The card is left out where the folder has a README that someone wrote or edited.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        earlier = _refuse_to_overwrite_other_files(study, folder)
        is_kept = (folder / CARD).exists() and not card.is_unedited((folder / CARD).read_bytes())
        names = [name for name in files_of(study) if not (name == CARD and is_kept)]
        with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
            with snapshot_of(study.pk):
                study.refresh_from_db()
                for name in names:
                    with Path(scratch, name).open("wb") as file:
                        file.writelines(stream(study, name))
                _write_images(study, folder / IMAGES)
            if WIDE in earlier and WIDE not in names:
                # It holds answers that the study no longer has.
                (folder / WIDE).unlink(missing_ok=True)
            return [Path(scratch, name).replace(folder / name) for name in names]
    except OSError as error:
        raise InputError(f"{folder} cannot be written to: {error.strerror}. Choose another folder.") from None


def write_zip(study: Study, target: IO[bytes]) -> None:
    """The same folder, packed."""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive, snapshot_of(study.pk):
        study.refresh_from_db()
        for name in files_of(study):
            with archive.open(zip_entry(name), "w", force_zip64=True) as file:
                file.writelines(stream(study, name))
        for image in _images(study).iterator(10):
            archive.writestr(zip_entry(f"{IMAGES}/{image.file_name}"), bytes(image.content), zipfile.ZIP_STORED)


def zip_entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, timezone.now().timetuple()[:6])
    entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    return entry


def _images(study: Study) -> QuerySet[Image]:
    return Image.objects.filter(pk__in=study.queries.values("image_id"))


def _write_images(study: Study, folder: Path) -> None:
    """Named by their content, so they replace nothing else."""
    for image in _images(study).iterator(10):
        folder.mkdir(exist_ok=True)
        (folder / image.file_name).write_bytes(image.content)


def _refuse_to_overwrite_other_files(study: Study, folder: Path) -> list[str]:
    """Returns the files that an earlier export of the study may have written."""
    # A study's own folder usually has a tasks.csv, which is the researcher's original.
    own = [CARD]
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        package = json.loads((folder / PACKAGE).read_bytes())
        if package["name"] == study.slug.lower() and package["casebench"]:
            own += [PACKAGE, *(resource["path"] for resource in package["resources"])]
            own += package["casebench"]["task_files"]  # which earlier versions did not write
    for name in files_of(study):
        if name not in own and (folder / name).exists():
            raise InputError(f"{folder / name} exists and is not from an export of '{study}'. Choose another folder.")
    return own


def _columns(study: Study, name: str) -> list[Column]:
    factors = columns_of_factors(factorial_of(study))
    meanings = OF_FACTORIAL if factors else {}
    return [(column, kind, meanings.get(column, text)) for column, kind, text in _own_columns(study, name, factors)]


def _own_columns(study: Study, name: str, factors: list[Column]) -> list[Column]:
    if name == "annotators.csv":
        asked = {question.id: question.text for question in study.procedure.questions}
        replied = Reply.objects.filter(annotator__study=study).values_list("question", flat=True).distinct()
        questions = asked | {key: "A reply to an optional question." for key in sorted(replied) if key not in asked}
        return COLUMNS[name] + [(QUESTION_PREFIX + key, "string", text) for key, text in questions.items()]
    if name in ("judgments.csv", WIDE):
        has_position, has_calibration = position_of_judgments(study) is not None, bool(calibration.tasks_of(study))
        usual = COLUMNS["judgments.csv"] + [POSITION] * has_position + [CALIBRATION] * has_calibration + factors
        arranged = answer_files.wide_columns if name == WIDE else answer_files.long_columns
        return arranged(usual, measures) if (measures := measures_of(study)) else usual
    if name == "predictions.csv":
        own = Prediction.objects.filter(judge__study=study)
        rows = {column: own.exclude(**{column: ""}) for column in ("measure", "system_a", "system_b")}
        rows["distribution"] = own.exclude(distribution=None)
        return COLUMNS[name] + factors + [column for column in OF_PREDICTIONS if rows[column[0]].exists()]
    plain = study.tasks.filter(response="", query__conversation=[], query__image=None)
    shown = EXTRAS if plain.count() < study.tasks.count() else []
    shown = shown + [(name, "string", COMPARED[role_of(name)]) for name in responses.columns_for(study.tasks.all())]
    contexts = study.tasks.order_by("pk").values_list("context", flat=True).iterator(_TASK_PAGE)
    return (
        COLUMNS[name]
        + factors
        + shown
        + [(path, "string", "A field of the context.") for path in merged_paths(contexts)]
    )


def _predictions(study: Study) -> Iterator[Mapping[str, object]]:
    rows = Prediction.objects.filter(judge__study=study).order_by("judge_id", "task_id", "pk")
    task = {"query_id": F("task__query__key"), "condition": F("task__condition__name")}
    judge = {"model": F("judge__name"), "method": F("judge__method"), "removed": F("judge__removed")}
    task |= {"levels": F("task__levels")} if factor_names(study) else {}
    primary = primary_of(measures_of(study))
    own = ("measure", "system_a", "system_b", "value", "distribution", "reason")
    for row in rows.values(*own, **task, **judge).iterator(_PAGE):
        shares = row["distribution"] and json.dumps(row["distribution"], ensure_ascii=False)
        yield (
            row
            | {"measure": row["measure"] or primary, "distribution": shares}
            | as_factor_cells(row.get("levels", {}))
        )


def _answers(study: Study) -> Iterator[Row]:
    measures = measures_of(study)
    return answer_files.long_rows(_judgments(study), measures) if measures else _judgments(study)


def _wide(study: Study) -> Iterator[Row]:
    return answer_files.wide_rows(_judgments(study), measures_of(study))


def _judgments(study: Study) -> Iterator[Row]:
    sources: dict[str, Any] = {
        "query_id": "task__query__key",
        "condition": "task__condition__name",
        "category": "task__query__category",
        "annotator": "annotator__pseudonym",
        **{name: name for name in ("label", "status", "comment", "seconds", "simulated", "confidence")},
    }
    if (page := position_of_judgments(study)) is not None:
        sources["position"] = page
    if measures_of(study):
        sources |= {name: name for name in ("other_answers", *SYSTEMS)}
    if factor_names(study):
        sources["levels"] = "task__levels"
    for values in study.judgments.order_by("pk").values_list(*sources.values()).iterator(_PAGE):
        row: dict[str, Any] = dict(zip(sources, values, strict=True), calibration=False)
        yield row | as_factor_cells(row["levels"]) if "levels" in row else row
    yield from calibration.rows_of(study)


def _tasks(study: Study) -> Iterator[Row]:
    images = task_files.image_paths(study)
    for task in study.tasks.select_related("query", "condition", "tally").order_by("pk").iterator(_TASK_PAGE):
        yield {
            "query_id": task.query.key,
            "condition": task.condition.name,
            "category": task.query.category,
            "query": task.query.text,
            "intended_label": task.intended_label,
            "gold": task.gold,
            "stated_rate": task.stated_rate,
            "wanted": task.tally.wanted,
            "usable": task.tally.usable,
            extras.CONVERSATION: json.dumps(task.query.conversation, ensure_ascii=False)
            if task.query.conversation
            else "",
            extras.IMAGE: images.get(task.query.image_id or ""),
            extras.IMAGE_DESCRIPTION: task.query.image_description,
            extras.RESPONSE: task.response,
            **as_factor_cells(task.levels),
            **as_cells(task.responses, task.pairs),
            **dict(flattened(task.context)),
        }


def _annotators(study: Study) -> Iterator[Row]:
    everyone = study.annotators.filter(admitted=True).select_related("condition").order_by("pseudonym")
    if not study.opened_at:
        for annotators in batches(everyone.iterator()):
            yield from _runs(annotators)
        return
    for group in batches(evidence.described(study, everyone, evidence.copiers(study))):
        for (_, conduct), run in zip(group, _runs([annotator for annotator, _ in group]), strict=True):
            yield vars(conduct) | {"flags": " ".join(conduct.flags)} | run


def _runs(annotators: list[Annotator]) -> Iterator[Row]:
    given = Judgment.objects.filter(annotator__in=annotators).values_list("annotator_id", "status")
    counts = {(who, status): count for who, status, count in given.annotate(Count("pk"))}
    replies: dict[int, Row] = defaultdict(dict)
    for reply in Reply.objects.filter(annotator__in=annotators):
        replies[reply.annotator_id][QUESTION_PREFIX + reply.question] = reply.text
    for annotator in annotators:
        yield {
            **replies[annotator.pk],
            "consent_version": annotator.consent_version,
            "annotator": annotator.pseudonym,
            "condition": annotator.condition.name if annotator.condition else None,
            "status": annotator.status,
            "exclusion_reason": annotator.exclusion_reason,
            "consented": annotator.consented_at is not None if annotator.started_at else None,
            "finished": annotator.finished_at is not None if annotator.started_at else None,
            "simulated": annotator.simulated,
            **{status: counts.get((annotator.pk, status), 0) for status in STATUSES},
        }


def _package(study: Study) -> dict[str, object]:
    asked = [{"query_id": key, "query": task.text} for key, task in calibration.tasks_of(study).items()]
    # A calibration task's rows point at no row of tasks.csv.
    keys: dict[str, dict[str, object]] = keys_of(columns_of_factors(factorial_of(study))) | (
        {"judgments.csv": {}} if asked else {}
    )
    resources = [
        {
            "name": name.removesuffix(".csv"),
            "path": name,
            "format": "csv",
            "mediatype": "text/csv",
            "encoding": "utf-8-sig",
            "dialect": DIALECT,
            "schema": {
                "fields": [
                    {"name": column, "type": kind, "description": meaning}
                    for column, kind, meaning in _columns(study, name)
                ],
                **keys.get(name, {}),
            },
        }
        for name in _tables(study)
    ]
    return {
        "name": study.slug.lower(),
        "title": study.title,
        "resources": resources,
        "casebench": {
            "format_version": FORMAT_VERSION,
            "status": study.status,
            "design": study.design,
            "simulated": study.simulated,
            "credit": study.credit,
            "analysis": settings_of(study).model_dump(mode="json"),
            "software_version": version("casebench-platform"),
            "task_files": TASK_FILES,
            "runs": described_runs(study),
            **({"calibration_tasks": asked} if asked else {}),
        },
    }
