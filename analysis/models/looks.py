from typing import Any, NoReturn

from django.db import models
from django.db.models import Q

from annotation.models import Study
from annotation.models.fields import OrderedJSONField

_FINAL = "A look stands as it was taken."


class StoredLookQuerySet(models.QuerySet["StoredLook"]):
    def update(self, **fields: Any) -> NoReturn:
        raise TypeError(_FINAL)


class StoredLook(models.Model):
    """What a stopping rule saw and decided. It holds sums alone, so an erasure need not touch it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="looks", db_index=False)
    number = models.PositiveSmallIntegerField()
    is_last = models.BooleanField()
    content = OrderedJSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    objects = StoredLookQuerySet.as_manager()

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="look_taken_once"),
            models.UniqueConstraint(fields=["study"], condition=Q(is_last=True), name="one_last_look"),
        ]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError(_FINAL)
        super().save(*args, **kwargs)
