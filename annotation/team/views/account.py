"""The pages on accounts: one's own, a forgotten password, and the administrator's list."""

from typing import Any

from axes.utils import reset as lift_lockout
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from annotation.team import access, accounts, mail, members, tokens
from annotation.team.forms import EmailForm, ForgottenForm, NewPasswordForm, PasswordForm, TokenForm
from annotation.web.refusals import NOTHING_CHANGED, Refusal, back_to
from annotation.web.responses import site_address


@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    return _page(request)


@sensitive_post_parameters()
@require_POST
def password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm(request, request.POST)
    if not form.is_valid():
        return _page(request, 400, password_form=form)
    update_session_auth_hash(request, form.save())
    messages.success(request, "Your password is saved, and you are signed out everywhere else.")
    return redirect("team:account")


@sensitive_post_parameters()
@require_POST
def email(request: HttpRequest) -> HttpResponse:
    user = access.signed_in(request.user)
    if not (form := EmailForm(request, request.POST)).is_valid():
        return _page(request, 400, email_form=form)
    user.email = form.cleaned_data["email"]
    user.save(update_fields=["email"])
    messages.success(request, f"Your email address is {'saved' if user.email else 'removed'}.")
    return redirect("team:account")


@require_POST
@never_cache
def make_token(request: HttpRequest) -> HttpResponse:
    """Make an API token, and show it. There is no redirect, because the secret is stored nowhere."""
    if (form := TokenForm(request.POST)).is_valid():
        with Refusal(form, at="name"):
            _, secret = tokens.issue(access.signed_in(request.user), form.cleaned_data["name"])
            return _page(request, secret=secret)
    return _page(request, 400, token_form=form)


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(access.signed_in(request.user).api_tokens, pk=pk)
    others = ", with the tokens that it made" if token.made.exists() else ""
    tokens.revoke(token)
    messages.success(request, f"The token “{token.name}” is revoked{others}.")
    return redirect("team:account")


def _page(request: HttpRequest, status: int = 200, **extra: object) -> HttpResponse:
    user = access.signed_in(request.user)
    context = {
        "password_form": PasswordForm(request),
        "email_form": EmailForm(request, initial={"email": user.email}),
        "token_form": TokenForm(),
        "tokens": user.api_tokens.order_by("pk"),
        "has_mail": mail.is_configured(),
        "address": site_address(request),
    }
    return render(request, "team/account.html", context | extra, status=status)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@back_to("team:accounts", lead=NOTHING_CHANGED)
def administration(request: HttpRequest) -> HttpResponse:
    """The administrator's list of accounts: password links, disabling and enabling."""
    access.require_administrator(request.user)
    if request.method != "POST":
        return _list(request)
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
        return _list(request, chosen=user, link=site_address(request) + accounts.reset_path(user))
    return redirect("team:accounts")


def _list(request: HttpRequest, **extra: object) -> HttpResponse:
    context = {"accounts": accounts.visible_to(access.signed_in(request.user)), **extra}
    return render(request, "team/accounts.html", context)


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def forgotten(request: HttpRequest) -> HttpResponse:
    form = ForgottenForm(request.POST if request.method == "POST" else None)
    if asked := mail.is_configured() and form.is_valid():
        accounts.mail_reset_links(form.cleaned_data["email"])
    return render(request, "team/forgotten.html", {"form": form, "asked": asked, "has_mail": mail.is_configured()})


class Reset(PasswordResetConfirmView):
    form_class: Any = NewPasswordForm
    template_name = "team/reset.html"
    token_generator = accounts.reset_tokens
    post_reset_login = True
    post_reset_login_backend = access.SIGN_IN_BACKEND
    success_url = reverse_lazy("team:account")

    def get_user(self, uidb64: str) -> Any:
        user = super().get_user(uidb64)
        return user if user and user.is_active else None

    def form_valid(self, form: Any) -> HttpResponse:
        lift_lockout(username=form.user.username)
        response = super().form_valid(form)
        messages.success(self.request, "Your password is saved. Revoke any token below that you do not recognise.")
        return response
