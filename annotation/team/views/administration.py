"""The administrator's list of accounts: password links, disabling and enabling."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from analysis.common.errors import InputError
from annotation.team import access, accounts, members, passwords
from annotation.web.responses import site_address


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    access.require_administrator(request.user)
    if request.method != "POST":
        return _page(request)
    try:
        if "disable" in request.POST:
            user = accounts.named(request.POST["disable"])
            if "confirmed" not in request.POST:
                return render(request, "team/disable.html", {"chosen": user})
            accounts.disable(user, access.signed_in(request.user))
            messages.success(request, f"The account {user} is disabled.")
        elif "enable" in request.POST:
            accounts.enable(user := accounts.named(request.POST["enable"]))
            messages.success(request, f"The account {user} is enabled, with its password, roles and budgets.")
        else:
            user = members.account_named(request.POST.get("name", ""))
            # The page itself is the answer, because the link is stored nowhere.
            return _page(request, chosen=user, link=site_address(request) + passwords.reset_path(user))
    except InputError as error:
        messages.error(request, f"Nothing was changed. {error}")
    return redirect("team:accounts")


def _page(request: HttpRequest, **extra: object) -> HttpResponse:
    context = {"accounts": accounts.visible_to(access.signed_in(request.user)), **extra}
    return render(request, "team/accounts.html", context)
