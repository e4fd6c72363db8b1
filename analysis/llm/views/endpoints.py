"""The endpoints. Every researcher sees them, and only an administrator changes them."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from analysis.llm import endpoints
from annotation.web.refusals import Refusal

_ADMINISTRATORS_ONLY = "Only an administrator changes endpoints."


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _page(request)
    if not request.user.is_staff:
        return _page(request, _ADMINISTRATORS_ONLY, 403)
    name, kind, address, variable, key = (
        request.POST.get(field, "").strip() for field in ("name", "kind", "base_url", "key_variable", "key")
    )
    with Refusal(labels={"base_url": "Address"}) as refusal:
        endpoints.save(name, kind, address, key_variable=variable, key=key)
        messages.success(request, f"The endpoint {name} is saved.")
        return redirect("llm:endpoints")
    return _page(request, str(refusal), 400)


@require_POST
def remove(request: HttpRequest, name: str) -> HttpResponse:
    if not request.user.is_staff:
        return _page(request, _ADMINISTRATORS_ONLY, 403)
    with Refusal() as refusal:
        endpoints.remove(name)
        messages.success(request, f"The endpoint {name} is removed, with any key that it had.")
        return redirect("llm:endpoints")
    return _page(request, str(refusal), 400)


def _page(request: HttpRequest, error: str = "", status: int = 200) -> HttpResponse:
    context = {
        "endpoints": [endpoints.describe(endpoint) for endpoint in endpoints.every()],
        "kinds": [endpoints.Kind(kind) for kind in endpoints.HTTP_KINDS],
        # Only fields that no key is pasted into by mistake are shown again.
        "typed": {field: request.POST.get(field, "") for field in ("name", "kind")},
        "error": error,
    }
    return render(request, "llm/endpoints.html", context, status=status)
