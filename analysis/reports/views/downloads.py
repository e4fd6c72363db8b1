from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from analysis.exchange import export
from analysis.reports import storage
from analysis.reports.downloads.responses import EXPORTED_DATA, EXPORTED_RESULTS, stamped
from analysis.reports.presentation import downloads
from annotation.models import Role, Study
from annotation.studies.status import study_status
from annotation.team import access, audit
from annotation.web.responses import attachment


@access.needs(read=Role.EDITOR)
@require_safe
def export_file(request: HttpRequest, slug: str, name: str) -> StreamingHttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if name not in export.FILES:
        raise Http404
    audit.record_download(request, study, EXPORTED_DATA, name)
    return attachment(name, export.download(study, name))


@require_safe
def result_file(request: HttpRequest, slug: str, name: str) -> StreamingHttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if name == "progress":
        audit.record_download(request, study, EXPORTED_RESULTS, "progress.csv")
        return attachment(f"{slug}-{name}.csv", downloads.progress_csv(study_status(study)))
    if name not in downloads.CSV_FILES or (report := storage.awaited(study, request.GET.get("protocol", ""))) is None:
        raise Http404
    audit.record_download(request, study, EXPORTED_RESULTS, f"{name}.csv")
    return attachment(stamped(study, f"{slug}-{name}.csv"), downloads.result_csv(slug, report, name))
