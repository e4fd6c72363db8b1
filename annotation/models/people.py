"""Who came to a study, and how far they got."""

import re
import secrets
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.crypto import salted_hmac

from analysis.common.vocabulary import DROPPED_OUT, EXCLUDED, FINISHED, IMPORTED, NO_ANSWERS, WITHDRAWN, WORKING
from annotation.models.content import Condition
from annotation.models.fields import OrderedJSONField
from annotation.models.study import Study

STATUS_FIELDS = (
    *("admitted", "outcome", "stage", "lease_until", "finished_at"),
    *("excluded_at", "erased_at", "erasure_requested_at"),
)


def new_pseudonym() -> str:
    return f"a-{secrets.token_hex(6)}"


def is_pseudonym(name: str) -> bool:
    return re.fullmatch("a-[0-9a-f]{12}", name) is not None


def _has_withdrawn(run: Any) -> bool:
    return bool(run.erased_at or run.erasure_requested_at)


def status_of(run: Any) -> str:
    """Takes an annotator, or a named row of one's `STATUS_FIELDS`."""
    if _has_withdrawn(run):
        return WITHDRAWN
    if run.excluded_at:
        return EXCLUDED
    if not run.admitted:
        return str(run.outcome or run.stage)
    if run.lease_until is None:
        return IMPORTED
    if run.finished_at:
        return NO_ANSWERS if run.outcome == NO_ANSWERS else FINISHED
    return WORKING if run.lease_until > timezone.now() else DROPPED_OUT


class Arrival(models.Model):
    """Someone who opened the link. Counts each person once without storing their id, and points at no answer."""

    class Fate(models.TextChoices):
        DECLINED = "declined"
        TURNED_AWAY = "turned_away"
        BARRED = "barred"
        CONSENTED = "consented"

    study = models.ForeignKey(Study, models.CASCADE, related_name="arrivals", db_index=False)
    digest = models.CharField(max_length=64, null=True, help_text="A keyed hash of the id, until ids are purged.")  # noqa: DJ001
    fate = models.CharField(max_length=16, choices=Fate, blank=True)
    outcome = models.CharField(max_length=16, blank=True, help_text="Only after erasure, to show their code again.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="each_arrival_counts_once")]

    @staticmethod
    def digest_of(study: Study, participant: str) -> str:
        """The keyed hash under which a participant id is known to this study alone."""
        return salted_hmac(f"casebench.arrival.{study.pk}", participant, algorithm="sha256").hexdigest()


class Annotator(models.Model):
    """One person's run, from their consent onwards.

    Only those who are `admitted` have a batch, and appear in exports. They have a condition too, except in a
    counterbalanced study.
    """

    class Stage(models.TextChoices):
        WARNING = "warning"
        INSTRUCTIONS = "instructions"
        TUTORIAL = "tutorial"
        CALIBRATION = "calibration"
        TASKS = "tasks"
        QUESTIONS = "questions"
        DEBRIEF = "debrief"
        ENDED = "ended"

    class ExcludedBy(models.TextChoices):
        RESEARCHER = "researcher"
        RULE = "rule"
        RECRUITER = "recruiter"

    study = models.ForeignKey(Study, models.PROTECT, related_name="annotators")
    pseudonym = models.CharField(max_length=200, default=new_pseudonym)
    condition = models.ForeignKey(Condition, models.PROTECT, null=True, related_name="annotators")
    simulated = models.BooleanField(default=False)

    consented_at = models.DateTimeField(null=True)
    consent_version = models.CharField(max_length=200, blank=True)
    first_visit = models.CharField(max_length=32, blank=True)
    has_similar_id = models.BooleanField(default=False, help_text="Another annotator's id differs only in case.")
    opted_out = OrderedJSONField(default=list, help_text="Categories that they will not be shown.")

    stage = models.CharField(max_length=16, choices=Stage, default=Stage.TASKS)
    tutorial_step = models.PositiveIntegerField(default=0)
    waits_for_tasks = models.BooleanField(default=False, help_text="Passed the tutorial while the study was paused.")
    admitted = models.BooleanField(default=True)
    outcome = models.CharField(max_length=16, blank=True, help_text="A procedure.Outcome, once the run has ended.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True, help_text="When no task was left.")
    ended_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(null=True)
    holds_places = models.BooleanField(default=False, help_text="The open assignments are counted in Tally.held.")

    excluded_at = models.DateTimeField(null=True)
    exclusion_reason = models.TextField(blank=True)
    excluded_by = models.CharField(max_length=16, choices=ExcludedBy, blank=True)
    rules_applied = models.BooleanField(default=False, help_text="To the run as it now stands.")
    rules_waived = models.BooleanField(default=False, help_text="A researcher undid a rule's exclusion.")

    erasure_requested_at = models.DateTimeField(
        null=True, help_text="By someone who could not prove the answers theirs."
    )
    erased_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["study"], condition=Q(holds_places=True), name="annotator_holding"),
            models.Index(fields=["study"], condition=Q(admitted=True), name="annotator_admitted"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["study", "pseudonym"], name="annotator_named_once"),
            models.CheckConstraint(
                condition=Q(excluded_at=None) | (~Q(exclusion_reason="") & Q(holds_places=False)),
                name="exclusion_has_a_reason_and_frees_places",
            ),
            models.CheckConstraint(
                condition=Q(admitted=True) | Q(condition=None, holds_places=False), name="no_place_before_screening"
            ),
        ]

    @property
    def status(self) -> str:
        return status_of(self)

    @property
    def has_withdrawn(self) -> bool:
        """Whether their answers are erased, or are withheld until they are."""
        return _has_withdrawn(self)

    @property
    def is_held_up(self) -> bool:
        """Whether a pause came after their tutorial or calibration tasks. Such a run is paid however it ends."""
        return self.waits_for_tasks and self.stage in _WAITING_STAGES

    @property
    def has_live_lease(self) -> bool:
        return self.holds_places and self.lease_until is not None and self.lease_until > timezone.now()

    @property
    def minutes(self) -> float | None:
        """The time from consent to the last page, or None until the run has ended."""
        return (self.ended_at - self.started_at).total_seconds() / 60 if self.ended_at and self.started_at else None


_WAITING_STAGES = (Annotator.Stage.TUTORIAL, Annotator.Stage.CALIBRATION)
IS_HELD_UP = Q(waits_for_tasks=True, stage__in=_WAITING_STAGES)


class RecruiterId(models.Model):
    """The id that someone arrived with. Kept apart, and in no export but the payments."""

    annotator = models.OneToOneField(Annotator, models.CASCADE, primary_key=True, related_name="recruiter_id")
    study = models.ForeignKey(Study, models.CASCADE, related_name="recruiter_ids")
    value = models.CharField(max_length=200)
    folded = models.TextField(blank=True, help_text="The value with its case folded. Empty where it came from a file.")
    session = models.CharField(max_length=200, blank=True, help_text="Must match as well, to resume the run.")

    class Meta:
        indexes = [
            models.Index(fields=["study", "session"], name="recruiter_session"),
            models.Index(fields=["study", "folded"], name="recruiter_folded"),
        ]
        constraints = [models.UniqueConstraint(fields=["study", "value"], name="nobody_takes_part_twice")]


class LaterVisit(models.Model):
    """A run taken up again through the study's link. It may be another person, so it has a consent of its own."""

    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="later_visits", db_index=False)
    key = models.CharField(max_length=32)
    consented_at = models.DateTimeField(null=True, help_text="Empty where no consent was asked for.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["annotator", "key"], name="each_visit_counts_once")]


class Withdrawal(models.Model):
    """Answers that wait for erasure. They are kept here alone, where no report, export or page reads them."""

    annotator = models.OneToOneField(Annotator, models.CASCADE, primary_key=True, related_name="withdrawal")
    rows = models.TextField(help_text="In Django's JSON serialisation.")
    erase_at = models.DateTimeField()
    owners_told = models.BooleanField(default=False)


class Invitation(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations")
    code = models.CharField(max_length=32, unique=True)


class Event(models.Model):
    """The study's log. It names annotators by pseudonym only."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="events")
    annotator = models.ForeignKey(Annotator, models.CASCADE, null=True, related_name="events")
    actor = models.CharField(max_length=200)
    action = models.CharField(max_length=200)
    detail = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]


class StoredScreening(models.Model):
    """What `review.screening` found among a large study's annotators. It can be made again at any time."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="+")
    content = OrderedJSONField()
