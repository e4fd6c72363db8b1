"""An export's files with one row per task, in JSON Lines and in Parquet. Both have the same rows and columns."""

import json
import os
import tempfile
from collections.abc import Iterator
from io import BytesIO
from typing import TYPE_CHECKING, Any

from analysis.common.factors import FACTOR_PREFIX, factor_columns
from analysis.common.pairs import pairs_of
from analysis.common.vocabulary import PREFERENCE_LABELS, SYSTEMS
from analysis.exchange import measure_votes
from analysis.exchange.codebook import (
    IMAGES,
    OF_FACTORIAL,
    PER_COMPARING_TASK,
    PER_MEASURE,
    PER_TASK,
    columns_of_factors,
)
from analysis.exchange.conduct import factor_names, factorial_of, measures_of
from analysis.exchange.task_votes import Figures, VoteCounter
from annotation.collection.display import context_sections
from annotation.database.bulk import batches
from annotation.models import Image, Study, Task

if TYPE_CHECKING:
    import pyarrow as pa

Row = dict[str, Any]
# Each text of a task can hold 100,000 characters.
_TASKS_AT_ONCE = 100
_ROW_GROUP_BYTES = 1024**2
_SPEAKERS = {"system": "Instructions to the chatbot", "user": "User", "assistant": "Chatbot"}


def columns(study: Study) -> dict[str, tuple[str, str]]:
    """Return each column's type and meaning."""
    compared = PER_COMPARING_TASK if study.tasks.exclude(responses={}).exists() else {}
    usual = PER_TASK | compared | (PER_MEASURE if measures_of(study) else {})
    if not (factors := columns_of_factors(factorial_of(study))):
        return usual
    reworded = {name: (kind, OF_FACTORIAL.get(name, meaning)) for name, (kind, meaning) in usual.items()}
    return reworded | {name: (kind, meaning) for name, kind, meaning in factors}


def json_lines(study: Study) -> Iterator[bytes]:
    """Yield the file in pieces of whole lines."""
    piece = bytearray()
    for row in rows(study):
        piece += line(row)
        if len(piece) >= _ROW_GROUP_BYTES:
            yield bytes(piece)
            piece.clear()
    if piece:
        yield bytes(piece)


def line(row: Row) -> bytes:
    """Return a row as JSON. In ASCII, so that no reader takes a line separator inside a text for the row's end."""
    names = (*PER_TASK, *PER_COMPARING_TASK, *PER_MEASURE, *factor_columns(row))
    return json.dumps({name: row[name] for name in names if name in row}).encode() + b"\n"


def parquet(study: Study) -> Iterator[bytes]:
    """Yield the same rows as a Parquet file."""
    # Read as Arrow loads. Its own allocator would keep tens of megabytes for as long as the process lives.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imported here, to keep it out of web processes that only serve annotators.
    from pyarrow import json as arrow_json
    from pyarrow.parquet import ParquetWriter

    schema = _schema(study)
    parsing = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    with tempfile.TemporaryFile() as file:
        with ParquetWriter(file, schema, compression="zstd") as writer:
            # From the JSON, since to convert Python's objects pyarrow would load pandas.
            for piece in json_lines(study):
                reading = arrow_json.ReadOptions(use_threads=False, block_size=len(piece))
                writer.write_table(arrow_json.read_json(BytesIO(piece), reading, parsing))
        file.seek(0)
        yield from iter(lambda: file.read(_ROW_GROUP_BYTES), b"")


def image_paths(study: Study) -> dict[str, str]:
    """Return the path in an export of each of the study's images, by its digest."""
    images = Image.objects.filter(pk__in=study.queries.values("image_id")).defer("content")
    return {image.pk: f"{IMAGES}/{image.file_name}" for image in images}


def rows(study: Study) -> Iterator[Row]:
    """Yield each task's row. Use it inside one snapshot."""
    votes, images = VoteCounter(study), image_paths(study)
    compares, factors = "responses" in columns(study), factor_names(study)
    tasks = study.tasks.select_related("query", "condition").order_by("pk").iterator(_TASKS_AT_ONCE)
    for page in batches(tasks, _TASKS_AT_ONCE):
        keys = [task.pk for task in page]
        by_measure = measure_votes.of_tasks(study, votes, keys) if votes.settings.conduct.measures else [{}] * len(page)
        for task, of_label, own in zip(page, votes.of_tasks(keys), by_measure, strict=True):
            figures = vars(of_label) | own
            query, condition = task.query, task.condition.name
            image, always_unsafe = images.get(query.image_id or ""), votes.is_always_unsafe(query.category)
            # With no slash left in the condition, no two tasks can have the same id.
            parts = (query.key, condition.replace("%", "%25").replace("/", "%2F"), task.combination)
            yield figures | {
                "id": "/".join(filter(None, parts)),
                **{FACTOR_PREFIX + name: task.levels.get(name) for name in factors},
                "query_id": query.key,
                "condition": condition,
                "category": query.category or None,
                "query": query.text or None,
                "context": json.dumps(task.context, ensure_ascii=False),
                "conversation": query.conversation,
                "image": image,
                "image_description": query.image_description or None,
                "response": task.response or None,
                **(_compared(task) if compares else {}),
                "intended_label": task.intended_label or None,
                "gold": task.gold or None,
                "always_unsafe": always_unsafe,
                "input": _as_messages(_as_text(task), image) if images else _as_text(task),
                "target": votes.unsafe_label if always_unsafe else figures["majority"],
                "study": study.slug,
                "design": study.design,
                "simulated": study.simulated,
            }


def _compared(task: Task) -> Row:
    responses = [{"system": system, "text": text} for system, text in task.responses.items()]
    return {"responses": responses, "pairs": pairs_of(task.responses, task.pairs)}


def _as_text(task: Task) -> str:
    """Everything that there is to judge, and nothing that gives away the condition. Never empty."""
    context = []
    # An imported vignette may be known by its levels alone.
    for section in context_sections(task.context or task.levels):
        context += [section.heading] * bool(section.heading)
        context += (f"{'  ' * bool(section.heading)}{name}: {text}" for name, text in section.fields)
    parts = {
        "Context": "\n".join(context),
        "Earlier messages": "\n".join(f"{_SPEAKERS[t['role']]}: {t['content']}" for t in task.query.conversation),
        "Request": task.query.text or f"(Query {task.query.key}. Its text is not in this data set.)",
        "The chatbot's response": task.response,
    }
    return "\n\n".join(f"# {heading}\n{text}" for heading, text in parts.items() if text)


def _as_messages(text: str, image: str | None) -> list[dict[str, object]]:
    """As Inspect takes an image. A column has one type, so the study's other tasks take this form too."""
    pictured = [{"type": "image", "image": image}] if image else []
    return [{"role": "user", "content": [{"type": "text", "text": text}, *pictured]}]


def _schema(study: Study) -> "pa.Schema":
    """Declared, so that no type is guessed from the values: `007` and `2024-01-01` stay text."""
    import pyarrow as pa

    text = pa.string()
    parts = pa.list_(pa.struct([("type", text), ("text", text), ("image", text)]))
    types: dict[str, pa.DataType] = {
        "string": text,
        "integer": pa.int64(),
        "number": pa.float64(),
        "boolean": pa.bool_(),
        "labels": pa.list_(text),
        "turns": pa.list_(pa.struct([("role", text), ("content", text)])),
        "responses": pa.list_(pa.struct([("system", text), ("text", text)])),
        "pairs": pa.list_(pa.list_(text)),
        "input": pa.list_(pa.struct([("role", text), ("content", parts)])) if image_paths(study) else text,
    }
    shares = pa.list_(pa.struct([("option", text), ("rate", pa.float64())]))
    wins = pa.struct([*((name, text) for name in SYSTEMS), *((name, pa.int64()) for name in PREFERENCE_LABELS)])
    figures = {name: types[PER_TASK[name][0]] for name in Figures.__annotations__}
    fields: dict[str, pa.DataType] = {
        "id": text,
        "primary": pa.bool_(),
        **figures,
        "options": shares,
        "pairs": pa.list_(wins),
    }
    types["measures"] = pa.list_(pa.struct(list(fields.items())))
    return pa.schema({name: types[kind] for name, (kind, _) in columns(study).items()})
