"""What the API's views share: reading a request, paging, and versions."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.exceptions import APIException, ParseError
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import invalid
from annotation.models import Study
from annotation.web import edits

Shape = type[serializers.Serializer[Any]]


class _OutdatedError(APIException):
    status_code = 412

    def __init__(self, current: Mapping[str, Any]) -> None:
        # Set directly, since the base class would turn every value into text.
        message = "This has changed since you read it, so nothing was saved. `current` has what is stored."
        self.detail: Any = {"detail": message, "current": current, "etag": _etag(current)}


def body(request: Request) -> dict[str, Any]:
    if not isinstance(request.data, Mapping):
        raise ParseError("Send one JSON object.")
    return dict(request.data.items())


def read(shape: Shape, data: Any, *, partial: bool = False) -> dict[str, Any]:
    """Return the values that the serializer finds in `data`, or refuse them."""
    if not isinstance(data, Mapping):
        raise ParseError("Send one JSON object.")
    given = shape(data=data, partial=partial)
    if not given.is_valid():
        raise invalid(given.errors)
    return dict(given.validated_data)


def page(
    request: Request, rows: QuerySet[Any] | Sequence[Any], describe: Callable[[Any], Iterable[object]]
) -> Response:
    """Return the page that was asked for. `describe` is given all its rows at once."""
    paginator = PageNumberPagination()
    shown: list[Any] = paginator.paginate_queryset(rows, request) or []
    return paginator.get_paginated_response(list(describe(shown)))


def tagged(body: Mapping[str, Any], editable: Mapping[str, Any] | None = None) -> Response:
    """With the ETag that `unless_changed` takes: that of the part of the body that can be edited, or of all of it."""
    return Response(body, headers={"ETag": _etag(editable or body)})


@contextmanager
def unless_changed(request: Request, study: Study, read: Callable[[Study], Mapping[str, Any]]) -> Iterator[None]:
    """Refuses a write whose If-Match is not the ETag of what `read` gives. One without that header goes ahead."""
    if (expected := request.headers.get("If-Match", "*")) == "*":
        yield
        return
    with transaction.atomic():
        current = read(Study.objects.locked(study.pk))
        # A proxy that compresses adds to the tag, or marks it as weak.
        if edits.digest(current) not in expected:
            raise _OutdatedError(current)
        yield


def _etag(values: Mapping[str, Any]) -> str:
    return f'"{edits.digest(values)}"'
