"""What happens when a rule ends collection. Viewers of a blind study read `message`, so it gives no result away."""

from functools import partial

from django.db import transaction
from django.urls import reverse

from analysis.stats.schemas import Notice
from annotation.collection import recruiters
from annotation.models import Study
from annotation.team import audit, mail

ACTOR, SIZING = "stopping rule", "sizing rule"
RAISED = "raised the ceiling"


@transaction.atomic
def stop(study: Study, reason: str, message: str) -> None:
    """Turns newcomers away for good, while those at work finish. Takes the study's lock."""
    study = Study.objects.locked(study.pk)
    if study.stopped_by:
        return
    study.state, study.stopped_by = Study.State.CLOSED, reason
    study.save(update_fields=["state", "stopped_by"])
    study.count_change()
    announce(study, message)


def announce(study: Study, message: str, actor: str = ACTOR) -> None:
    """Logs that a study is `stopped`, has its recruiter paused and mails its owners. Takes the study's lock.

    A second call does nothing, unless the study has taken someone new since. Owners are mailed again only if
    they had raised its ceiling.
    """
    if not _has_news(study):
        return
    with transaction.atomic():
        study = Study.objects.locked(study.pk)
        if study.may_grow or not _has_news(study):
            return
        before = study.events.filter(action__in=(Study.STOPPED, RAISED)).values_list("action", flat=True).first()
        audit.record(study, actor, Study.STOPPED, message)
        recruiters.of(study).update_soon(study)
        if before != Study.STOPPED and mail.is_configured():
            transaction.on_commit(partial(_mail_owners, study, "has stopped", "stopped", message), robust=True)


def _has_news(study: Study) -> bool:
    earlier = study.events.filter(action=Study.STOPPED).first()
    return earlier is None or study.annotators.filter(started_at__gt=earlier.created_at).exists()


def warn_once(study: Study, warning: Notice) -> None:
    """Logs a warning of the sizing rule and mails it to the owners, unless they had it since the last raise."""
    action = f"warned: {warning.code.replace('_', ' ')}"
    latest = study.events.filter(action__in=(action, RAISED)).values_list("action", flat=True)
    if latest.first() == action:
        return
    with transaction.atomic():
        Study.objects.locked(study.pk)
        if latest.first() != action:
            audit.record(study, SIZING, action, warning.message)
            if mail.is_configured():
                send = partial(_mail_owners, study, "needs your attention", "warned", warning.message)
                transaction.on_commit(send, robust=True)


def _mail_owners(study: Study, news: str, template: str, message: str) -> None:
    subject, path = f"The study '{study}' {news}", reverse("reports:study", args=[study.slug])
    for owner in mail.owners(study):
        if not mail.send(owner.email, subject, f"team/{template}.txt", path, title=study.title, message=message):
            audit.record(study, ACTOR, "could not email an owner")
