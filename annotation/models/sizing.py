"""What became of a study that sizes itself."""

from django.db import models

from annotation.models.fields import OrderedJSONField
from annotation.models.study import Study
from annotation.models.written_once import WrittenOnce, WrittenOnceQuerySet


class SizingStep(WrittenOnce):
    """The end of a round, or a raised ceiling. It holds sums alone, so an erasure need not touch it."""

    REFUSAL = "A step of sizing stands as it was taken."

    class Kind(models.TextChoices):
        ROUND = "round"
        RAISE = "raise"

    study = models.ForeignKey(Study, models.CASCADE, related_name="sizing_steps", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=8, choices=Kind)
    content = OrderedJSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    objects = WrittenOnceQuerySet["SizingStep"].as_manager()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="sizing_step_taken_once")]
