"""Takes an erased annotator out of the files that were uploaded to their study."""

import json
from collections.abc import Sequence

from analysis.models import Upload, UploadContent
from annotation.models import Study
from annotation.team import audit

_DISCARDED = (
    "This file was discarded, since it may name someone who has been erased. Take them out and upload it again."
)
# Searching more would hold the study's lock for too long.
_MOST_BYTES_SEARCHED = 8 * 1024 * 1024
_ZIP_OR_GZIP = (b"PK", b"\x1f\x8b")
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252")


def forget(study: Study, names: Sequence[str], **_: object) -> None:
    """Empties each file that is not yet imported and may hold one of the names. Runs under the study's lock."""
    for upload in study.uploads.all():
        row = Upload.objects.filter(pk=upload.pk)
        if upload.state == Upload.State.DONE:
            if _holds(json.dumps([upload.preview, upload.choices, upload.result]).encode(), names):
                row.update(preview={}, choices={}, result={**upload.result, "notes": []})
        elif _may_name(upload, names):
            # Without its claim, a worker that has the file open stores nothing.
            row.update(state=Upload.State.FAILED, claimed_at=None, preview={}, choices={}, problems=[_DISCARDED])
            UploadContent.objects.filter(upload=upload).update(content=b"")
            audit.record(study, "erasure", "discarded an upload", upload.name)


def _may_name(upload: Upload, names: Sequence[str]) -> bool:
    """A large or packed file is not searched, and is kept only if its preview found nothing about people."""
    if upload.size <= _MOST_BYTES_SEARCHED:
        content = upload.read()
        if not content.startswith(_ZIP_OR_GZIP):
            return _holds(content, names)
    found = upload.preview.get("holds")
    return upload.problems != [_DISCARDED] and (not found or "judgments" in found or "replies" in found)


def _holds(content: bytes, names: Sequence[str]) -> bool:
    spellings = {spelling for name in names for spelling in (name, json.dumps(name)[1:-1], name.replace('"', '""'))}
    return any(text.encode(encoding, "replace") in content for text in spellings for encoding in _ENCODINGS)
