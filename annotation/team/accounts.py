"""Researchers' accounts: making, finding and disabling them, and the links that sign in or choose a new password."""

from datetime import timedelta
from threading import Thread

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import urlsafe_base64_encode

from analysis.common.errors import ByPlace, InputError
from annotation.models import Account, SignInLink, TeamInvitation
from annotation.signals import team_changed
from annotation.team import access, keys, mail
from annotation.team.audit import COMMAND_LINE

LINK_LIFETIME = timedelta(hours=1)
_SALT = "casebench.sign_in"
_MAIL_AT_MOST_EVERY = timedelta(minutes=5)


def named(name: str) -> User:
    """Return the account with this name, even if it is disabled."""
    user = User.objects.filter(username=name).first() if name.isprintable() else None
    if user is None:
        raise InputError("No account has that name. Check its spelling.")
    return user


def get_or_create(name: str, *, guest: bool = False) -> User:
    """Return the account with this name, made without a password if need be. `guest` applies only to a new one."""
    if user := User.objects.filter(username=name).first():
        return user
    user = User(username=name)
    user.set_unusable_password()
    try:
        user.full_clean()
    except ValidationError:
        raise InputError(f"'{name}' cannot be a name. Use up to 150 letters, digits and @ . + - _") from None
    user.save()
    if guest:
        set_guest(user, True)
    return user


def visible_to(user: User) -> QuerySet[User]:
    """Every account for an administrator, and otherwise one's own."""
    everyone = User.objects.select_related("account").order_by("username")
    return everyone if user.is_staff else everyone.filter(pk=user.pk)


def set_guest(user: User, guest: bool) -> None:
    # Whoever accepts an invitation chooses the name, so it may not be the person whom the name suggests.
    if not guest and access.came_by_invitation(user):
        raise InputError(f"The account {user} came by invitation, so it stays a guest. Give it roles and budgets.")
    Account.objects.update_or_create(user=user, defaults={"guest": guest})


def set_administrator(user: User, administrator: bool) -> None:
    """Make the account an administrator, or not. One chooses where the server sends requests and keys."""
    user.is_staff = administrator
    user.save(update_fields=["is_staff"])


@transaction.atomic
def disable(user: User, by: User | None) -> None:
    """Disable an account, and delete its sessions, tokens, links and invitations. `by` is None on the command line."""
    # Locked, so that two administrators cannot disable each other at once.
    administrators = list(User.objects.filter(is_staff=True, is_active=True).order_by("pk").select_for_update())
    if administrators == [user]:
        how = ByPlace(command=": casebench researcher NAME --admin", page=", which is done on the server.")
        raise InputError(f"{user} is the last administrator. First make another", how)
    if user == by:
        raise InputError("You cannot disable your own account. Ask another administrator.")
    user.is_active = False
    user.save(update_fields=["is_active"])
    Account.objects.update_or_create(user=user, defaults={"disabled_at": timezone.now()})
    # Deleted, or whoever had stolen one would be let in again with the account's holder.
    for rows in (user.api_tokens.all(), user.sign_in_links.all(), TeamInvitation.objects.filter(invited_by=user)):
        rows.delete()
    team_changed.send(User, studies=access.studies_of(user), actor=by.username if by else COMMAND_LINE)
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def enable(user: User) -> None:
    """Give a disabled account its roles, its budgets and its password back."""
    user.is_active = True
    user.save(update_fields=["is_active"])


def sign_in_path(user: User) -> str:
    """A new link, which works once."""
    SignInLink.objects.filter(created_at__lte=timezone.now() - LINK_LIFETIME).delete()
    secret = keys.new()
    user.sign_in_links.create(digest=keys.digest(secret), password_mark=_password_mark(user))
    return reverse("sign_in_by_link", args=[secret])


def find_link(secret: str) -> SignInLink | None:
    live = SignInLink.objects.filter(created_at__gt=timezone.now() - LINK_LIFETIME, user__is_active=True)
    link = live.filter(digest=keys.digest(secret)).select_related("user").first()
    return link if link and constant_time_compare(link.password_mark, _password_mark(link.user)) else None


def use_up(link: SignInLink) -> bool:
    """Delete the link, and return whether it was still there. Of two requests at once, only one gets True."""
    return bool(SignInLink.objects.filter(pk=link.pk).delete()[0])


def _password_mark(user: User) -> str:
    """Return a digest that changes with the password, so that a new password cancels the links that are out."""
    return salted_hmac(_SALT, user.password, algorithm="sha256").hexdigest()[:12]


class _ResetTokens(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        """Disabling an account cancels its links for good."""
        disabled_at = Account.objects.filter(user=user).values_list("disabled_at", flat=True).first()
        return f"{super()._make_hash_value(user, timestamp)}{disabled_at or ''}"


reset_tokens = _ResetTokens()


def reset_path(user: User) -> str:
    """A link at which to choose a new password. It works once, since its token depends on the old one."""
    number = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("team:reset", args=[number, reset_tokens.make_token(user)])


def mail_reset_links(address: str) -> None:
    """Mail a link to each account with this address.

    It returns nothing and does not wait for the mail server, so the visitor cannot tell whether there is one.
    """
    for user in User.objects.filter(email__iexact=address, is_active=True):
        Account.objects.get_or_create(user=user)
        due = Account.objects.filter(user=user).exclude(reset_mailed_at__gt=timezone.now() - _MAIL_AT_MOST_EVERY)
        if due.update(reset_mailed_at=timezone.now()):
            message = user.email, "Choose a new password", "team/reset.txt", reset_path(user)
            Thread(target=mail.send, args=message, kwargs={"name": user.username}, name="reset mail").start()
