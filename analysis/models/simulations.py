from django.conf import settings
from django.db import models

from annotation.models import Job, Study
from annotation.models.fields import OrderedJSONField


class Simulation(Job):
    """A whole-study power analysis, from being asked for to its result."""

    options = OrderedJSONField()
    pilot = models.ForeignKey(Study, models.PROTECT, null=True, related_name="+")
    study = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="+", help_text="The one it plans.")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    progress = OrderedJSONField(null=True)
    result = OrderedJSONField(null=True)
