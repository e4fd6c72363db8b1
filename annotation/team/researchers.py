"""Researcher accounts, and the links that sign them in."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from analysis.common.errors import InputError
from annotation.models import SignInLink
from annotation.team import accounts, keys

LINK_LIFETIME = timedelta(hours=1)
_SALT = "casebench.sign_in"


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
        accounts.set_guest(user, True)
    return user


def set_administrator(user: User, administrator: bool) -> None:
    """Make the account an administrator, or not. One chooses where the server sends requests and keys."""
    user.is_staff = administrator
    user.save(update_fields=["is_staff"])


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
