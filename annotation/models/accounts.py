"""Stored by `annotation.team`. Secrets are kept only as hashes, so a copy of the database opens nothing."""

from django.conf import settings
from django.db import models

from annotation.models.members import Role
from annotation.models.study import Study


class Account(models.Model):
    """What Django's user lacks. A user with no row was made on the command line."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="account")
    invited = models.BooleanField(default=False)
    guest = models.BooleanField(default=False, help_text="Made for one study. An invited account is a guest too.")
    disabled_at = models.DateTimeField(null=True, help_text="The last time, even if it has been enabled since.")
    reset_mailed_at = models.DateTimeField(null=True)


class SignInLink(models.Model):
    """A link that signs a researcher in without a password. Deleted when it is used."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="sign_in_links")
    digest = models.CharField(max_length=64, unique=True)
    password_mark = models.CharField(max_length=64, help_text="Changes with the password, which cancels the link.")
    created_at = models.DateTimeField(auto_now_add=True)


class TeamInvitation(models.Model):
    """A link that makes one person a member of a study. Deleted when it is accepted or revoked."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="team_invitations")
    role = models.PositiveSmallIntegerField(choices=Role)
    email = models.EmailField(blank=True)
    digest = models.CharField(max_length=64, unique=True)
    invited_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()


class ApiToken(models.Model):
    """A secret with which a script acts as its account. Deleted when it is revoked, with the tokens that it made."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    made_by = models.ForeignKey("self", models.CASCADE, null=True, related_name="made")
    last_used_at = models.DateTimeField(null=True)
