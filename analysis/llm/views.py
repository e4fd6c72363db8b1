"""The pages of the endpoints, and of who may spend on each. Only an administrator changes either."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from analysis.common.errors import labels_of
from analysis.llm import allowances, endpoints
from analysis.llm.options import parse
from annotation.team import access, accounts
from annotation.web.refusals import Refusal

_FIELDS = allowances.Terms.model_fields
_LABELS = labels_of(allowances.Terms) | {"unlimited": "No limit"}
_ADMINISTRATORS_ONLY = "Only an administrator changes endpoints."


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def endpoint_page(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _endpoints(request)
    if not request.user.is_staff:
        return _endpoints(request, _ADMINISTRATORS_ONLY, 403)
    name, kind, address, variable, key = (
        request.POST.get(field, "").strip() for field in ("name", "kind", "base_url", "key_variable", "key")
    )
    with Refusal(labels={"base_url": "Address"}) as refusal:
        endpoints.save(name, kind, address, key_variable=variable, key=key)
        messages.success(request, f"The endpoint {name} is saved.")
        return redirect("llm:endpoints")
    return _endpoints(request, str(refusal), 400)


@require_POST
def remove_endpoint(request: HttpRequest, name: str) -> HttpResponse:
    if not request.user.is_staff:
        return _endpoints(request, _ADMINISTRATORS_ONLY, 403)
    with Refusal() as refusal:
        endpoints.remove(name)
        messages.success(request, f"The endpoint {name} is removed, with any key that it had.")
        return redirect("llm:endpoints")
    return _endpoints(request, str(refusal), 400)


def _endpoints(request: HttpRequest, error: str = "", status: int = 200) -> HttpResponse:
    context = {
        "endpoints": [endpoints.describe(endpoint) for endpoint in endpoints.every()],
        "kinds": [endpoints.Kind(kind) for kind in endpoints.HTTP_KINDS],
        # Only fields that no key is pasted into by mistake are shown again.
        "typed": {field: request.POST.get(field, "") for field in ("name", "kind")},
        "error": error,
    }
    return render(request, "llm/endpoints.html", context, status=status)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def allowance_page(request: HttpRequest) -> HttpResponse:
    """An administrator sees everyone's allowances, and others see their own."""
    refusal = Refusal(labels=_LABELS)
    if request.method == "POST":
        access.require_administrator(request.user)
        with refusal:
            messages.success(request, _change_allowance(request))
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


def _change_allowance(request: HttpRequest) -> str:
    user, endpoint = accounts.named(request.POST.get("account", "")), request.POST.get("endpoint", "")
    if "revoke" in request.POST:
        allowances.revoke(user, endpoint)
        return f"{user} may not spend on {endpoint}. Any run of theirs there stops."
    terms = parse(allowances.Terms, {name: request.POST.get(name) for name in _FIELDS})
    granted = allowances.grant(user, endpoint, terms, unlimited="unlimited" in request.POST)
    return f"Saved for {user} on {endpoint}: {allowances.describe(granted)['summary']}."
