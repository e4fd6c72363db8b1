import hashlib
import json
import secrets
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from django.db import connection, models
from django.db.models import F, Q
from django.db.transaction import TransactionManagementError
from django.urls import reverse

from analysis.common.conditions import Look, looks
from analysis.common.errors import InputError, copy_remedy
from analysis.stats.options import AnalysisOptions
from annotation.database import long_writes
from annotation.database.statements import Columns, first_row
from annotation.models.fields import OrderedJSONField
from annotation.signals import announce_change
from annotation.specification.procedure import PAID_IN_FULL, Outcome, Procedure

# No letters or digits that look alike, since people copy codes by eye.
CODE_ALPHABET = "ACDEFHJKMNPRTVWXY3479"
_FIXED_ONCE_OPENED = {
    "title",
    "instructions",
    "consent",
    "stored_procedure",
    "tasks_per_annotator",
    "seed",
    "completion_code",
}


def new_seed() -> int:
    return secrets.randbits(48)


def new_completion_code() -> str:
    return "".join(secrets.choice(CODE_ALPHABET) for _ in range(8))


@lru_cache(maxsize=64)
def _procedure(stored: str) -> Procedure:
    """Parse a stored procedure. The result is cached and shared between requests, so nothing may change it."""
    return Procedure.model_validate(json.loads(stored))


def _categories(study: "Study") -> list[str]:
    return sorted(study.categories(), key=str.casefold)


@lru_cache(maxsize=64)
def _fixed_categories(study: "Study", _opened_at: datetime) -> list[str]:
    """Return an opened study's categories, cached. The time tells apart studies with one id, as after a restore."""
    return _categories(study)


class StudyQuerySet(models.QuerySet["Study"]):
    def refuse_if_opened(self) -> None:
        if slug := self.exclude(opened_at=None).values_list("slug", flat=True).first():
            raise InputError(
                f"The study '{slug}' has opened, so what its annotators saw cannot change. Work on a copy: ",
                copy_remedy(slug),
            )

    def update(self, **fields: Any) -> int:
        if _FIXED_ONCE_OPENED & fields.keys():
            self.refuse_if_opened()
        return super().update(**fields)

    def locked(self, pk: int) -> "Study":
        """Lock the study and return it. Only inside a transaction; `annotation.collection` gives the order of locks."""
        if not connection.in_atomic_block:
            raise TransactionManagementError("A study can be locked only inside a transaction.")
        if long_writes.current():
            long_writes.lock(pk)
        # NO KEY lets other transactions go on inserting rows that point at the study.
        condition = "id = %s" + " FOR NO KEY UPDATE" * connection.features.has_select_for_update
        while True:
            study, is_held = _read(condition, pk)
            if not is_held:
                return study
            long_writes.wait_for(pk)

    def named(self, slug: str) -> "Study":
        """Return the study with this slug. It is quicker than `get`, for when a whole crowd arrives at once."""
        study, is_held = _read("slug = %s", slug)
        # Nobody may join a study whose opening could still be taken back.
        if is_held and study.opened_at:
            long_writes.wait_for(study.pk)
            return self.named(slug)
        return study

    def settled(self, slug: str) -> "Study | None":
        """The study of that name, if any, once no long write has it half changed."""
        while (study := self.filter(slug=slug).first()) and long_writes.wait_for(study.pk):
            pass
        return study


class _Undeleted(models.Manager["Study"]):
    """Leaves out a deleted study, whose rows are still being wiped (see `annotation.studies.deletion`)."""

    def get_queryset(self) -> models.QuerySet["Study"]:
        return super().get_queryset().filter(deleted_at=None)


_StudyManager = _Undeleted.from_queryset(StudyQuerySet)


class Study(models.Model):
    class State(models.TextChoices):
        DRAFT = "draft"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"
        IMPORTED = "imported"

    FILLED, STOPPED = "filled", "stopped"

    slug = models.SlugField(unique=True)
    title = models.CharField(max_length=200)
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    design = models.CharField(max_length=200, default="between")
    simulated = models.BooleanField(default=False)
    credit = models.TextField(blank=True)

    instructions = models.TextField(blank=True)
    consent = models.TextField(blank=True, help_text="Empty where the study asks for no consent.")
    stored_procedure = OrderedJSONField(default=dict)
    context_fields = OrderedJSONField(default=list, help_text="The paths that contexts fill. Empty for the default.")
    completion_code = models.CharField(max_length=64, default=new_completion_code)
    tasks_per_annotator = models.PositiveIntegerField(default=25)
    lease_minutes = models.FloatField(default=30)
    seed = models.BigIntegerField(default=new_seed)

    stored_analysis = OrderedJSONField(default=dict)
    source_warnings = OrderedJSONField(default=list, help_text="What was noticed in imported files.")
    imported_conduct = OrderedJSONField(default=dict, help_text="How imported judgments were collected.")
    stopped_by = models.CharField(max_length=16, blank=True, help_text="Why a rule closed it.")
    may_grow = models.BooleanField(default=False, help_text="It sizes itself, and its rule has not ended it.")
    revision = models.PositiveIntegerField(default=0, help_text="Counts the changes that no tally counts.")

    pilot_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="pilots")
    rehearsal_of = models.ForeignKey("self", models.SET_NULL, null=True, related_name="rehearsal_copies")

    created_at = models.DateTimeField(auto_now_add=True)
    opened_at = models.DateTimeField(null=True)
    ids_purged_at = models.DateTimeField(null=True)
    archived_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True)

    objects = _StudyManager()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(tasks_per_annotator__gt=0, lease_minutes__gt=0), name="study_batches"),
            models.CheckConstraint(
                condition=Q(state__in=["draft", "imported"], opened_at=None)
                | Q(state__in=["open", "paused", "closed"], opened_at__isnull=False),
                name="study_opened_once_and_for_all",
            ),
        ]

    def __str__(self) -> str:
        return self.slug

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.pk is not None:
            unchanged = {name: getattr(self, name) for name in _FIXED_ONCE_OPENED}
            Study.objects.filter(pk=self.pk).exclude(**unchanged).refuse_if_opened()
        is_new = self.pk is None
        super().save(*args, **kwargs)
        if is_new and long_writes.current():
            long_writes.lock(self.pk)

    def count_change(self) -> None:
        """Makes the stored reports out of date, and says so once committed. Needs the study's lock."""
        Study.objects.filter(pk=self.pk).update(revision=F("revision") + 1)
        announce_change(self.pk)

    @property
    def status(self) -> str:
        """The state, or else `stopped` or `filled`. `filled` is never stored, since an exclusion can undo it."""
        return self.status_if(self.state == self.State.OPEN and self.tallies.filter(usable__lt=F("wanted")).exists())

    def status_if(self, is_short: bool) -> str:
        """The status, given whether any task is short of its N."""
        if self.state == self.State.CLOSED and self.stopped_by:
            return self.STOPPED
        if self.state == self.State.OPEN and not is_short and not self.may_grow:
            return self.STOPPED if self.procedure.adaptive or self.procedure.sizing else self.FILLED
        return self.state

    @cached_property
    def procedure(self) -> Procedure:
        return _procedure(self.procedure_json)

    @cached_property
    def procedure_json(self) -> str:
        """The stored procedure as text, which is the key of whatever is cached per procedure."""
        return json.dumps(self.stored_procedure)

    @property
    def analysis(self) -> AnalysisOptions:
        """The options of its report. They were checked before they were stored, and are JSON's own types."""
        return AnalysisOptions.model_construct(**self.stored_analysis)

    def set_analysis(self, **options: object) -> None:
        """Changes these options, without checking or saving them. An empty text stands for none."""
        changed = self.analysis.overridden(**options)
        self.stored_analysis = {name: None if value == "" else value for name, value in changed}

    def save_analysis(self, **options: object) -> None:
        """Changes these options and saves all of them, so the study must have been read under its lock."""
        self.set_analysis(**options)
        self.save(update_fields=["stored_analysis"])

    @cached_property
    def condition_looks(self) -> dict[str, Look]:
        """Each condition's readable name and colour."""
        return looks(self.conditions.values_list("name", flat=True))

    def categories(self) -> list[str]:
        return list(
            self.queries.exclude(category="").order_by("category").values_list("category", flat=True).distinct()
        )

    @property
    def consent_version(self) -> str:
        """The version that the researcher gave the consent form, or else a hash of its words."""
        procedure = self.procedure
        words = (self.consent, procedure.contact, procedure.ethics_approval, procedure.retention_days)
        return procedure.consent_version or hashlib.sha256(repr(words).encode()).hexdigest()[:8]

    @cached_property
    def optional_categories(self) -> list[str]:
        """The categories that an annotator may opt out of."""
        if not self.procedure.opt_out:
            return []
        categories = _fixed_categories(self, self.opened_at) if self.opened_at else _categories(self)
        return list(categories) if len(categories) > 1 else []

    def code_for(self, outcome: str) -> str:
        """Return the completion code for an outcome, or an empty text if it has none."""
        return self.procedure.codes.get(Outcome(outcome), self.completion_code if outcome in PAID_IN_FULL else "")

    @property
    def join_path(self) -> str:
        return reverse("collection:join", args=[self.slug])


_COLUMNS = Columns(Study, "study")


def _read(condition: str, value: object) -> tuple[Study, bool]:
    """Return the study that meets an SQL condition, and whether someone else's long write holds it against everyone."""
    hold = "(SELECT against FROM annotation_hold WHERE study_id = study.id)"
    sql = f"SELECT {_COLUMNS}, {hold} FROM annotation_study study WHERE deleted_at IS NULL AND {condition}"
    if (row := first_row(sql, value)) is None:
        raise Study.DoesNotExist
    return _COLUMNS.take(list(row)), row[-1] == long_writes.EVERYONE and not long_writes.current()


class Hold(models.Model):
    """On SQLite, marks a study that a long write has half changed (see `annotation.database.long_writes`)."""

    # No foreign key, since the write may delete the study.
    study_id = models.BigIntegerField(primary_key=True)
    against = models.CharField(max_length=16, help_text="Who must wait: researchers, or everyone.")


class Plan(models.Model):
    """A stored power analysis. The newest one set the study's N."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="plans")
    analysis = OrderedJSONField()
    created_at = models.DateTimeField(auto_now_add=True)


class ImportedFile(models.Model):
    """The hash of a file whose judgments were imported. With no annotator ids, nothing else would show a repeat."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="imported_files")
    digest = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="file_imported_once")]
