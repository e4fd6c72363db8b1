from collections.abc import Iterator

from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from analysis import reports
from analysis.exchange import export
from analysis.presentation import downloads
from annotation.models import Study
from annotation.progress import study_status


def attachment(name: str, chunks: Iterator[bytes]) -> StreamingHttpResponse:
    kind = "application/json" if name.endswith(".json") else "text/csv; charset=utf-8"
    headers = {"Content-Disposition": content_disposition_header(True, name), "Cache-Control": "no-store"}
    return StreamingHttpResponse(chunks, content_type=kind, headers=headers)


@require_safe
def export_file(request: HttpRequest, slug: str, name: str) -> StreamingHttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if name not in export.FILES:
        raise Http404
    return attachment(name, export.stream(study, name))


@require_safe
def result_file(request: HttpRequest, slug: str, name: str) -> StreamingHttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if name == "progress":
        return attachment(f"{slug}-{name}.csv", downloads.progress_csv(study_status(study)))
    if name not in downloads.RESULT_COLUMNS or (report := reports.whole(study)) is None:
        raise Http404
    return attachment(f"{slug}-{name}.csv", downloads.result_csv(slug, report, name))
