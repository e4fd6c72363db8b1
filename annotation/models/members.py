from django.conf import settings
from django.db import models

from annotation.models.study import Study


class Role(models.IntegerChoices):
    """What a member may do in a study. Each role can do all that the lower ones can."""

    VIEWER = 1
    EDITOR = 2
    OWNER = 3


class Member(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="members")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "user"], name="one_role_per_study")]
