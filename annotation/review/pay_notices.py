"""Tells a study's owners of deadlines for pay: on pages, in the status, and once by mail."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils import timezone

from analysis.common.vocabulary import counted
from annotation.collection import pay, retention
from annotation.models import Event, PayNotice, ProlificListing, Study
from annotation.recruiters.prolific import auto_approval
from annotation.team import mail

Kind = PayNotice.Kind
_SUBJECTS = {
    Kind.PURGE: "Pay people before their ids are deleted",
    Kind.AUTO_APPROVAL: "Prolific will soon approve submissions by itself",
}
_PAGES = {Kind.PURGE: "review:annotators", Kind.AUTO_APPROVAL: "prolific:study"}
# A claim on the mail that is this old belongs to a worker that died.
_ABANDONED_AFTER = timedelta(minutes=10)
_LONGEST_MAIL_PAUSE = timedelta(hours=1)


@dataclass(frozen=True)
class Reminder:
    study: Study
    kind: Kind
    message: str

    @property
    def path(self) -> str:
        """The page on which an owner deals with it."""
        return reverse(_PAGES[self.kind], args=[self.study.slug])


@dataclass(frozen=True)
class Notice(Reminder):
    day: date
    people: int

    def as_json(self) -> dict[str, object]:
        return {"code": self.kind.value, "date": self.day.isoformat(), "people": self.people, "message": self.message}


def of(study: Study) -> list[Notice]:
    """Return the notices that stand. They are worked out afresh, so one goes as soon as it is dealt with."""
    found = []
    if people := retention.unpaid_near_purge(study):
        day = retention.held_until(study).date()
        message = (
            f"Participant ids will be deleted on {day.day} {day:%B %Y}, and the pay of "
            f"{counted(people, 'person', 'people')} has been neither approved nor exported. "
            "Download the payment file before then."
        )
        found.append(Notice(study, Kind.PURGE, message, day, people))
    is_on_prolific = study.opened_at and study.procedure.recruiter["type"] == "prolific"
    listing = ProlificListing.objects.filter(study=study).first() if is_on_prolific else None
    if listing and (deadline := auto_approval.approaching(listing)):
        found.append(Notice(study, Kind.AUTO_APPROVAL, deadline.message, deadline.day, deadline.people))
    return found


def give(study: Study) -> None:
    """Record the notices that stand, and mail them. A purge waits for the record, so the worker calls this first."""
    notices, now = {notice.kind: notice for notice in of(study)}, timezone.now()
    records = {Kind(record.kind): record for record in study.pay_notices.all()}
    for kind, record in list(records.items()):
        if _is_spent(record, notices.get(kind)):
            records.pop(kind).delete()
        elif kind not in notices:
            _note_message(record, "")
    for kind, notice in notices.items():
        times = dict.fromkeys(("given_at", "checked_at", "mail_due_at"), now)
        record = records.get(kind) or PayNotice.objects.get_or_create(study=study, kind=kind, defaults=times)[0]
        _note_message(record, notice.message)
        if kind == Kind.PURGE:
            retention.count_notice_time(record)
        if mail.is_configured():
            _mail(record, notice)


def _note_message(record: PayNotice, message: str) -> None:
    if record.message != message:
        PayNotice.objects.filter(pk=record.pk).update(message=message)


def as_last_given(studies: Iterable[Study]) -> list[Reminder]:
    """Return the notices of many studies in one query, as the worker last found them."""
    exports = Event.objects.filter(study=OuterRef("study"), action=pay.EXPORTED, created_at__gt=OuterRef("checked_at"))
    standing = PayNotice.objects.filter(study__in=studies).exclude(message="").exclude(Exists(exports), kind=Kind.PURGE)
    return [Reminder(row.study, Kind(row.kind), row.message) for row in standing.select_related("study").order_by("pk")]


def _is_spent(record: PayNotice, notice: Notice | None) -> bool:
    """Whether the record has served its deadline and can go, so that owners are told anew of the next."""
    if record.kind == Kind.PURGE:
        return notice is None
    # One mail covers every submission that had been made by then.
    return notice is not None and notice.day - auto_approval.APPROVES_AFTER > record.given_at.date()


def _mail(record: PayNotice, notice: Notice) -> None:
    """Mail the notice to each owner who has not had it. After a failure the pauses double, up to an hour."""
    study, now = notice.study, timezone.now()
    if record.mail_due_at > now or not (owners := [u for u in mail.owners(study) if u.pk not in record.mailed]):
        return
    row = PayNotice.objects.filter(pk=record.pk)
    if not row.filter(mail_due_at=record.mail_due_at).update(mail_due_at=now + _ABANDONED_AFTER):
        return
    subject = f"{_SUBJECTS[notice.kind]}: {study.title}"
    for owner in owners:
        if mail.send(owner.email, subject, "team/pay_notice.txt", notice.path, notice=notice):
            record.mailed.append(owner.pk)
            row.update(mailed=record.mailed)
    row.update(mail_due_at=now + min(now - record.given_at, _LONGEST_MAIL_PAUSE))
