"""The list of a study's judges, and the page that confirms a removal."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from analysis.judges import runs
from analysis.judges.removal import service
from analysis.stats.errors import InputError
from annotation.models import Role, Study
from annotation.team import access


@require_safe
@never_cache
def stored(request: HttpRequest, slug: str) -> HttpResponse:
    return _list(request, get_object_or_404(Study, slug=slug))


@access.needs(read=Role.EDITOR)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def remove(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if (judge := service.by_id(study, pk)) is None:
        messages.info(request, "That judge is not in the study. It may have been removed already.")
        return _list(request, study, status=404)
    runs.close_abandoned()
    context = {"study": study, "judge": judge, "consequences": service.consequences(study, judge)}
    try:
        service.refuse_if_running(study, judge)
        if request.method != "POST":
            return render(request, "judges/remove.html", context)
        if request.POST.get("confirmed") != judge.contents:
            stale = "Nothing was removed, because the judge has changed since you opened this page. Check it again."
            return render(request, "judges/remove.html", context | {"error": stale}, status=409)
        service.remove(study, judge, request.user.get_username())
    except InputError as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"{judge.title} is removed. The report is being computed again.")
    return redirect("analysis:judges", slug)


def _list(request: HttpRequest, study: Study, status: int = 200) -> HttpResponse:
    context = {"study": study, "judges": service.stored_judges(study)}
    return render(request, "judges/stored.html", context, status=status)
