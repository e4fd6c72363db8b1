from django.apps import AppConfig


class AnalysisConfig(AppConfig):
    name = "analysis"

    def ready(self) -> None:
        # Models cannot be imported before the apps are ready.
        from analysis.tasks import on_data_changed
        from annotation.signals import data_changed

        data_changed.connect(on_data_changed)
