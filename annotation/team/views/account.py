"""A researcher's own account: password, email address and API tokens."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST, require_safe

from analysis.common.errors import InputError
from annotation.team import access, mail, tokens
from annotation.team.forms import EmailForm, PasswordForm, TokenForm
from annotation.web.responses import site_address


@require_safe
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    return _page(request)


@sensitive_post_parameters()
@require_POST
def password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm(request, access.signed_in(request.user), request.POST)
    if not form.is_valid():
        return _page(request, 400, password_form=form)
    update_session_auth_hash(request, form.save())
    messages.success(request, "Your password is saved, and you are signed out everywhere else.")
    return redirect("team:account")


@sensitive_post_parameters()
@require_POST
def email(request: HttpRequest) -> HttpResponse:
    user = access.signed_in(request.user)
    if not (form := EmailForm(request, user, request.POST)).is_valid():
        return _page(request, 400, email_form=form)
    user.email = form.cleaned_data["email"]
    user.save(update_fields=["email"])
    messages.success(request, f"Your email address is {'saved' if user.email else 'removed'}.")
    return redirect("team:account")


@require_POST
@never_cache
def make_token(request: HttpRequest) -> HttpResponse:
    """Answers with the page itself, because the token is stored nowhere."""
    if (form := TokenForm(request.POST)).is_valid():
        try:
            _, secret = tokens.issue(access.signed_in(request.user), form.cleaned_data["name"])
        except InputError as error:
            form.add_error("name", str(error))
        else:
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
        "password_form": PasswordForm(request, user),
        "email_form": EmailForm(request, user),
        "token_form": TokenForm(),
        "tokens": user.api_tokens.order_by("pk"),
        "has_mail": mail.is_configured(),
        "address": site_address(request),
    }
    return render(request, "team/account.html", context | extra, status=status)
