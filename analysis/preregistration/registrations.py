"""Freezes a preregistration, and says how it stands."""

from typing import Any

from django.db.models import Sum

from analysis.common.errors import ByPlace, InputError, Place, copy_remedy, worded
from analysis.common.vocabulary import listing
from analysis.models import Registration
from analysis.preregistration import deviations
from analysis.preregistration.document import changed_since, document_of
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.design_schemas.preregistered import Document, RegistrationRecord, sha256
from annotation import interim
from annotation.database.long_writes import long_write
from annotation.models import Study
from annotation.team import audit, blinding

FROZE = "froze the preregistration"


def newest(study: Study) -> Registration | None:
    return Registration.objects.filter(slug=study.slug).last()


def frozen_text(study: Study) -> str | None:
    """Return the frozen document as JSON, or None. An imported study has the one that came with it, if intact."""
    if study.state == Study.State.IMPORTED:
        record = Conduct.model_validate(study.imported_conduct).preregistration
        return record.document if record and record.intact() else None
    return stored.document if (stored := newest(study)) else None


@long_write()
def freeze(study: Study, actor: str) -> None:
    """Freeze a draft's preregistration. If the draft has changed since an earlier version, this replaces that."""
    study = Study.objects.locked(study.pk)
    if study.state != Study.State.DRAFT:
        raise InputError(f"The study '{study}' is past its draft, so it is too late to preregister. Work on a copy.")
    if newest(study) is None or changes(study):
        _store(study, actor)


def freeze_at_opening(study: Study, actor: str, **_: object) -> None:
    """Freeze the preregistration of a study that is opening, or check that its frozen one still describes it.

    It runs under the study's lock, and an InputError undoes the opening.
    """
    if newest(study) is None:
        if study.procedure.preregistration:
            _store(study, actor)
    elif study.procedure.preregistration is None:
        raise InputError(
            f"The study '{study}' has a frozen preregistration, which its settings no longer have. "
            "Put that key back, or run a copy without it: ",
            copy_remedy(study),
        )
    elif changed := changes(study):
        raise InputError(
            f"The study '{study}' has changed since its preregistration was frozen: {listing(changed)}. "
            "Undo that, or freeze a new version on the Preregistration tab",
            ByPlace(command=f", or by: casebench study freeze {study}", page="."),
        )


def changes(study: Study) -> list[str]:
    """Return the names of the parts in which a draft differs from its frozen version."""
    stored = newest(study)
    return changed_since(Document.model_validate_json(stored.document), document_of(study)) if stored else []


def status(study: Study) -> dict[str, Any]:
    """Return how the preregistration stands, as the JSON of the commands and the API."""
    text, changed, problem = frozen_text(study), [], None
    document = Document.model_validate_json(text) if text else None
    if study.state == Study.State.DRAFT and (document or study.procedure.preregistration):
        try:
            present = document_of(study)
            changed = changed_since(document, present) if document else []
        except InputError as error:
            problem = worded(error, Place.PAGE)
    return {
        "slug": study.slug,
        "sha256": text and sha256(text),
        "frozen_at": document and document.frozen_at,
        "replaces": document.replaces if document else [],
        "changed_since": changed,
        "problem": problem,
        "blind": blinding.is_blind(study),
    }


def record(study: Study) -> RegistrationRecord | None:
    """Return what a report needs to know of the study's preregistration, or None if it has none."""
    if study.procedure.preregistration is None or (stored := newest(study)) is None:
        return None
    is_closed = study.state == Study.State.CLOSED
    return RegistrationRecord(
        document=stored.document,
        sha256=stored.sha256,
        judgments=study.tallies.aggregate(total=Sum("usable", default=0))["total"],
        collecting=not is_closed and interim.is_unfinished(study),
        stopped_by_rule=is_closed and bool(study.stopped_by),
        settings_changed=deviations.settings_changed(study),
        deviations=deviations.deviations(study),
    )


def _store(study: Study, actor: str) -> None:
    earlier = Registration.objects.filter(slug=study.slug).values_list("sha256", flat=True)
    text = document_of(study, earlier).canonical()
    stored = Registration.objects.create(slug=study.slug, document=text, sha256=sha256(text))
    audit.record(study, actor, FROZE, f"SHA-256 {stored.sha256}")
    study.count_change()
