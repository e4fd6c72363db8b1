"""Stores an upload that has been read: in its study, in a new one, or in place of a draft's queries."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath

from django.db import transaction

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.exchange.sources import Source
from analysis.models import Import, Upload
from analysis.workbench.setup import new_studies
from analysis.workbench.uploads import replacement
from analysis.workbench.uploads.importer import import_sources
from annotation.database import long_writes
from annotation.files import problems
from annotation.files.inputs.input_file import InputFile
from annotation.models import Study
from annotation.studies import lifecycle
from annotation.team import audit

REPLACED = (
    "Replaced the queries: {added:,} added, {removed:,} removed, {changed:,} changed and {unchanged:,} as before."
)


@dataclass(frozen=True)
class Stored:
    study: Study
    added: dict[str, int]
    notes: list[str]
    record: Import | None = None
    differences: replacement.Differences | None = None


@contextmanager
def stored(upload: Upload, source: Source, file: InputFile, *, is_trial: bool = False) -> Iterator[Stored]:
    """The body runs in the same long write. If anything is refused, one error has every bad row."""
    with long_writes.long_write(), problems.gathering():
        study = upload.study or _new_study(upload, source)
        if upload.choices.get("replace"):
            result = _replaced(study, upload, source)
        else:
            # As with --order, one that is given with the file replaces the study's.
            options = {"order": source.settings.order} if upload.choices.get("order") and source.judgments else {}
            imported = import_sources(study.slug, [source], [file], upload.actor, options, is_trial=is_trial)
            notes = [*dict.fromkeys(imported.notes), *(notice.message for notice in imported.warnings)]
            result = Stored(study, imported.added, notes, imported.record)
        problems.stop_if_any()
        yield result


def tried(upload: Upload, source: Source, file: InputFile) -> Stored:
    """Returns what storing would do, or refuses as that would. It runs the same code, and rolls it back."""
    with stored(upload, source, file, is_trial=True) as result:
        transaction.set_rollback(True)
    return result


def title_of(upload: Upload, source: Source | None) -> str:
    """Returns the title of the study that the upload starts: as given, an export's own, or from the file's name."""
    words = PurePath(upload.name.removesuffix(".gz")).stem.replace("_", " ").strip()
    title = upload.choices.get("title", "").strip() or (source.title if source else "") or words or "Judgments"
    return str(title[: limits.NAME_CHARACTERS])


def _new_study(upload: Upload, source: Source) -> Study:
    if not source.judgments:
        raise InputError(f"{upload.name} holds no judgments. To collect some, start a study from a template.")
    assert upload.owner is not None
    title = title_of(upload, source)
    study = lifecycle.new_study(new_studies.free_slug(title), title=title)
    return new_studies.own(upload.owner, study, "from a file of judgments")


def _replaced(study: Study, upload: Upload, source: Source) -> Stored:
    study = lifecycle.locked_draft(study)
    if not source.queries:
        raise InputError(f"{upload.name} is not read as a list of queries. Choose “Queries” under “What it holds”.")
    found = replacement.differences(study, source.queries)
    replacement.replace(study, source.queries, found)
    audit.record(study, upload.actor, "replaced the queries", f"{upload.name}: {REPLACED.format(**found.counts)}")
    return Stored(study, {"queries": len(found.added)}, list(dict.fromkeys(source.notes)), differences=found)
