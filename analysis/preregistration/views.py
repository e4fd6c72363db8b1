"""A study's Preregistration tab."""

from contextlib import suppress
from io import BytesIO

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from analysis.common.errors import InputError
from analysis.preregistration import registrations, registries
from analysis.preregistration.document import document_of
from analysis.stats.design_schemas.preregistered import Document, stated_time
from annotation.models import Role, Study
from annotation.team import access, audit, blinding
from annotation.web.refusals import back_to
from annotation.web.responses import download


@require_safe
@never_cache
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    text = registrations.frozen_text(study)
    document = Document.model_validate_json(text) if text else None
    if document is None and study.state == Study.State.DRAFT:
        # The status says what keeps it from being written.
        with suppress(InputError):
            document = document_of(study)
    context = {
        "study": study,
        "status": registrations.status(study),
        "document": document,
        "frozen_at": document and stated_time(document.frozen_at),
        "parts": document and registries.answered(document),
        "lifted": study.events.filter(action=blinding.LIFTED).first(),
    }
    return render(request, "preregistration/study.html", context)


@require_POST
@back_to("preregistration:study", "study")
def freeze(request: HttpRequest, study: Study) -> HttpResponse:
    registrations.freeze(study, request.user.get_username())
    messages.success(request, "The preregistration is frozen. File it with a registry before you open the study.")
    return redirect("preregistration:study", study.slug)


@access.needs(write=Role.OWNER)
@require_POST
@back_to("preregistration:study", "study")
def unblind(request: HttpRequest, study: Study) -> HttpResponse:
    blinding.lift(study, request.POST.get("reason", ""), request.user.get_username())
    messages.success(request, "The blinding is lifted. Every report now lists that as a deviation.")
    return redirect("preregistration:study", study.slug)


@require_safe
@back_to("preregistration:study", "study")
def file(request: HttpRequest, study: Study, name: str) -> HttpResponseBase:
    if name not in registries.FILES:
        raise Http404
    return send_file(request, study, name)


def send_file(request: HttpRequest, study: Study, name: str) -> FileResponse:
    content = registries.file(study, name)
    audit.record_download(request, study, registries.EXPORTED_PREREGISTRATION, name)
    return download(study, name, BytesIO(content))
