"""Who may spend on which endpoint. An administrator sees and changes everyone's allowances; others see their own."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from analysis.common.errors import labels_of
from analysis.llm import allowances, endpoints
from analysis.llm.options import parse
from annotation.team import access, accounts
from annotation.web.refusals import Refusal

_FIELDS = allowances.Terms.model_fields
_LABELS = labels_of(allowances.Terms) | {"unlimited": "No limit"}


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    refusal = Refusal(labels=_LABELS)
    if request.method == "POST":
        access.require_administrator(request.user)
        with refusal:
            messages.success(request, _change(request))
            return redirect("llm:allowances")
    users = accounts.visible_to(access.signed_in(request.user))
    context = {
        "endpoints": endpoints.every(),
        "rows": [(user, allowances.listing([user])) for user in users],
        "fields": [(name, field, request.POST.get(name, "")) for name, field in _FIELDS.items()],
        "typed": request.POST,
        "error": refusal,
    }
    return render(request, "llm/allowances.html", context, status=refusal.status)


def _change(request: HttpRequest) -> str:
    user, endpoint = accounts.named(request.POST.get("account", "")), request.POST.get("endpoint", "")
    if "revoke" in request.POST:
        allowances.revoke(user, endpoint)
        return f"{user} may not spend on {endpoint}. Any run of theirs there stops."
    terms = parse(allowances.Terms, {name: request.POST.get(name) for name in _FIELDS})
    granted = allowances.grant(user, endpoint, terms, unlimited="unlimited" in request.POST)
    return f"Saved for {user} on {endpoint}: {allowances.describe(granted)['summary']}."
