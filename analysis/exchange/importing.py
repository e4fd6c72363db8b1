"""Imports files into a study, all or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from analysis.exchange.dataset import ANALYSIS_OPTIONS, settings_of
from analysis.exchange.sources import Source, read_source
from analysis.stats.errors import InputError
from analysis.study_settings import change_settings
from annotation import studies
from annotation.loading.judgments import add_judgments
from annotation.loading.runs import add_runs
from annotation.loading.tasks import add_tasks
from annotation.models import Study


@dataclass(frozen=True)
class Imported:
    study: Study
    tasks: int
    judgments: int
    notes: list[str]


def import_paths(slug: str, paths: Sequence[Path], **options: object) -> Imported:
    """`options` set how the study is analysed."""
    # Everything is read and checked before the transaction, which on SQLite holds up every other writer.
    sources = [read_source(path) for path in paths]
    with transaction.atomic():
        title = next((source.title for source in sources if source.title), slug)
        study = Study.objects.filter(slug=slug).first() or studies.new_study(slug, title=title)
        study = Study.objects.locked(study.pk)
        Study.objects.filter(pk=study.pk).refuse_if_opened()
        tasks_before = study.tasks.count()
        for source in sources:
            add_tasks(study, source.tasks)
        judgments = sum(add_judgments(study, source.judgments) for source in sources if source.judgments)
        for source in sources:
            if source.annotators:
                add_runs(study, source.annotators)
            _adopt_settings(study, source)
        study.save()
        try:
            change_settings(study, options)
        except InputError as error:
            raise InputError(f"{', '.join(map(str, paths))}: {error}") from None
        tasks = study.tasks.count() - tasks_before
    return Imported(study, tasks, judgments, [note for source in sources for note in source.notes])


def _adopt_settings(study: Study, source: Source) -> None:
    unset = set(ANALYSIS_OPTIONS) - settings_of(study).model_dump(exclude_defaults=True).keys()
    for name, value in source.settings.model_dump(include=unset, exclude_defaults=True).items():
        setattr(study, name, value)
    study.credit = study.credit or source.credit
    for warning in source.settings.source_warnings:
        if warning.model_dump() not in study.source_warnings:
            study.source_warnings.append(warning.model_dump())
