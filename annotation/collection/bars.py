"""A study's `bar` lists earlier studies whose annotators may not take part. This says whether that can work.

People are recognised by the keyed hashes of their ids, which a purge keeps for as long as they are needed.
"""

from collections.abc import Mapping

from annotation.models import Arrival, Study
from annotation.specification.procedure import Procedure
from annotation.team import audit

# The other recruiters give each run a new id, which no other study can know.
RECRUITERS_WITH_LASTING_IDS = ("link", "prolific")


def has_lasting_ids(procedure: Procedure) -> bool:
    return procedure.recruiter["type"] in RECRUITERS_WITH_LASTING_IDS


def has_forgotten_people(study: Study) -> bool:
    """Whether a purge has taken the hashes of people who consented."""
    return bool(study.ids_purged_at) and study.arrivals.filter(fate=Arrival.Fate.CONSENTED, digest=None).exists()


def must_recognise_people(study: Study) -> bool:
    """Whether the hashes are still needed: this study, or one that bars its annotators, may still admit someone."""
    if not has_lasting_ids(study.procedure):
        return False
    if study.state != Study.State.CLOSED:
        return True
    others = Study.objects.exclude(state=Study.State.CLOSED, ids_purged_at__isnull=False).only("stored_procedure")
    return any(study.slug in other.procedure.bar and has_lasting_ids(other.procedure) for other in others)


def barring(study: Study) -> list[Study]:
    """The other studies whose `bar` names this one."""
    procedures = Study.objects.exclude(pk=study.pk).values_list("pk", "stored_procedure").iterator(200)
    found = [pk for pk, stored in procedures if study.slug in stored.get("bar", ())]
    return list(Study.objects.filter(pk__in=found).order_by("pk"))


def lock_with_barring(study: Study) -> tuple[Study, list[Study]]:
    """Lock the study and the drafts that bar it, oldest first. Returns it afresh, and all that bar it."""
    for pk in sorted([study.pk, *(other.pk for other in barring(study) if not other.opened_at)]):
        Study.objects.locked(pk)
    study = Study.objects.get(pk=study.pk)
    return study, barring(study)


def replace(draft: Study, old: str, new: str | None, actor: str) -> None:
    """Put another slug in place of one in a locked draft's `bar`, or with None take it out."""
    slugs = dict.fromkeys(new if slug == old else slug for slug in draft.procedure.bar)
    changed = draft.stored_procedure | {"bar": [slug for slug in slugs if slug not in (None, draft.slug)]}
    Study.objects.filter(pk=draft.pk).update(stored_procedure=changed)
    audit.record(draft, actor, "changed the set-up", f"bar: {old} was {f'renamed to {new}' if new else 'deleted'}")


def barred_by(*procedures: Procedure) -> dict[str, Study]:
    """The studies that any of these bars, by slug."""
    return Study.objects.in_bulk({slug for procedure in procedures for slug in procedure.bar}, field_name="slug")


def problems(procedure: Procedure, known: Mapping[str, Study] | None = None) -> dict[str, str]:
    """For each study in `bar` whose annotators cannot be kept out, a sentence that says why."""
    known = barred_by(procedure) if known is None else known
    reasons = {slug: _obstacle(procedure, known.get(slug)) for slug in procedure.bar}
    return {
        slug: f"The annotators of '{slug}' cannot be kept out, since {why}." for slug, why in reasons.items() if why
    }


def _obstacle(procedure: Procedure, earlier: Study | None) -> str:
    if earlier is None:
        return "that study is not here"
    if not has_lasting_ids(procedure):
        return f"this study's recruiter, {procedure.recruiter['type']}, gives each run a new id"
    if not has_lasting_ids(earlier.procedure):
        return f"that study's recruiter, {earlier.procedure.recruiter['type']}, gives each run a new id"
    if has_forgotten_people(earlier):
        return f"the ids of '{earlier}' have been purged"
    if earlier.state == Study.State.IMPORTED and not earlier.recruiter_ids.exists():
        return "its file gave no annotator ids"
    return ""
