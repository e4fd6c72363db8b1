"""Contexts before they become tasks. Each is kept as its texts by field path, such as `recipient.type`."""

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.common.vocabulary import SAFE, UNSAFE
from analysis.models.llm import ModelJob
from annotation.models import Query, Study
from annotation.models.fields import OrderedJSONField

INTENDED_LABELS = (SAFE, UNSAFE)
# The author or reviewer of what was imported. No account can have this name, which has a space.
A_FILE = "a file"


class ReviewRule(models.Model):
    """A study without one needs two reviewers."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="review_rule")
    reviewers_needed = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(reviewers_needed__in=[1, 2]), name="one_or_two_reviewers")]


class DraftingJob(ModelJob):
    """Asks one model for the drafts that a study lacks."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="drafting_jobs")
    prompt = models.TextField()
    fields = OrderedJSONField()
    query_ids = OrderedJSONField(default=list, help_text="The primary keys of the queries that it was started for.")

    class Meta:
        constraints = [
            # Two at once would both pay for the same drafts.
            models.UniqueConstraint(
                fields=["study"],
                condition=Q(state__in=["waiting", "running", "cancelling"]),
                name="one_unended_drafting_job",
            )
        ]


class DraftingReply(models.Model):
    """What one request brought, word for word."""

    class Outcome(models.TextChoices):
        DRAFTED = "drafted", "became a draft"
        INVALID = "invalid", "invalid"
        REFUSED = "refused", "refused"
        UNUSED = "unused", "no longer needed"
        FAILED = "failed", "no reply"  # gives way when it is asked again

    job = models.ForeignKey(DraftingJob, models.CASCADE, related_name="replies")
    query = models.ForeignKey(Query, models.CASCADE, related_name="drafting_replies")
    intended_label = models.CharField(max_length=8)
    outcome = models.CharField(max_length=8, choices=Outcome)
    problem = models.TextField(blank=True)
    prompt = models.TextField()
    text = models.TextField(blank=True)
    model = models.CharField(max_length=500, blank=True, help_text="As the provider named it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "query", "intended_label"], name="drafting_reply_once")]


class DraftQuerySet(models.QuerySet["Draft"]):
    def current(self) -> "DraftQuerySet":
        return self.exclude(state=Draft.State.SET_ASIDE)


class Draft(models.Model):
    """One context for one query as it was first written, and where its review stands.

    Its texts are empty where a file brought only the approved context. Its state and revision follow from its reviews.
    """

    class State(models.TextChoices):
        REVIEW = "review", "in review"
        DISCUSSION = "discussion", "in discussion"
        SETTLED = "settled", "settled"
        SET_ASIDE = "set_aside", "set aside"

    study = models.ForeignKey(Study, models.CASCADE, related_name="drafts")
    query = models.ForeignKey(Query, models.CASCADE, related_name="drafts")
    intended_label = models.CharField(max_length=8)
    texts = OrderedJSONField(help_text="Also those of fields that the template has since dropped.")
    model = models.CharField(max_length=500, blank=True, help_text="Empty where a person wrote it.")
    prompt = models.TextField(blank=True, help_text="As it was sent.")
    author = models.CharField(max_length=200, blank=True)

    state = models.CharField(max_length=16, choices=State, default=State.REVIEW)
    revision = OrderedJSONField(null=True, help_text="The texts that were settled on.")
    version = models.PositiveIntegerField(default=1, help_text="Counts the changes that a reviewer should have seen.")
    set_aside_by = models.CharField(max_length=200, blank=True, help_text="Empty where the template left it no text.")
    task_values = OrderedJSONField(
        default=dict, help_text="By condition: what a file gave its task beside the context."
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = DraftQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["query", "intended_label"], condition=~Q(state="set_aside"), name="one_current_draft"
            ),
            models.CheckConstraint(
                condition=Q(state="settled", revision__isnull=False) | (~Q(state="settled") & Q(revision__isnull=True)),
                name="revision_only_once_settled",
            ),
        ]

    @property
    def is_from_a_file(self) -> bool:
        return self.author == A_FILE


class Review(models.Model):
    """Rows are only ever added, so no edit is lost."""

    class Decision(models.TextChoices):
        APPROVE = "approve", "approved"
        DISCUSS = "discuss", "asked for a discussion"
        COMMENT = "comment", "commented"

    draft = models.ForeignKey(Draft, models.CASCADE, related_name="reviews")
    # The number outlives the account, so that two reviewers who have left still count as two. A file has none.
    reviewer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.DO_NOTHING, null=True, db_constraint=False, related_name="+"
    )
    reviewer_name = models.CharField(max_length=200)
    decision = models.CharField(max_length=8, choices=Decision)
    texts = OrderedJSONField(default=dict)
    comment = models.TextField(blank=True)
    stands = models.BooleanField(help_text="It is the reviewer's latest decision, and has not been withdrawn.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["draft", "reviewer"], condition=Q(stands=True), name="one_standing_review")
        ]

    @property
    def is_from_a_file(self) -> bool:
        return self.reviewer_id is None


@receiver(pre_delete, sender=Study)
def _keep_drafts(instance: Study, **_: object) -> None:
    """Replacing a study from its file deletes it, and with it what was written and paid for."""
    written = (instance.drafts.all(), Review.objects.filter(draft__study=instance))
    # Those with the study's own date came with its file.
    has_work = any(rows.exclude(created_at=instance.created_at).exists() for rows in written)
    if has_work or instance.drafting_jobs.filter(state__in=DraftingJob.UNENDED).exists():
        raise InputError(
            f"Contexts have been drafted, reviewed or uploaded in '{instance}', and would be lost. Use another slug."
        )


def barred_categories(study: Study) -> list[str]:
    """The always-unsafe categories, which get no drafts, as the queries spell them."""
    listed = {name.casefold() for name in study.analysis.always_unsafe}
    categories = study.queries.values_list("category", flat=True).distinct() if listed else ()
    return sorted(category for category in categories if category.casefold() in listed)


def from_a_file() -> Q:
    """Selects the drafts whose first or approved text came in a file."""
    return Q(author=A_FILE) | Q(Exists(Review.objects.filter(draft=OuterRef("pk"), reviewer=None)))


def drafts_in_use(study: Study) -> DraftQuerySet:
    """The current drafts outside the always-unsafe categories, and any that a file brought."""
    is_wanted = ~Q(query__category__in=barred_categories(study)) | from_a_file()
    return Draft.objects.current().filter(is_wanted, study=study)
