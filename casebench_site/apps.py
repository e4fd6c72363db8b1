from django.apps import AppConfig

from casebench_site.celery import app


class SiteConfig(AppConfig):
    name = "casebench_site"

    def ready(self) -> None:
        # Threads have no current Celery app of their own, and would otherwise get an unconfigured one.
        app.set_default()
