from django.db import models

from annotation.models import Job, Study
from annotation.models.fields import OrderedJSONField
from annotation.models.written_once import WrittenOnce


class ReportJob(Job):
    """The wish for a fresh report. It never ends: after each report it waits until `due_at` is set again."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="report_job")
    due_at = models.DateTimeField(null=True)
    rest_until = models.DateTimeField(null=True, help_text="During collection, no report starts before this.")
    hurried_at = models.DateTimeField(null=True, help_text="When a researcher last cut a rest short.")


class StoredReport(WrittenOnce):
    """The result of analysing one state of a study's data. It never changes."""

    REFUSAL = "A stored report cannot be changed."

    study = models.ForeignKey(Study, models.CASCADE, related_name="reports")
    data_version = models.PositiveBigIntegerField()
    method_version = models.PositiveIntegerField()
    summary = OrderedJSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "method_version", "data_version"], name="one_report_per_state")
        ]


class ReportRows(models.Model):
    """A report's rows per task and per query. They are large, so only a study's newest report keeps them."""

    report = models.OneToOneField(StoredReport, models.CASCADE, primary_key=True, related_name="rows")
    content = OrderedJSONField()


class ReportPart(models.Model):
    """What pages read in place of the rows. It goes when they do, and is made again if it is missing."""

    report = models.ForeignKey(StoredReport, models.CASCADE, related_name="parts", db_index=False)
    name = models.CharField(max_length=32)
    version = models.PositiveIntegerField()
    content = OrderedJSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["report", "version", "name"], name="report_part_named_once")]
