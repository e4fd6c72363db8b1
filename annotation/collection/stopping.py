"""What happens when a rule ends collection. Viewers of a blind study read `message`, so it gives no result away."""

from functools import partial

from django.db import transaction
from django.urls import reverse

from annotation.collection import recruiters
from annotation.models import Study
from annotation.team import audit, mail

ACTOR = "stopping rule"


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


@transaction.atomic
def announce(study: Study, message: str) -> None:
    """Logs that a study is `stopped`, has its recruiter paused and mails its owners. Takes the study's lock.

    A second call does nothing, unless the study has taken someone new since. Owners get one mail in any case.
    """
    study = Study.objects.locked(study.pk)
    earlier = study.events.filter(action=Study.STOPPED).first()
    if earlier and not study.annotators.filter(started_at__gt=earlier.created_at).exists():
        return
    audit.record(study, ACTOR, Study.STOPPED, message)
    recruiters.of(study).pause_soon(study)
    if not earlier and mail.is_configured():
        transaction.on_commit(partial(_mail_owners, study, message), robust=True)


def _mail_owners(study: Study, message: str) -> None:
    subject, path = f"The study '{study}' has stopped", reverse("reports:study", args=[study.slug])
    for owner in mail.owners(study):
        if not mail.send(owner.email, subject, "team/stopped.txt", path, title=study.title, message=message):
            audit.record(study, ACTOR, "could not email an owner")
