from django.apps import AppConfig
from django.db.models.signals import pre_migrate

from annotation import signals
from annotation.database import long_writes


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        # Models cannot be imported before the apps are ready.
        from annotation.collection import recruiters
        from annotation.jobs.dispatch import discover
        from annotation.recruiters.links import Anonymous, Invitations, Link
        from annotation.recruiters.prolific import account
        from annotation.recruiters.prolific.recruiter import Prolific

        discover(self)
        recruiters.TYPES.update(link=Link, anonymous=Anonymous, invitations=Invitations, prolific=Prolific)
        signals.team_changed.connect(account.on_team_changed)
        # Its log is written for the tables as they stand.
        pre_migrate.connect(long_writes.take_back_abandoned, sender=self)
