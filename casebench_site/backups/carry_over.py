"""What a restore must not undo: erasures, objections to them, and the record that a payment file was taken."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from django.db import connection
from django.utils import timezone

from analysis.common.vocabulary import counted, listing
from annotation.collection import erasure, pay
from annotation.models import Annotator, Event, Study, Withdrawal
from casebench_site.backups.schema import Table

_ACTOR = "restore"
# In SQL, since the database that is being replaced may be from an earlier release.
_PEOPLE = """
SELECT study.slug, person.pseudonym, person.finished_at FROM annotation_annotator person
JOIN annotation_study study ON study.id = person.study_id WHERE """
_ERASED = _PEOPLE + "person.erased_at IS NOT NULL"
_WITHDRAWING = _PEOPLE + "person.erasure_requested_at IS NOT NULL"
_FINISHED = _PEOPLE + "person.finished_at IS NOT NULL AND person.started_at IS NOT NULL AND NOT person.simulated"
_EXPORTS = """
SELECT study.slug, event.actor, event.detail, event.created_at FROM annotation_event event
JOIN annotation_study study ON study.id = event.study_id WHERE event.action = %s ORDER BY event.id"""
_OBJECTIONS = """
SELECT study.slug, person.pseudonym, event.detail, event.actor, event.created_at FROM annotation_event event
JOIN annotation_annotator person ON person.id = event.annotator_id
JOIN annotation_study study ON study.id = event.study_id
WHERE event.action = %s AND person.erased_at IS NULL ORDER BY event.id"""

# A study's slug, and a pseudonym in it.
Person = tuple[str, str]


@dataclass(frozen=True)
class Later:
    """What the database that is being replaced knew."""

    erased: Collection[Person] = ()
    withdrawing: Collection[Person] = ()
    finished: dict[Person, datetime] = field(default_factory=dict)
    exports: list[tuple[str, str, str, datetime]] = field(default_factory=list)
    slugs: set[str] = field(default_factory=set)
    objections: list[tuple[str, str, str, str, datetime]] = field(default_factory=list)


def read(tables: Collection[Table]) -> Later:
    """Before the tables are dropped."""
    if not any(table.name == Annotator._meta.db_table and "erased_at" in table.kinds for table in tables):
        return Later()
    with connection.cursor() as cursor:

        def rows(sql: str, *values: str) -> list[Any]:
            cursor.execute(sql, values or None)
            return list(cursor.fetchall())

        erased, withdrawing, finished = (
            {(slug, name): time for slug, name, time in rows(sql)} for sql in (_ERASED, _WITHDRAWING, _FINISHED)
        )
        slugs = {slug for (slug,) in rows("SELECT slug FROM annotation_study")}
        return Later(
            erased, withdrawing, finished, rows(_EXPORTS, pay.EXPORTED), slugs, rows(_OBJECTIONS, erasure.OBJECTED)
        )


def apply(later: Later, backed_up_at: datetime) -> list[str]:
    """Apply it to the restored data. Returns what the user must be told."""
    studies, notes = {study.slug: study for study in Study.objects.all()}, []
    # First, since the restored withdrawal may be past its time.
    if count := _object_again(later, backed_up_at):
        notes.append(f"Kept, since an owner objected to their erasure: the answers of {counted(count, 'annotator')}.")
    if count := _remove_again(later):
        notes.append(f"Erased again, or withheld until their erasure: the answers of {counted(count, 'annotator')}.")
    for slug, actor, detail, stored_time in later.exports:
        if slug in studies and (time := stored_time.replace(tzinfo=UTC)) > backed_up_at:
            event = Event.objects.create(study=studies[slug], actor=actor, action=pay.EXPORTED, detail=detail)
            Event.objects.filter(pk=event.pk).update(created_at=time)
    if lost := [person for person, time in later.finished.items() if time.replace(tzinfo=UTC) > backed_up_at]:
        notes.append(
            f"{counted(len(lost), 'person', 'people')} finished after the backup, in "
            f"{listing(sorted({slug for slug, _ in lost}))}, and the payment file here does not list them as owed. "
            "To pay them, restore the saved data into another CASEBENCH_HOME and write the file there."
        )
    if unknown := [slug for slug, study in studies.items() if study.opened_at and slug not in later.slugs]:
        notes.append(
            f"Nothing here records what happened after the backup in {listing(unknown)}. Repeat any later erasure, "
            "and compare the payment file with those that you have paid from."
        )
    return notes


def _object_again(later: Later, backed_up_at: datetime) -> int:
    """Returns how many of the backup's waiting withdrawals an owner has objected to since."""
    count = 0
    for slug, name, reason, actor, time in later.objections:
        waiting = Withdrawal.objects.filter(annotator__study__slug=slug, annotator__pseudonym=name)
        if time.replace(tzinfo=UTC) > backed_up_at and waiting.exists():
            erasure.object_to_erasure(Study.objects.get(slug=slug), name, reason, actor)
            count += 1
    return count


def _remove_again(later: Later) -> int:
    """Returns how many people the backup would have brought back."""
    count = 0
    for slug, name, pk in list(Annotator.objects.filter(erased_at=None).values_list("study__slug", "pseudonym", "pk")):
        person = Annotator.objects.filter(pk=pk)
        if (slug, name) in later.erased:
            erasure.erase(person.get(), _ACTOR)
            count += 1
        elif (slug, name) in later.withdrawing and person.filter(erasure_requested_at=None).update(
            erasure_requested_at=timezone.now()
        ):
            erasure.erase_if_due(person.get().study)
            count += 1
    return count
