"""Links that make one person a member, once. Annotators' invitations are in `annotation.recruiters`."""

from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from analysis.common.errors import InputError
from annotation.models import Account, Role, Study, TeamInvitation
from annotation.team import audit, copies, keys, mail, members

LIFETIME = timedelta(days=7)
MOST_WAITING = 50


class SpentError(Exception):
    """The invitation was accepted or revoked a moment ago."""


@dataclass(frozen=True)
class Issued:
    invitation: TeamInvitation
    path: str
    emailed: bool


def waiting(study: Study) -> QuerySet[TeamInvitation]:
    return _live().filter(study=study).order_by("pk")


def find(secret: str) -> TeamInvitation | None:
    return _live().filter(digest=keys.digest(secret)).first()


def issue(study: Study, role: Role, email: str, by: User) -> Issued:
    secret = keys.new()
    with transaction.atomic():
        members.take_charge(study, by)
        study.team_invitations.filter(expires_at__lte=timezone.now()).delete()
        if study.team_invitations.count() >= MOST_WAITING:
            raise InputError(f"A study can have {MOST_WAITING} invitations waiting. Revoke some first.")
        invitation = study.team_invitations.create(
            role=role, email=email, digest=keys.digest(secret), invited_by=by, expires_at=timezone.now() + LIFETIME
        )
        audit.record(study, by.username, "invited a member", _described(invitation))
    path = reverse("team:accept", args=[secret])
    subject = f"Join the study “{study.title}”"
    can_email = bool(email) and mail.is_configured()
    emailed = can_email and mail.send(email, subject, "team/invitation.txt", path, invitation=invitation)
    return Issued(invitation, path, emailed)


@transaction.atomic
def revoke(invitation: TeamInvitation, by: User) -> None:
    members.take_charge(invitation.study, by)
    if TeamInvitation.objects.filter(pk=invitation.pk).delete()[0]:
        audit.record(invitation.study, by.username, "revoked an invitation", _described(invitation))


@transaction.atomic
def accept(invitation: TeamInvitation, user: User) -> None:
    """Make the user a member, and save them if they are new.

    Someone who has the role already, or a higher one, leaves the link unused.
    """
    study = Study.objects.locked(invitation.study_id)
    if user.pk and study.members.filter(user=user, role__gte=invitation.role).exists():
        return
    if not _live().filter(pk=invitation.pk).delete()[0]:
        raise SpentError
    if user.pk is None:
        user.save()
        Account.objects.create(user=user, invited=True)
    study.members.update_or_create(user=user, defaults={"role": invitation.role})
    copies.share_team(study)
    audit.record(study, user.username, "joined as a member", _described(invitation))


def _live() -> QuerySet[TeamInvitation]:
    unexpired = TeamInvitation.objects.filter(expires_at__gt=timezone.now(), invited_by__is_active=True)
    return unexpired.select_related("study", "invited_by")


def _described(invitation: TeamInvitation) -> str:
    return f"invitation {invitation.pk}: {members.word(invitation.role)}"
