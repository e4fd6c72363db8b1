"""A study's `bar` lists earlier studies whose annotators may not take part. This says whether that can work.

People are recognised by the keyed hashes of their ids, which a purge keeps for as long as they are needed.
"""

from annotation.models import Arrival, Study
from annotation.specification.procedure import Procedure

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


def problems(procedure: Procedure) -> dict[str, str]:
    """For each study in `bar` whose annotators cannot be kept out, a sentence that says why."""
    known = Study.objects.in_bulk(procedure.bar, field_name="slug")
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
