"""What researchers' and annotators' views share."""

from collections.abc import Iterator

from django.conf import settings
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

_TYPES = {"json": "application/json", "csv": "text/csv; charset=utf-8"}


def attachment(name: str, chunks: Iterator[bytes]) -> StreamingHttpResponse:
    kind = _TYPES.get(name.rpartition(".")[2], "text/plain; charset=utf-8")
    headers = {"Content-Disposition": content_disposition_header(True, name), "Cache-Control": "no-store"}
    return StreamingHttpResponse(chunks, content_type=kind, headers=headers)


def site_address(request: HttpRequest) -> str:
    return settings.CASEBENCH_URL or request.build_absolute_uri("/")[:-1]
