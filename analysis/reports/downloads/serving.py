"""The downloads that the pages and the API share. Each is written to the study's log."""

import tempfile
from io import BytesIO
from typing import IO

from django.http import FileResponse, Http404, HttpRequest

from analysis.common.errors import InputError
from analysis.common.vocabulary import PROTOCOLS, listing
from analysis.designs.preregistered import registries
from analysis.exchange import export
from analysis.reports.downloads import layout
from analysis.reports.downloads.results import Results
from annotation import ending
from annotation.models import Study
from annotation.team import audit

DATA, LAYOUT = "data.zip", "casebench.json"
EXPORTED_DATA, EXPORTED_RESULTS = "exported data", "exported results"
EXPORTED_PREREGISTRATION = "exported the preregistration"
TYPES = {
    "zip": "application/zip",
    "json": "application/json",
    "svg": "image/svg+xml",
    "html": "text/html; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "tex": "text/plain; charset=utf-8",
    "md": "text/markdown; charset=utf-8",
    "txt": "text/plain; charset=utf-8",
}


def data(request: HttpRequest, study: Study) -> FileResponse:
    # Packed before it is sent, so that a slow download keeps no transaction open. The response closes it.
    file = tempfile.TemporaryFile()  # noqa: SIM115
    export.write_zip(study, file)
    file.seek(0)
    log(request, study, EXPORTED_DATA, DATA)
    return _download(study, DATA, file)


def in_layout(request: HttpRequest, study: Study) -> FileResponse:
    content, pair = layout.written(study, request.GET.get("safe", ""), request.GET.get("unsafe", ""))
    log(request, study, EXPORTED_DATA, f"{LAYOUT} ({pair.safe}, {pair.unsafe})")
    return _download(study, LAYOUT, BytesIO(content))


def result(request: HttpRequest, study: Study, name: str) -> FileResponse:
    if (protocol := request.GET.get("protocol", "")) not in ("", *PROTOCOLS):
        raise InputError(f"The protocol is not known. Use one of {listing(PROTOCOLS)}.")
    if (make := Results.stored(study, protocol).files.get(name)) is None:
        raise Http404("This study's report has no such file.")
    content = make()
    log(request, study, EXPORTED_RESULTS, name)
    return _download(study, stamped(study, name) if name.endswith(".csv") else name, BytesIO(content))


def preregistration(request: HttpRequest, study: Study, name: str) -> FileResponse:
    content = registries.file(study, name)
    log(request, study, EXPORTED_PREREGISTRATION, name)
    return _download(study, name, BytesIO(content))


def stamped(study: Study, name: str) -> str:
    """A bare table has no place for a caution, so an interim one carries it in its name."""
    stem, _, suffix = name.rpartition(".")
    return f"{stem}-not-final.{suffix}" if ending.is_interim(study) else name


def log(request: HttpRequest, study: Study, action: str, name: str) -> None:
    if request.method != "HEAD":
        audit.record(study, request.user.get_username(), action, name)


def _download(study: Study, name: str, file: IO[bytes]) -> FileResponse:
    kind, headers = TYPES[name.rpartition(".")[2]], {"Cache-Control": "no-store"}
    return FileResponse(file, as_attachment=True, filename=f"{study.slug}-{name}", content_type=kind, headers=headers)
