"""Changes to a study's team. Each takes the study's lock, so that two owners cannot remove each other at once."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet

from analysis.common.errors import InputError
from annotation.models import Member, Role, Study
from annotation.signals import team_changed
from annotation.team import access, audit, copies
from annotation.team.audit import COMMAND_LINE

ROLES = {role.name.lower(): role for role in Role}


def word(role: int) -> str:
    return Role(role).name.lower()


def of(study: Study) -> QuerySet[Member]:
    return study.members.select_related("user").order_by("-role", "user__username")


def account_named(name: str) -> User:
    user = User.objects.filter(username=name).first() if name.isprintable() else None
    if user is None:
        raise InputError("No account has that name. Check its spelling, or send an invitation instead.")
    if not user.is_active:
        raise InputError("That account is disabled. An administrator can enable it.")
    return user


@transaction.atomic
def set_role(study: Study, user: User, role: Role | None, by: User | None) -> None:
    """Give the user a role in the study, or remove them if `role` is None. `by` is None on the command line."""
    take_charge(study, by)
    before = study.members.filter(user=user).values_list("role", flat=True).first()
    if before == role:
        return
    other_owners = study.members.filter(role=Role.OWNER, user__is_active=True).exclude(user=user)
    if role != Role.OWNER:
        if not other_owners.exists():
            raise InputError("A study must keep an owner. Make someone else an owner first.")
        # Or they could come back through a link that they had kept.
        study.team_invitations.filter(invited_by=user).delete()
    actor = by.username if by else COMMAND_LINE
    if role is None:
        study.members.filter(user=user).delete()
        audit.record(study, actor, "removed a member", user.username)
    else:
        study.members.update_or_create(user=user, defaults={"role": role})
        audit.record(study, actor, "changed a role" if before else "added a member", f"{user.username}: {word(role)}")
    _follow_the_team(study, actor)


def take_charge(study: Study, by: User | None) -> None:
    """Lock the study for a change to its team, and check that `by` is an owner. Call it inside a transaction.

    If the study has no members, `by` becomes its owner.
    """
    if (main := copies.main_study(study)) != study:
        raise InputError(f"The study '{study}' is a copy of '{main}', and has its team. Change the team there.")
    Study.objects.locked(study.pk)
    if by is None:
        return
    access.require(by, study, Role.OWNER)
    if not study.members.exists():
        access.add_owner(study, by)
        audit.record(study, by.username, "claimed the study")
        copies.share_team(study)


@transaction.atomic
def claim(study: Study, by: User) -> None:
    take_charge(study, by)
    _follow_the_team(study, by.username)


def _follow_the_team(study: Study, actor: str) -> None:
    copies.share_team(study)
    team_changed.send(Study, studies=[study, *copies.copies_of(study)], actor=actor)
