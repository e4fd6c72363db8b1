"""A study's Team tab, its invitations and its log."""

from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from analysis.common.errors import InputError
from annotation.models import Member, Role, Study, TeamInvitation
from annotation.team import access, audit, copies, invitations, mail, members
from annotation.team.forms import InvitationForm, MemberForm, NewAccountForm
from annotation.web import edits
from annotation.web.refusals import NOTHING_CHANGED, Refusal, back_to
from annotation.web.responses import site_address

_PER_PAGE = 100


@require_safe
@never_cache
def page(request: HttpRequest, study: Study) -> HttpResponse:
    return _page(request, study)


@access.for_owners
@require_POST
@back_to("team:study", "study", lead=NOTHING_CHANGED)
def claim(request: HttpRequest, study: Study) -> HttpResponse:
    members.claim(study, access.signed_in(request.user))
    messages.success(request, "You own this study. Only its members can see it now.")
    return redirect("team:study", study.slug)


@access.for_owners
@require_POST
def add(request: HttpRequest, study: Study) -> HttpResponse:
    form = MemberForm(request.POST)
    if form.is_valid():
        with Refusal(form, at="name"):
            user = members.account_named(form.cleaned_data["name"])
            members.set_role(study, user, form.cleaned_data["role"], access.signed_in(request.user))
            messages.success(request, f"The role of {user} is now {members.word(form.cleaned_data['role'])}.")
            return redirect("team:study", study.slug)
    return _page(request, study, 400, member_form=form)


@access.for_owners
@require_POST
def change(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    role, is_removal = members.ROLES.get(request.POST.get("role", "")), "remove" in request.POST
    with Refusal() as refusal, edits.editing(request, slug) as study:
        member = get_object_or_404(study.members, pk=pk)
        user = member.user
        if not is_removal:
            if role is None:
                raise InputError("Choose a role.")
            stored = _role_of(member)
            edits.refuse_if_changed(request.POST, stored, dict.fromkeys(stored, members.word(role)))
        members.set_role(study, user, None if is_removal else role, access.signed_in(request.user))
    if refusal:
        reason = refusal.error.changes if isinstance(refusal.error, edits.StaleEditError) else refusal
        messages.error(request, f"{NOTHING_CHANGED}{reason}")
        return redirect("team:study", slug)
    if role and not is_removal:
        messages.success(request, f"The role of {user} is now {members.word(role)}.")
        return redirect("team:study", slug)
    messages.success(request, f"{user} is no longer a member of “{study.title}”.")
    return redirect("home") if user == request.user else redirect("team:study", slug)


@access.for_owners
@require_POST
@never_cache
def invite(request: HttpRequest, study: Study) -> HttpResponse:
    """Make an invitation, and show its link. There is no redirect, because the link is stored nowhere."""
    form = InvitationForm(request.POST)
    if form.is_valid():
        with Refusal(form):
            issued = invitations.issue(study, by=access.signed_in(request.user), **form.cleaned_data)
            return _page(request, study, issued=issued, link=site_address(request) + issued.path)
    return _page(request, study, 400, invitation_form=form)


@access.for_owners
@require_POST
def revoke(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    invitations.revoke(get_object_or_404(study.team_invitations, pk=pk), access.signed_in(request.user))
    messages.success(request, "The invitation is revoked, and its link no longer works.")
    return redirect("team:study", study.slug)


@require_safe
@never_cache
def log(request: HttpRequest, study: Study) -> HttpResponse:
    actor, action = (request.GET.get(name, "").replace("\0", "")[:200].strip() for name in ("actor", "action"))
    context = {
        "study": study,
        "actor": actor,
        "action": action,
        "actors": study.events.order_by("actor").values_list("actor", flat=True).distinct(),
        "page": Paginator(audit.entries(study, actor=actor, action=action), _PER_PAGE).get_page(
            request.GET.get("page")
        ),
    }
    return render(request, "team/log.html", context)


def _role_of(member: Member) -> dict[str, str]:
    return {f"The role of {member.user}": members.word(Role(member.role))}


def _page(request: HttpRequest, study: Study, status: int = 200, **extra: object) -> HttpResponse:
    main = copies.main_study(study)
    context = {
        "study": study,
        "main": main if main != study else None,
        "members": [(member, edits.hidden_input(_role_of(member))) for member in members.of(study)],
        "roles": members.ROLES.items(),
        "invitations": invitations.waiting(study),
        "invitation_form": InvitationForm(),
        "member_form": MemberForm(),
        "has_mail": mail.is_configured(),
        "days": invitations.LIFETIME.days,
        "events": audit.entries(study)[:5],
    }
    return render(request, "team/study.html", context | extra, status=status)


@login_not_required
@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def accept(request: HttpRequest, secret: str) -> HttpResponse:
    """Where an invitation's link leads. Opening it changes nothing, since mail scanners open links."""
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
