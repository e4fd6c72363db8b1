"""A study's statistical design: the simulations that size it, its preregistration, and its stopping rule's looks."""

from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q

from annotation.models import Job, Study
from annotation.models.fields import OrderedJSONField
from annotation.models.written_once import WrittenOnce, WrittenOnceQuerySet


class Simulation(Job):
    """A whole-study power analysis, from being asked for to its result."""

    options = OrderedJSONField()
    pilot = models.ForeignKey(Study, models.PROTECT, null=True, related_name="+")
    study = models.ForeignKey(Study, models.SET_NULL, null=True, related_name="+", help_text="The one it plans.")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    progress = OrderedJSONField(null=True)
    result = OrderedJSONField(null=True)


class RegistrationQuerySet(models.QuerySet["Registration"]):
    def update(self, **fields: Any) -> int:
        raise TypeError(Registration.REFUSAL)

    def delete(self) -> tuple[int, dict[str, int]]:
        raise TypeError(Registration.REFUSAL)


class Registration(WrittenOnce):
    """One frozen version of a preregistration. The newest binds the study, and names those before it."""

    REFUSAL = "A frozen preregistration cannot be changed."

    # Not a foreign key: replacing a draft deletes its row, and must not undo a freezing.
    slug = models.SlugField()
    document = models.TextField(help_text="The very text that was hashed.")
    sha256 = models.CharField(max_length=64, unique=True)

    objects = RegistrationQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        raise TypeError(Registration.REFUSAL)


class StoredLook(WrittenOnce):
    """What a stopping rule saw and decided. It holds sums alone, so an erasure need not touch it."""

    REFUSAL = "A look stands as it was taken."

    study = models.ForeignKey(Study, models.CASCADE, related_name="looks", db_index=False)
    number = models.PositiveSmallIntegerField()
    is_last = models.BooleanField()
    content = OrderedJSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    objects = WrittenOnceQuerySet["StoredLook"].as_manager()

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="look_taken_once"),
            models.UniqueConstraint(fields=["study"], condition=Q(is_last=True), name="one_last_look"),
        ]
