from django.db import models

from annotation.models import Study


class ReportJob(models.Model):
    """The wish for a fresh report. This row is the job; a broker's message only tells a worker to look at it."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="report_job")
    due_at = models.DateTimeField(null=True)
    claimed_at = models.DateTimeField(null=True)
    heard_at = models.DateTimeField(null=True, help_text="When its worker last reported.")
    rest_until = models.DateTimeField(null=True, help_text="During collection, no report starts before this.")
    hurried_at = models.DateTimeField(null=True, help_text="When a researcher last cut a rest short.")
    crashes = models.PositiveIntegerField(default=0, help_text="How many workers in a row have died on it.")
    error = models.TextField(blank=True)
