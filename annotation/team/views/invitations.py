"""Where an invitation's link leads. Opening it changes nothing, since mail scanners open links."""

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from annotation.models import TeamInvitation
from annotation.team import access, invitations
from annotation.team.forms import NewAccountForm


@login_not_required
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def accept(request: HttpRequest, secret: str) -> HttpResponse:
    if (invitation := invitations.find(secret)) is None:
        return _spent(request)
    form = NewAccountForm(request.POST if request.method == "POST" else None, initial={"email": invitation.email})
    if request.method == "POST" and (request.user.is_authenticated or form.is_valid()):
        try:
            return _join(request, invitation, form)
        except invitations.SpentError:
            return _spent(request)
        except IntegrityError:
            form.add_error("name", "That name was taken a moment ago. Choose another.")
    has_role = invitation.study.members.filter(user_id=request.user.pk or 0, role__gte=invitation.role).exists()
    context = {"invitation": invitation, "form": form, "has_role": has_role}
    return render(request, "team/accept.html", context, status=400 if form.errors else 200)


def _join(request: HttpRequest, invitation: TeamInvitation, form: NewAccountForm) -> HttpResponse:
    is_new = not request.user.is_authenticated
    user = form.unsaved_user() if is_new else access.signed_in(request.user)
    invitations.accept(invitation, user)
    if is_new:
        login(request, user, access.SIGN_IN_BACKEND)
    messages.success(request, f"You are a member of “{invitation.study.title}”.")
    return redirect("reports:study", invitation.study.slug)


def _spent(request: HttpRequest) -> HttpResponse:
    return render(request, "team/spent.html", status=404)
