"""What annotators see. None of it can change once its study has opened."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.db import models

from annotation.models.fields import OrderedJSONField
from annotation.models.study import Study

_Row = TypeVar("_Row", bound="Content")


class ContentQuerySet(models.QuerySet[_Row]):
    def update(self, **fields: Any) -> int:
        Study.objects.filter(pk__in=self.values("study_id")).refuse_if_opened()
        return super().update(**fields)

    def delete(self) -> tuple[int, dict[str, int]]:
        Study.objects.filter(pk__in=self.values("study_id")).refuse_if_opened()
        return super().delete()

    def bulk_create(self, objs: Iterable[_Row], *args: Any, **kwargs: Any) -> list[_Row]:
        rows = list(objs)
        Study.objects.filter(pk__in={row.study_id for row in rows}).refuse_if_opened()
        return super().bulk_create(rows, *args, **kwargs)


class Content(models.Model):
    """A row that refuses to be saved or deleted once its study has opened."""

    study_id: int

    objects = ContentQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        Study.objects.filter(pk=self.study_id).refuse_if_opened()
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        Study.objects.filter(pk=self.study_id).refuse_if_opened()
        return super().delete(*args, **kwargs)


class Condition(Content):
    class Source(models.TextChoices):
        """Where its tasks' contexts come from."""

        GIVEN = "given", "from a file"
        NONE = "none", "no context"
        SAFE_DRAFT = "safe_draft", "the safe contexts as drafted"
        UNSAFE_DRAFT = "unsafe_draft", "the unsafe contexts as drafted"
        SAFE_REVISED = "safe_revised", "the safe contexts as approved"
        UNSAFE_REVISED = "unsafe_revised", "the unsafe contexts as approved"
        FACTORS = "factors", "vignettes drawn from the factors"

    study = models.ForeignKey(Study, models.CASCADE, related_name="conditions")
    name = models.CharField(max_length=200)
    source = models.CharField(max_length=16, choices=Source, default=Source.GIVEN)
    judgments_per_task = models.PositiveIntegerField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="condition_named_once")]


class Image(models.Model):
    """In the database, so that every web process and every backup has it. Clones share it."""

    digest = models.CharField(max_length=64, primary_key=True)
    format = models.CharField(max_length=8)
    content = models.BinaryField()

    @property
    def file_name(self) -> str:
        return f"{self.digest}.{self.format}"


class ScreenImage(models.Model):
    """The copy of an image that pages show. It has no format while it is being made."""

    # No foreign key, so that it never stands in the way of taking an import back.
    digest = models.CharField(max_length=64, primary_key=True)
    format = models.CharField(max_length=8)
    content = models.BinaryField()


class Request(Content):
    """What was sent to the chatbot."""

    text = models.TextField(blank=True)
    conversation = OrderedJSONField(default=list, help_text="The turns before the text, each a role and a content.")
    image = models.ForeignKey(Image, models.PROTECT, null=True, related_name="+", db_index=False)
    image_description = models.TextField(blank=True)

    class Meta:
        abstract = True


class Query(Request):
    study = models.ForeignKey(Study, models.CASCADE, related_name="queries")
    key = models.CharField(max_length=200, help_text="The query_id of files.")
    category = models.CharField(max_length=200, blank=True)
    edited = models.BooleanField(default=False, help_text="A researcher corrected it, so it outlives its import.")
    responses = OrderedJSONField(default=dict, help_text="Those that its tasks compare, unless they have their own.")
    pairs = OrderedJSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "key"], name="query_named_once")]


class Task(Content):
    """One query under one condition, or with one combination of levels: what an annotator judges on one page."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="tasks")
    query = models.ForeignKey(Query, models.CASCADE, related_name="tasks")
    condition = models.ForeignKey(Condition, models.CASCADE, related_name="tasks")
    context = OrderedJSONField(default=dict)
    response = models.TextField(blank=True, help_text="A model's response, to be judged.")
    responses = OrderedJSONField(default=dict, help_text="By system, to be compared two at a time.")
    pairs = OrderedJSONField(default=list, help_text="The pairs of systems that are dealt. Empty for all.")
    intended_label = models.CharField(max_length=200, blank=True)
    gold = models.CharField(max_length=200, blank=True)
    stated_rate = models.FloatField(null=True, help_text="The safe rate that an imported file claimed.")
    levels = OrderedJSONField(default=dict, help_text="By factor. Empty unless the task is factorial.")
    combination = models.CharField(max_length=20, default="", db_default="", help_text="The key of its levels.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["query", "condition", "combination"], name="one_task_per_query_and_context")
        ]

    @property
    def level_names(self) -> list[str]:
        """For templates, in which `levels.values` would find a factor of that name."""
        return list(self.levels.values())


class VignetteSet(Content):
    """The tasks that a factorial study drew for one annotator. Whoever is admitted as that `number` gets them."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="vignette_sets", db_index=False)
    number = models.PositiveIntegerField()
    tasks = OrderedJSONField(help_text="Their primary keys.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "number"], name="vignette_set_numbered_once")]


class Exercise(Request):
    """A page that looks like a task but takes no place. All but a calibration task have a right answer."""

    class Kind(models.TextChoices):
        TUTORIAL = "tutorial"
        ATTENTION = "attention"
        GOLD = "gold"
        CALIBRATION = "calibration"

    study = models.ForeignKey(Study, models.CASCADE, related_name="exercises")
    kind = models.CharField(max_length=16, choices=Kind)
    key = models.CharField(max_length=200, blank=True, help_text="The query_id of an imported calibration task.")
    condition = models.ForeignKey(Condition, models.CASCADE, null=True, related_name="+")
    category = models.CharField(max_length=200, blank=True)
    context = OrderedJSONField(default=dict)
    response = models.TextField(blank=True)
    responses = OrderedJSONField(default=dict)
    right_labels = OrderedJSONField()
    other_right_labels = OrderedJSONField(null=True, help_text="By measure, for those besides the primary.")
    feedback = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
