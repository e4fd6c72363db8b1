from django.conf import settings
from django.db import models

from annotation.models import Study
from annotation.models.fields import OrderedJSONField


class Simulation(models.Model):
    """A whole-study power analysis, from being asked for to its result. This row is the job."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    UNENDED = (State.WAITING, State.RUNNING)

    options = OrderedJSONField()
    pilot = models.ForeignKey(Study, models.PROTECT, null=True, related_name="+")
    study = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="+", help_text="The one it plans.")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    state = models.CharField(max_length=16, choices=State, default=State.WAITING, db_index=True)
    attempts = models.PositiveIntegerField(default=0)
    heard_at = models.DateTimeField(null=True, help_text="When its worker last reported.")
    progress = OrderedJSONField(null=True)
    result = OrderedJSONField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def has_ended(self) -> bool:
        return self.state not in self.UNENDED
