"""The list of a study's judges, and the page that confirms a removal."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe

from analysis.judges import removal
from analysis.judges.jobs import JudgeRunner
from annotation.models import Role, Study
from annotation.team import access
from annotation.web.refusals import back_to


@require_safe
@never_cache
def stored(request: HttpRequest, slug: str) -> HttpResponse:
    return _list(request, get_object_or_404(Study, slug=slug))


@access.needs(read=Role.EDITOR)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@back_to("judges:stored", "slug")
def remove(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if (judge := removal.by_id(study, pk)) is None:
        messages.info(request, "That judge is not in the study. It may have been removed already.")
        return _list(request, study, status=404)
    JudgeRunner.tidy()
    context = {"study": study, "judge": judge, "consequences": removal.consequences(study, judge)}
    removal.refuse_if_running(study, judge)
    if request.method != "POST":
        return render(request, "judges/remove.html", context)
    if request.POST.get("confirmed") != judge.contents:
        stale = "Nothing was removed, because the judge has changed since you opened this page. Check it again."
        return render(request, "judges/remove.html", context | {"error": stale}, status=409)
    removal.remove(study, judge, request.user.get_username())
    messages.success(request, f"{judge.title} is removed. The report is being computed again.")
    return redirect("judges:stored", slug)


def _list(request: HttpRequest, study: Study, status: int = 200) -> HttpResponse:
    context = {"study": study, "judges": removal.stored_judges(study)}
    return render(request, "judges/stored.html", context, status=status)
