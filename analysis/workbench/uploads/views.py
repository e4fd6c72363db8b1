from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods

from analysis.common import limits
from analysis.models import Upload
from analysis.workbench.uploads import forms, jobs, previews
from analysis.workbench.uploads.size_limit import refuses_large_bodies
from annotation.files.tables import roles
from annotation.models import Role, Study
from annotation.team import access
from annotation.web.refusals import Refusal

_PAGE_METHODS = ["GET", "HEAD", "POST"]


def _start_page(request: HttpRequest, study: Study, kind: str, error: str = "", status: int = 200) -> HttpResponse:
    kinds = (roles.PREDICTIONS, roles.DEMOGRAPHICS) if study.opened_at else roles.KINDS
    context = {
        "study": study,
        "kind": kind,
        "kinds": [(name, forms.KIND_WORDS[name]) for name in kinds],
        "uploads": study.uploads.defer("preview", "problems").order_by("-pk")[:20],
        "most_bytes": str(limits.UPLOAD_BYTES),
        "too_large": jobs.TOO_LARGE,
        "error": error,
    }
    return render(request, "uploads/start.html", context, status=status)


@csrf_exempt  # only until the size is known
@refuses_large_bodies(lambda request, study: _start_page(request, study, "", jobs.TOO_LARGE, 413))
@csrf_protect
@require_http_methods(_PAGE_METHODS)
def start(request: HttpRequest, study: Study) -> HttpResponse:
    if request.method != "POST":
        return _start_page(request, study, request.GET.get("kind", ""))
    kind, file = request.POST.get("kind", ""), request.FILES.get("file")
    if file is None:
        return _start_page(request, study, kind, "Choose a file to upload.", 400)
    choices = {"kind": kind} if kind in roles.KINDS else {}
    with Refusal() as refusal:
        upload = jobs.receive(study, file.name or "", file, request.user.get_username(), choices)
        return redirect("uploads:upload", study.slug, upload.pk)
    return _start_page(request, study, kind, str(refusal), 413)


# An upload may hold recruiters' ids.
@access.needs(read=Role.EDITOR)
@require_http_methods(_PAGE_METHODS)
def upload_page(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    upload, refusal = get_object_or_404(Upload, study__slug=slug, pk=pk), Refusal()
    if request.method == "POST":
        with refusal:
            return _act(request, upload)
    context = {
        "study": upload.study,
        "upload": upload,
        "preview": upload.preview,
        "holds": previews.amounts(upload.preview.get("holds", {})),
        "added": upload.result and previews.added(upload.result["added"]),
        "error": refusal,
        **forms.fields(upload),
    }
    return render(request, "uploads/upload.html", context, status=refusal.status)


def _act(request: HttpRequest, upload: Upload) -> HttpResponse:
    action, slug = request.POST.get("action"), upload.study.slug
    if action == "discard":
        jobs.discard(upload)
        return redirect("uploads:start", slug)
    if upload.state in (Upload.State.PREVIEWED, Upload.State.FAILED):
        changes = forms.changes(upload, request.POST.dict())
        if action != "import" or changes.keys() - {"credit"}:
            jobs.choose(upload, changes)
            if action == "import":
                messages.info(
                    request, "You changed how the file is read, so nothing is imported yet. Check the preview."
                )
        else:
            jobs.start_import(upload, request.user.get_username(), changes.get("credit"))
    return redirect("uploads:upload", slug, upload.pk)
