from django.apps import AppConfig
from django.db.models.signals import pre_migrate

from annotation.database import long_writes


class AnnotationConfig(AppConfig):
    name = "annotation"

    def ready(self) -> None:
        # Its log is written for the tables as they stand.
        pre_migrate.connect(long_writes.take_back_abandoned, sender=self)
