"""Who holds which places, and what they answered."""

from django.db import models
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from analysis.common.vocabulary import EXCLUDED, SURPLUS, USABLE
from annotation.models.content import Condition, Exercise, Query, Task
from annotation.models.fields import OrderedJSONField
from annotation.models.people import Annotator
from annotation.models.study import Study


class Tally(models.Model):
    """A task's places: how many are wanted, filled by usable judgments, and held under leases.

    It is kept apart from the task, so that each judgment rewrites a few integers and not a long context.
    """

    task = models.OneToOneField(Task, models.CASCADE, primary_key=True, related_name="tally")
    study = models.ForeignKey(Study, models.CASCADE, related_name="tallies")
    condition = models.ForeignKey(Condition, models.CASCADE, related_name="tallies")
    wanted = models.PositiveIntegerField(null=True, help_text="N; none where judgments come from a file.")
    usable = models.PositiveIntegerField(default=0)
    held = models.PositiveIntegerField(default=0)
    revision = models.PositiveIntegerField(default=0, help_text="Counts changes; part of the data's version.")
    lot = models.PositiveIntegerField(default=0, help_text="Random; of equally full tasks, the lowest goes out first.")
    first_card = models.PositiveIntegerField(default=0, help_text="Where the task starts in its deck of pairs.")
    between = models.PositiveIntegerField(
        default=0, db_default=0, help_text="Numbers its levels of the factors that are held between annotators."
    )

    class Meta:
        indexes = [
            models.Index(
                "condition",
                F("usable") + F("held"),
                "lot",
                "task",
                condition=Q(wanted__gt=F("usable") + F("held")),
                name="tally_next_out",
            )
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(wanted=None) | Q(wanted__gte=F("usable") + F("held")), name="task_never_past_n"
            )
        ]


class Sides(models.Model):
    """Whose responses were compared, as they were shown: a on the left or first. Empty outside preferences."""

    system_a = models.CharField(max_length=200, blank=True, default="", db_default="")
    system_b = models.CharField(max_length=200, blank=True, default="", db_default="")

    class Meta:
        abstract = True


class Assignment(Sides):
    """One page of an annotator's batch: a task, or a check that looks like one and takes no place."""

    class State(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        SKIPPED = "skipped"
        DROPPED = "dropped"

    annotator = models.ForeignKey(Annotator, models.CASCADE, related_name="assignments", db_index=False)
    position = models.PositiveIntegerField()
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="assignments")
    query = models.ForeignKey(Query, models.PROTECT, null=True, related_name="+")
    exercise = models.ForeignKey(Exercise, models.PROTECT, null=True, related_name="+", db_index=False)
    disguise = models.ForeignKey(
        Task, models.PROTECT, null=True, related_name="+", db_index=False, help_text="Lends a check its surroundings."
    )
    state = models.CharField(max_length=8, choices=State, default=State.OPEN)
    combination = models.CharField(
        max_length=20, default="", db_default="", help_text="The task's, where a factorial study repeats its queries."
    )

    class Meta:
        # Deleting a draft's task would otherwise read every assignment of every study.
        indexes = [models.Index(fields=["disguise"], condition=Q(disguise__isnull=False), name="assignment_disguise")]
        constraints = [
            models.UniqueConstraint(fields=["annotator", "position"], name="one_task_per_position"),
            models.UniqueConstraint(fields=["annotator", "query", "combination"], name="no_query_seen_twice"),
            models.CheckConstraint(
                condition=Q(task__isnull=False, query__isnull=False, exercise=None)
                | Q(task=None, query=None, exercise__isnull=False),
                name="assignment_is_a_task_or_a_check",
            ),
        ]


class AnswerFields(models.Model):
    """What the task page's form holds."""

    label = models.TextField(help_text="The answer to the primary measure.")
    other_answers = OrderedJSONField(null=True, help_text="By measure, for the others that were asked.")
    confidence = models.PositiveSmallIntegerField(null=True)
    comment = models.TextField(blank=True)

    class Meta:
        abstract = True


class StandingAnswer(AnswerFields):
    """The answer that stands, after any corrections."""

    pasted = models.BooleanField(default=False, help_text="The browser saw text pasted into the comment.")
    seconds = models.FloatField(null=True)
    visit = models.CharField(max_length=32, blank=True, help_text="Only this visit may see or change the answer.")

    class Meta:
        abstract = True


class Judgment(StandingAnswer, Sides):
    study = models.ForeignKey(Study, models.PROTECT, related_name="judgments")
    task = models.ForeignKey(Task, models.PROTECT, related_name="judgments")
    annotator = models.ForeignKey(Annotator, models.PROTECT, null=True, related_name="judgments", db_index=False)
    status = models.CharField(max_length=8, default=USABLE)
    simulated = models.BooleanField(default=False)
    imported_position = models.PositiveIntegerField(null=True, help_text="Where collected, its assignment has it.")

    class Meta:
        indexes = [models.Index(fields=["study", "task"], condition=Q(status=SURPLUS), name="judgment_surplus")]
        constraints = [
            # A file may have one person on several pairs of a task. In collection, nobody sees a query twice.
            models.UniqueConstraint(
                fields=["annotator", "task", "system_a", "system_b"], name="one_judgment_per_annotator_and_task"
            ),
            # Not with IN, for which SQLite builds a table at every row: a third of the time of an import's inserts.
            models.CheckConstraint(
                condition=Q(status=USABLE) | Q(status=EXCLUDED) | Q(status=SURPLUS), name="judgment_status_known"
            ),
        ]


class CheckAnswer(StandingAnswer):
    """An answer to an attention check, a gold task or a calibration task. It is never counted as a judgment."""

    annotator = models.ForeignKey(Annotator, models.PROTECT, related_name="check_answers", db_index=False)
    exercise = models.ForeignKey(Exercise, models.PROTECT, related_name="+")
    right = models.BooleanField(help_text="False for a calibration task, which has no right answer.")
    status = models.CharField(
        max_length=8, default=USABLE, help_text="Surplus for a calibration task that was answered after the draw."
    )
    imported_position = models.PositiveIntegerField(null=True, help_text="Where collected, its assignment has it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["annotator", "exercise"], name="one_answer_per_check")]


class Answer(AnswerFields):
    """Every form that was sent for a task or a check, so that a correction keeps what it supersedes."""

    judgment = models.ForeignKey(Judgment, models.PROTECT, null=True, related_name="answers")
    check_answer = models.ForeignKey(CheckAnswer, models.PROTECT, null=True, related_name="answers")
    form = models.CharField(max_length=32)
    applied = models.BooleanField(help_text="False for a used form, another visit or a run that had ended.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["form"], name="each_form_counts_once")]


HOLDS_A_PLACE = Q(state=Assignment.State.OPEN, task__isnull=False)


def leased_places(*studies: Study) -> QuerySet[Assignment]:
    """The places under live leases. Not Tally.held, which counts a lapsed lease until someone needs its places."""
    live = Q(annotator__study__in=studies, annotator__holds_places=True, annotator__lease_until__gt=timezone.now())
    return Assignment.objects.filter(live, HOLDS_A_PLACE)
