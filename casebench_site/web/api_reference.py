"""The API's OpenAPI schema as a page. It is drawn on the server, so it needs no script."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator

Schema = dict[str, Any]
Field = tuple[str, str, str]  # name, type and meaning


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    description: str
    takes: list[Field]
    gives: list[tuple[str, list[Field]]]


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html", {"groups": _groups()})


@cache
def _groups() -> dict[str, list[Operation]]:
    document = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    named, groups = document["components"]["schemas"], defaultdict(list)
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            takes = [
                (row["name"], _kind(row["schema"], named) + ", in the address", row.get("description", ""))
                for row in operation.get("parameters", ())
                if row["in"] == "query"
            ]
            gives = [
                (f"{status} {', '.join(response.get('content', ()))}", _fields(response, named))
                for status, response in operation["responses"].items()
            ]
            takes += _fields(operation.get("requestBody", {}), named, mark_required=True)
            found = Operation(method.upper(), path, operation.get("description", ""), takes, gives)
            groups[operation["tags"][0]].append(found)
    return dict(sorted(groups.items()))


def _resolved(schema: Schema, named: Schema) -> Schema:
    if len(schema.get("allOf", ())) == 1:
        return _resolved(schema["allOf"][0], named)
    return _resolved(named[schema["$ref"].rpartition("/")[2]], named) if "$ref" in schema else schema


def _fields(message: Schema, named: Schema, *, mark_required: bool = False) -> list[Field]:
    content: Schema = next(iter(message.get("content", {}).values()), {})
    schema = _resolved(content.get("schema", {}), named)
    required = schema.get("required", ()) if mark_required else ()
    return [
        (name, _kind(own, named) + ", required" * (name in required), own.get("description", ""))
        for name, own in schema.get("properties", {}).items()
    ]


def _kind(schema: Schema, named: Schema) -> str:
    schema = _resolved(schema, named)
    if "enum" in schema:
        return " | ".join(str(value) for value in schema["enum"] if value not in ("", None))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(filter(None, dict.fromkeys(_kind(option, named) for option in options)))
    kind = schema.get("type", "any")
    if kind == "array":
        item = _resolved(schema.get("items", {}), named)
        return (
            f"list of {{{', '.join(item['properties'])}}}" if "properties" in item else f"list of {_kind(item, named)}"
        )
    return " or ".join(kind) if isinstance(kind, list) else str(kind)
