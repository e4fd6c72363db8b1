"""Who may do what.

A route with a study's `slug` needs a viewer to read and an editor to write, unless its view says otherwise with
`needs`. `annotation.team.guards` enforces that. A route without one calls `require`, or starts from `studies_of`.
"""

from collections.abc import Callable
from typing import TypeVar

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser, User
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import Http404

from annotation.models import Account, Member, Role, Study

Visitor = AbstractBaseUser | AnonymousUser
_View = TypeVar("_View", bound=Callable[..., object])
# For signing in without a password. The backend before it only throttles.
SIGN_IN_BACKEND = "django.contrib.auth.backends.ModelBackend"
_NO_STUDY = "No study of yours is here."


def needs(read: Role = Role.VIEWER, write: Role = Role.EDITOR) -> Callable[[_View], _View]:
    """Sets the roles that a view needs. Goes above every other decorator."""

    def mark(view: _View) -> _View:
        vars(view)["roles_needed"] = read, write
        return view

    return mark


for_owners = needs(read=Role.OWNER, write=Role.OWNER)


def role_needed(view: Callable[..., object], method: str | None) -> Role:
    read, write = getattr(view, "roles_needed", (Role.VIEWER, Role.EDITOR))
    return read if method in ("GET", "HEAD", "OPTIONS") else write


def studies_of(user: Visitor, at_least: Role = Role.VIEWER) -> QuerySet[Study]:
    """Return the studies in which the user has at least this role.

    A study with no members belongs to every account that is not a guest.
    """
    if user.pk is None:
        return Study.objects.none()
    members = Member.objects.filter(study=OuterRef("pk"))
    unclaimed = ~Exists(members) & ~Exists(_as_guest(user))
    return Study.objects.filter(Exists(members.filter(user_id=user.pk, role__gte=at_least)) | unclaimed)


def slugs_of(user: Visitor) -> list[str]:
    return list(studies_of(user).values_list("slug", flat=True))


def role_of(user: Visitor, study: Study) -> Role | None:
    if user.pk is None:
        return None
    if roles := dict(study.members.values_list("user_id", "role")):
        return Role(roles[user.pk]) if user.pk in roles else None
    return None if is_guest(user) else Role.OWNER


def signed_in(user: Visitor) -> User:
    """Return the visitor as a `User`. Only for views behind the sign-in."""
    assert isinstance(user, User)
    return user


def came_by_invitation(user: Visitor) -> bool:
    return Account.objects.filter(user_id=signed_in(user).pk, invited=True).exists()


def is_guest(user: Visitor) -> bool:
    """Whether the account came by invitation or was made for one study.

    A guest has only the roles and budgets that it is given.
    """
    return _as_guest(user).exists()


def require_administrator(user: Visitor) -> None:
    if not signed_in(user).is_staff:
        raise PermissionDenied("This needs an administrator.")


def require(user: Visitor, study: Study | None, needed: Role) -> Role:
    """Return the user's role in the study, if it is high enough.

    An outsider gets the same 404 as for a study that does not exist, and a member with too low a role gets 403.
    """
    if study is None or (role := role_of(user, study)) is None:
        raise Http404(_NO_STUDY)
    if role < needed:
        raise PermissionDenied(
            f"This needs an {needed.name.lower()} of the study, and your role is {role.name.lower()}. "
            "An owner can change your role."
        )
    return role


def study_for(user: Visitor, slug: str, needed: Role = Role.VIEWER) -> Study:
    """Return the study if the user has that role. For a slug in a form or a query string, which no guard sees."""
    study = Study.objects.filter(slug=slug).first() if slug.isascii() and slug.isprintable() else None
    require(user, study, needed)
    assert study is not None
    return study


def add_owner(study: Study, user: Visitor) -> None:
    Member.objects.update_or_create(study=study, user=signed_in(user), defaults={"role": Role.OWNER})


def _as_guest(user: Visitor) -> QuerySet[Account]:
    return Account.objects.filter(Q(invited=True) | Q(guest=True), user_id=signed_in(user).pk)
