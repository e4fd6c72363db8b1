"""Email, where the installation has a mail server. Its links start with CASEBENCH_URL, never a request's host."""

import logging

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import send_mail
from django.template.loader import render_to_string

from annotation.models import Role, Study
from annotation.team import access

_log = logging.getLogger(__name__)


def is_configured() -> bool:
    return bool(settings.CASEBENCH_MAIL and settings.CASEBENCH_URL)


def owners(study: Study) -> list[User]:
    """The study's owners who have an address."""
    accounts = User.objects.filter(is_active=True).exclude(email="")
    return [user for user in accounts if access.role_of(user, study) == Role.OWNER]


def send(address: str, subject: str, template: str, path: str, **context: object) -> bool:
    """Send a mail whose template gets `path` as a whole `link`. Return whether the mail server took it."""
    body = render_to_string(template, context | {"link": settings.CASEBENCH_URL + path})
    try:
        send_mail(" ".join(subject.split()), body, None, [address])
    except (OSError, ValueError) as error:
        _log.warning("An email could not be sent (%s). Check CASEBENCH_MAIL_URL.", type(error).__name__)
        return False
    return True
