"""Links that let someone choose a new password. Django's tokens work once, since they depend on the old one."""

from datetime import timedelta
from threading import Thread

from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlsafe_base64_encode

from annotation.models import Account
from annotation.team import mail

_MAIL_AT_MOST_EVERY = timedelta(minutes=5)


class _ResetTokens(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: User, timestamp: int) -> str:
        """Disabling an account cancels its links for good."""
        disabled_at = Account.objects.filter(user=user).values_list("disabled_at", flat=True).first()
        return f"{super()._make_hash_value(user, timestamp)}{disabled_at or ''}"


reset_tokens = _ResetTokens()


def reset_path(user: User) -> str:
    number = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("team:reset", args=[number, reset_tokens.make_token(user)])


def mail_links(address: str) -> None:
    """To each account with this address. The caller learns nothing, and does not wait for the mail server."""
    for user in User.objects.filter(email__iexact=address, is_active=True):
        Account.objects.get_or_create(user=user)
        due = Account.objects.filter(user=user).exclude(reset_mailed_at__gt=timezone.now() - _MAIL_AT_MOST_EVERY)
        if due.update(reset_mailed_at=timezone.now()):
            message = user.email, "Choose a new password", "team/reset.txt", reset_path(user)
            Thread(target=mail.send, args=message, kwargs={"name": user.username}, name="reset mail").start()
