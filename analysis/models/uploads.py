from django.db import models

from annotation.models import Job, Study
from annotation.models.fields import OrderedJSONField


class Upload(Job):
    """A file on its way into a study. This row is the job, both of reading it and of importing it."""

    class State(models.TextChoices):
        READING = "reading"
        PREVIEWED = "previewed"
        IMPORTING = "importing"
        DONE = "done"
        FAILED = "failed"

    UNENDED = (State.READING, State.IMPORTING)

    study = models.ForeignKey(Study, models.CASCADE, related_name="uploads")
    name = models.CharField(max_length=200)
    size = models.PositiveIntegerField()
    actor = models.CharField(max_length=200)
    choices = OrderedJSONField(default=dict)
    state = models.CharField(max_length=16, choices=State, default=State.READING, db_index=True)
    preview = OrderedJSONField(default=dict)
    problems = OrderedJSONField(default=list)
    result = OrderedJSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    def read(self) -> bytes:
        """Returns the whole file, from its pieces."""
        return b"".join(self.pieces.values_list("content", flat=True))

    @property
    def shown_preview(self) -> object:
        """None while it is out of date."""
        return None if self.state == self.State.READING else self.preview or None


class UploadContent(models.Model):
    """A piece of the file, in the database since web processes and workers share no disk.

    In pieces, because on SQLite annotators would wait for as long as it takes to write or wipe a large one whole.
    """

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="pieces")
    content = models.BinaryField()

    class Meta:
        ordering = ["pk"]
