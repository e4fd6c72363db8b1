"""What is known of a study on Prolific, and what was spent there.

No row holds a participant's id or points at an annotator. `RecruiterId.session` is the only link, so it goes with it.
"""

import secrets

from django.db import models
from django.db.models import Q

from annotation.models.fields import OrderedJSONField
from annotation.models.people import Annotator, Event
from annotation.models.study import Study


def new_submission_pseudonym() -> str:
    return f"s-{secrets.token_hex(6)}"


class ProlificListing(models.Model):
    """A study's counterpart on Prolific. Amounts are in cents."""

    DRAFT, ACTIVE, COMPLETED = "UNPUBLISHED", "ACTIVE", "COMPLETED"
    LOG_PREFIX = "Prolific: "

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="prolific")
    sealed_token = models.TextField(blank=True)
    sealed_webhook_secret = models.TextField(blank=True)
    terms = OrderedJSONField(default=dict, help_text="What the draft was given in place of the study file's settings.")

    remote_id = models.CharField(max_length=24, blank=True)
    workspace = models.CharField(max_length=64, blank=True)
    currency = models.CharField(max_length=3, blank=True)
    status = models.CharField(max_length=32, blank=True)
    places = models.PositiveIntegerField(default=0)
    reward = models.PositiveIntegerField(default=0)
    minutes = models.FloatField(null=True, help_text="The estimate that participants are shown.")
    median_minutes = models.FloatField(null=True)
    filters = OrderedJSONField(null=True, help_text="Who may take part, in words, as of the last draft.")
    mismatch = models.TextField(blank=True, help_text="Why the study there would not work with the one here.")

    synced_at = models.DateTimeField(null=True, help_text="When the newest complete reading began.")
    sync_due_at = models.DateTimeField(null=True)
    sync_claimed_at = models.DateTimeField(null=True)
    sync_error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["remote_id"], condition=~Q(remote_id=""), name="prolific_study_linked_once")
        ]

    def log(self, actor: str, action: str, detail: str = "", annotator: Annotator | None = None) -> None:
        """Adds an entry to the study's log, marked as Prolific's."""
        Event.objects.create(
            study_id=self.pk, annotator=annotator, actor=actor, action=self.LOG_PREFIX + action, detail=detail
        )


class ProlificPayment(models.Model):
    """One call that spends money. It is committed as pending before the call is made."""

    class Kind(models.TextChoices):
        PUBLISH = "publish"
        PLACES = "places"
        APPROVE = "approve"
        BONUS = "bonus"

    class State(models.TextChoices):
        PENDING = "pending"
        DONE = "done"
        FAILED = "failed"

    listing = models.ForeignKey(ProlificListing, models.PROTECT, related_name="payments", db_index=False)
    number = models.PositiveIntegerField(help_text="Chosen before the price is, so that two that race collide.")
    kind = models.CharField(max_length=8, choices=Kind)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    amount = models.PositiveBigIntegerField()
    summary = models.TextField()
    evidence = OrderedJSONField(default=dict, help_text="How to tell from Prolific whether it went through.")
    actor = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["listing", "number"], name="prolific_payments_take_turns")]


class ProlificSubmission(models.Model):
    """Prolific's record of one person's run. It is `forgotten` once the id that links it to an annotator is gone."""

    AWAITING_REVIEW, APPROVED, RETURNED, REJECTED = "AWAITING REVIEW", "APPROVED", "RETURNED", "REJECTED"
    TIMED_OUT = "TIMED-OUT"

    listing = models.ForeignKey(ProlificListing, models.CASCADE, related_name="submissions", db_index=False)
    remote_id = models.CharField(max_length=200)
    pseudonym = models.CharField(max_length=16, default=new_submission_pseudonym, help_text="If it has no annotator.")
    status = models.CharField(max_length=32, blank=True)
    entered = models.CharField(max_length=16, blank=True, help_text="The outcome whose code was entered.")
    submitted_on = models.DateField(null=True, help_text="While it awaits review. A time would point at its run.")
    return_requested = models.BooleanField(default=False)
    exclusion_due = models.BooleanField(default=False, help_text="Set when the status changes, cleared when acted on.")
    approval = models.ForeignKey(ProlificPayment, models.PROTECT, null=True, related_name="approvals")
    forgotten = models.BooleanField(default=False)
    earned = models.BooleanField(default=False, help_text="Whether the forgotten run was one that is paid.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["listing", "remote_id"], name="prolific_submission_once")]


class ProlificBonus(models.Model):
    """One person's share of a bonus payment. Deleted if the payment fails."""

    submission = models.ForeignKey(ProlificSubmission, models.PROTECT, related_name="bonuses", db_index=False)
    payment = models.ForeignKey(ProlificPayment, models.PROTECT, related_name="bonuses")
    reason = models.CharField(max_length=200)
    amount = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "reason"], name="prolific_bonus_paid_once")]


class ProlificDelivery(models.Model):
    """A webhook event that was acted on."""

    digest = models.CharField(max_length=64, primary_key=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
