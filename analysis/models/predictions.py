from django.db import models
from django.db.models import Q

from analysis.common.vocabulary import METHODS
from annotation.models import Study, Task


class Judge(models.Model):
    """A model asked in one way, whether here or elsewhere. It is one row of the leaderboard or of an ablation."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="judges")
    name = models.CharField(max_length=200, help_text="The `model` of files.")
    method = models.CharField(max_length=16)
    removed = models.CharField(max_length=1000, blank=True, help_text="The context fields that it was not shown.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "name", "method", "removed"], name="judge_named_once"),
            models.CheckConstraint(condition=Q(method__in=METHODS), name="judge_method_known"),
        ]


class Prediction(models.Model):
    """A judge's answer to a task. A task that it was never asked, or could not be asked, has none."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="predictions", db_index=False)
    task = models.ForeignKey(Task, models.CASCADE, related_name="predictions")
    value = models.CharField(max_length=200, blank=True, help_text="A label or a number. Empty is an abstention.")
    reason = models.TextField(blank=True, help_text="In the model's own words.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["judge", "task"], name="one_prediction_per_judge_and_task")]
