"""A forgotten password: a link by email, and the page that it opens."""

from typing import Any

from axes.utils import reset as lift_lockout
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from annotation.team import access, mail, passwords
from annotation.team.forms import ForgottenForm, NewPasswordForm


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def forgotten(request: HttpRequest) -> HttpResponse:
    form = ForgottenForm(request.POST if request.method == "POST" else None)
    if asked := mail.is_configured() and form.is_valid():
        passwords.mail_links(form.cleaned_data["email"])
    return render(request, "team/forgotten.html", {"form": form, "asked": asked, "has_mail": mail.is_configured()})


class Reset(PasswordResetConfirmView):
    form_class: Any = NewPasswordForm
    template_name = "team/reset.html"
    token_generator = passwords.reset_tokens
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
