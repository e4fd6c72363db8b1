"""The life of an upload: received, previewed, imported, cleared away."""

from collections.abc import Mapping
from datetime import timedelta
from typing import IO, Any

from django.db.models import F, QuerySet
from django.utils import timezone

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.models import Upload, UploadContent
from analysis.workbench.uploads import previews
from analysis.workbench.uploads.importer import import_sources
from annotation.database import long_writes
from annotation.database.bulk import in_parts
from annotation.database.outages import is_outage
from annotation.files import problems
from annotation.files.problems import BadRowsError
from annotation.files.tables.table import column_name
from annotation.jobs.runner import FAST, MOST_CRASHES, ClaimLostError, Runner
from annotation.models import Study
from annotation.team import audit

State = Upload.State
TOO_LARGE = "The file is over the limit of 100 MB per upload. Split it, or import it on the command line."
KEPT_FOR = timedelta(days=1)
_PIECE_BYTES = 2 * 1024**2
# Up to here a file takes a second or two, and nobody need wait for a worker. Packed, it may be far larger.
_SMALL_BYTES, _SMALL_PACKED_BYTES = 512 * 1024, 32 * 1024
_OUTDATES = {
    "file": ("sheet", "header_row", "columns", "safe_value"),
    "sheet": ("header_row", "columns", "safe_value"),
    "header_row": ("columns", "safe_value"),
    "kind": ("columns", "safe_value"),
}


class UploadRunner(Runner[Upload]):
    """Reads a file for its preview, or imports it. One runs at a time, since each is held in memory whole."""

    model, name, noun = Upload, "upload", "upload"
    queue = FAST
    given_up = f"Its worker stopped {MOST_CRASHES} times, perhaps for lack of memory. Split the file."

    def work(self) -> None:
        upload = self.job
        if long_writes.wait_for(upload.study_id):
            upload.study.refresh_from_db()
        if upload.state == State.READING:
            preview, found = previews.preview(upload)
            self.end(State.PREVIEWED, preview=preview, problems=found)
        else:
            self._import(upload)

    def _import(self, upload: Upload) -> None:
        reading = previews.reading_of(upload)
        source = previews.checked_source(upload.study, reading)
        source.credit = upload.choices.get("credit", source.credit)
        with long_writes.long_write(), problems.gathering():
            imported = import_sources(upload.study.slug, [source], [reading.file])
            notes = [*dict.fromkeys(imported.notes), *(notice.message for notice in imported.warnings)]
            result = {"added": imported.added, "notes": notes}
            # The file and its examples may hold recruiters' ids, and have no further use.
            preview = upload.preview | {
                "columns": [row | {"examples": []} for row in upload.preview.get("columns", ())]
            }
            long_writes.finish_at_once()
            if not self.end(State.DONE, result=result, preview=preview, problems=[]):
                raise ClaimLostError
            audit.record(
                upload.study, upload.actor, "imported a file", f"{upload.name}: {previews.added(imported.added)}"
            )
        _wipe(upload.pieces.all())

    def fail(self, error: Exception) -> None:
        if is_outage(error):
            self.end(self.job.state, crashes=F("crashes") + 1)
        elif isinstance(error, InputError):
            self.end(
                State.FAILED, problems=(error if isinstance(error, BadRowsError) else BadRowsError([error])).messages
            )
        else:
            # Its own message could name a path on the server.
            message = f"The file could not be read ({type(error).__name__}). The server's log has the details."
            self.end(State.FAILED, problems=[message])

    @classmethod
    def tidy(cls) -> None:
        """Clears away old uploads, and the files of those that were imported."""
        # Looking first saves taking SQLite's write lock every few seconds.
        if (old := Upload.objects.filter(created_at__lte=timezone.now() - KEPT_FOR)).exists():
            _remove(old)
        # A crash can come between an import and the wiping of its file.
        _wipe(UploadContent.objects.filter(upload__state=State.DONE))


class TooLargeError(InputError):
    http_status = 413


def receive(study: Study, name: str, file: IO[bytes], actor: str, choices: Mapping[str, Any]) -> Upload:
    content = file.read(limits.UPLOAD_BYTES + 1)
    if len(content) > limits.UPLOAD_BYTES:
        raise TooLargeError(TOO_LARGE)
    name = "".join(filter(str.isprintable, name.replace("\\", "/").rpartition("/")[2])).strip(". ")[-200:]
    with long_writes.long_write_if(is_large := len(content) > _PIECE_BYTES):
        if is_large:
            # So that no worker reads it before it is whole.
            long_writes.hold(study.pk)
        upload = study.uploads.create(name=name or "upload", size=len(content), actor=actor, choices=dict(choices))
        for start in range(0, len(content), _PIECE_BYTES):
            upload.pieces.create(content=content[start : start + _PIECE_BYTES])
    return _set_going(upload)


def choose(upload: Upload, changes: Mapping[str, Any]) -> Upload:
    """`columns` adds to those chosen before."""
    choices = dict(upload.choices)
    for name, outdated in _OUTDATES.items():
        if name in changes and changes[name] != choices.get(name, upload.preview.get(name)):
            choices = {key: value for key, value in choices.items() if key not in outdated}
    columns = {column_name(name): role for name, role in changes.get("columns", {}).items()}
    earlier = choices.get("columns", {})
    if {"label", "votes", "value"} & {*columns.values(), *map(earlier.get, columns)}:
        choices.pop("safe_value", None)
    # A header that the file does not have would otherwise be an error for ever.
    if upload.problems and not upload.preview.get("columns"):
        earlier = {}
    earlier = {column_name(name): role for name, role in earlier.items()}
    return _move(upload, State.READING, choices=choices | dict(changes) | {"columns": earlier | columns})


def start_import(upload: Upload, actor: str, credit: str | None = None) -> Upload:
    """Queues the import of a previewed file, and returns the upload as it then stands. Harmless to repeat."""
    if upload.state in (State.IMPORTING, State.DONE):
        return upload
    if upload.state == State.PREVIEWED and upload.preview["questions"]:
        raise InputError(" ".join(map(previews.asked, upload.preview["questions"])))
    if upload.state == State.PREVIEWED and upload.problems:
        raise BadRowsError(upload.problems)
    choices = upload.choices if credit is None else upload.choices | {"credit": credit}
    return _move(upload, State.IMPORTING, actor=actor, choices=choices)


def discard(upload: Upload) -> None:
    if upload.state == State.IMPORTING:
        raise InputError("This file is being imported. Wait until that has ended.")
    _remove(Upload.objects.filter(pk=upload.pk))


def _remove(uploads: QuerySet[Upload]) -> None:
    _wipe(UploadContent.objects.filter(upload__in=uploads))
    uploads.delete()


def _wipe(pieces: QuerySet[UploadContent]) -> None:
    for piece in in_parts(pieces, 1):
        piece.delete()


def _move(upload: Upload, state: str, **fields: Any) -> Upload:
    if not UploadRunner.retry(
        Upload.objects.filter(pk=upload.pk).exclude(state=State.DONE), state, problems=[], **fields
    ):
        done = upload.state == State.DONE
        raise InputError("This file has been imported." if done else "This file is still being read. Try again soon.")
    return _set_going(upload)


def _set_going(upload: Upload) -> Upload:
    """A large file is left for a worker, which looks for such jobs every few seconds."""
    is_packed = upload.name.lower().endswith((".zip", ".xlsx", ".gz"))
    if upload.size <= (_SMALL_PACKED_BYTES if is_packed else _SMALL_BYTES):
        UploadRunner.run(upload.pk, out_of_turn=True)
    upload.refresh_from_db()
    return upload
