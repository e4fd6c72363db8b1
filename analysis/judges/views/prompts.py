"""The prompt editor. Saving never changes a version; it adds one."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from analysis.common.vocabulary import BINARY
from analysis.judges import readers, versions
from annotation.web import edits
from annotation.web.refusals import Refusal

_NEWEST = "The newest version"


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def editor(request: HttpRequest, slug: str) -> HttpResponse:
    method, reply_format = request.GET.get("method", BINARY), request.GET.get("format", versions.PLAIN)
    kinds = [(way, name) for name in readers.FORMATS for way in readers.methods_of(name)]
    if (method, reply_format) not in kinds:
        raise Http404
    with edits.editing(request, slug) as study:
        stored = list(study.prompts.filter(method=method, reply_format=reply_format).order_by("-version"))
        built_in = versions.built_in(study, method, reply_format)
        newest = {_NEWEST: stored[0].text if stored else built_in}
        text = request.POST.get("text", newest[_NEWEST])
        with Refusal() as refusal:
            if request.method == "POST":
                edits.refuse_if_changed(request.POST, newest, {_NEWEST: text})
                saved = versions.save(study, method, reply_format, text, request.user.get_username())
                messages.success(
                    request, f"{'That text is' if saved in stored else 'Saved as'} version {saved.version}."
                )
                return redirect(
                    reverse("judges:prompts", args=[slug], query={"method": method, "format": reply_format})
                )
    context = {
        "study": study,
        "method": method,
        "format": reply_format,
        "kinds": kinds,
        "text": text,
        "built_in": built_in,
        "versions": stored,
        "shown": edits.hidden_input(newest),
        "error": refusal,
    }
    return render(request, "judges/prompts.html", context, status=refusal.status)
