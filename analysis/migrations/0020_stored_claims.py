"""Fills the columns that every kind of job now has, so that one which was under way goes on as it would have."""

from typing import Any

from django.db import migrations
from django.db.models import F
from django.db.models.functions import Coalesce


def fill(apps: Any, _: object) -> None:
    simulations, rehearsals, runs, drafting, uploads, reports = (
        apps.get_model(*name.split(".")).objects
        for name in (
            "analysis.Simulation",
            "annotation.Rehearsal",
            "analysis.Run",
            "analysis.DraftingJob",
            "analysis.Upload",
            "analysis.ReportJob",
        )
    )
    for jobs in (simulations, rehearsals, runs, drafting):
        jobs.filter(state__in=["running", "cancelling"]).update(claimed_at=Coalesce("heard_at", "created_at"))
    reports.exclude(claimed_at=None).update(state="running")
    # These counted attempts, of which all but the one under way had crashed.
    for jobs in (simulations, rehearsals, uploads):
        jobs.filter(claimed_at__isnull=False, attempts__gt=0).update(crashes=F("attempts") - 1)
    uploads.filter(state__in=["reading", "importing"], claimed_at=None).update(crashes=F("attempts"))
    for job in drafting.only("pk"):
        drafting.filter(pk=job.pk).update(answered=job.replies.exclude(outcome="failed").count())


class Migration(migrations.Migration):
    dependencies = [("analysis", "0019_one_job"), ("annotation", "0022_one_job")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
