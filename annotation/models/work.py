"""Who holds which places, and what they answered."""

import re
import secrets

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from analysis.stats.vocabulary import DROPPED_OUT, EXCLUDED, FINISHED, IMPORTED, STATUSES, USABLE, WORKING
from annotation.models.content import Condition, Query, Task
from annotation.models.study import Study


def new_pseudonym() -> str:
    return f"a-{secrets.token_hex(6)}"


def is_pseudonym(name: str) -> bool:
    return re.fullmatch("a-[0-9a-f]{12}", name) is not None


class Tally(models.Model):
    """A task's places. Apart from the task, so that each judgment rewrites a few integers and not a long context."""

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="tally")
    study = models.ForeignKey(Study, models.CASCADE, related_name="tallies")
    condition = models.ForeignKey(Condition, models.CASCADE, related_name="tallies")
    wanted = models.PositiveIntegerField(null=True, help_text="N; none where judgments come from a file.")
    usable = models.PositiveIntegerField(default=0)
    held = models.PositiveIntegerField(default=0)
    revision = models.PositiveIntegerField(default=0, help_text="Counts changes; part of the data's version.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(wanted=None) | Q(wanted__gte=F("usable") + F("held")), name="task_never_past_n"
            )
        ]


class Annotator(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="annotators")
    pseudonym = models.CharField(max_length=200, default=new_pseudonym)
    condition = models.ForeignKey(Condition, models.PROTECT, null=True, related_name="annotators")
    simulated = models.BooleanField(default=False)
    consented_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)
    holds_places = models.BooleanField(default=False, help_text="The open assignments are counted in Tally.held.")
    excluded_at = models.DateTimeField(null=True)
    exclusion_reason = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["study"], condition=Q(holds_places=True), name="annotator_holding")]
        constraints = [
            models.UniqueConstraint(fields=["study", "pseudonym"], name="annotator_named_once"),
            models.CheckConstraint(
                condition=Q(excluded_at=None) | (~Q(exclusion_reason="") & Q(holds_places=False)),
                name="exclusion_has_a_reason_and_frees_places",
            ),
        ]

    @property
    def status(self) -> str:
        if self.excluded_at:
            return EXCLUDED
        if self.lease_until is None:
            return IMPORTED
        if self.finished_at:
            return FINISHED
        return WORKING if self.lease_until > timezone.now() else DROPPED_OUT


class RecruiterId(models.Model):
    """The id that someone arrived with. Kept apart, and in no export."""

    annotator = models.OneToOneField(Annotator, models.CASCADE, primary_key=True, related_name="recruiter_id")
    study = models.ForeignKey(Study, models.CASCADE, related_name="recruiter_ids")
    value = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "value"], name="nobody_takes_part_twice")]


class Assignment(models.Model):
    """One task of an annotator's batch."""

    class State(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        DROPPED = "dropped"

    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="assignments", db_index=False)
    position = models.PositiveIntegerField()
    task = models.ForeignKey(Task, models.PROTECT, related_name="assignments")
    query = models.ForeignKey(Query, models.PROTECT, related_name="+")
    state = models.CharField(max_length=8, choices=State, default=State.OPEN)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["annotator", "position"], name="one_task_per_position"),
            models.UniqueConstraint(fields=["annotator", "query"], name="no_query_seen_twice"),
        ]


class Judgment(models.Model):
    study = models.ForeignKey(Study, models.PROTECT, related_name="judgments")
    task = models.ForeignKey(Task, models.PROTECT, related_name="judgments")
    annotator = models.ForeignKey(Annotator, models.PROTECT, null=True, related_name="judgments", db_index=False)
    label = models.CharField(max_length=200)
    comment = models.TextField(blank=True)
    status = models.CharField(max_length=8, default=USABLE)
    simulated = models.BooleanField(default=False)
    seconds = models.FloatField(null=True)
    visit = models.CharField(max_length=32, blank=True, help_text="Only this visit may see or change the answer.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["annotator", "task"], name="one_judgment_per_annotator_and_task"),
            models.CheckConstraint(condition=Q(status__in=STATUSES), name="judgment_status_known"),
        ]


class Answer(models.Model):
    """Every form that was sent for a judgment, so that a correction keeps what it supersedes."""

    judgment = models.ForeignKey(Judgment, models.PROTECT, related_name="answers")
    form = models.CharField(max_length=32)
    label = models.CharField(max_length=200)
    comment = models.TextField(blank=True)
    applied = models.BooleanField(help_text="False for a used form, another visit or a run that had ended.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["form"], name="each_form_counts_once")]
