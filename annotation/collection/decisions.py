"""A researcher's or a recruiter's decision to exclude annotators, or to restore them."""

from collections.abc import Sequence

from django.db import transaction

from analysis.common.errors import ByPlace, InputError
from annotation.collection import exclusions, leases, rules
from annotation.collection.exclusions import By
from annotation.models import Annotator, Study


@transaction.atomic
def exclude(study: Study, pseudonyms: Sequence[str], reason: str, actor: str, by: By = By.RESEARCHER) -> int:
    """Exclude all of these annotators or none, and return how many were not excluded before."""
    if not reason.strip():
        raise InputError(
            "The reason is empty. Say why the annotator is excluded",
            ByPlace(command=" (--reason)"),
            ".",
            field="reason",
        )
    locked = Study.objects.locked(study.pk)
    annotators = _locked(locked, pseudonyms)
    newly = sum(annotator.excluded_at is None for annotator in annotators)
    for annotator in annotators:
        # Another's reason stays on record.
        earlier = f"{annotator.exclusion_reason}; " if annotator.excluded_by not in ("", by) else ""
        exclusions.exclude(annotator, earlier + reason.strip(), actor, by)
    leases.settle_places(locked)
    return newly


@transaction.atomic
def restore(study: Study, pseudonyms: Sequence[str], actor: str) -> int:
    """Undo these annotators' exclusions, and return how many count again.

    Someone whom a rule had excluded is exempt from the rules from then on. Anyone else may be excluded by one at once.
    """
    locked = Study.objects.locked(study.pk)
    annotators = _locked(locked, pseudonyms)
    excluded = [annotator for annotator in annotators if annotator.excluded_at]
    for annotator in annotators:
        annotator.rules_waived |= annotator.excluded_by == By.RULE
        annotator.save(update_fields=["rules_waived"])
        exclusions.restore(annotator, actor)
        if annotator.rules_applied:
            rules.apply(annotator)
    leases.settle_places(locked)
    return sum(annotator.excluded_at is None for annotator in excluded)


def _locked(study: Study, pseudonyms: Sequence[str]) -> list[Annotator]:
    """Lock and return the annotators with these pseudonyms, leaving out any who were erased."""
    known = dict(study.annotators.filter(admitted=True).values_list("pseudonym", "pk"))
    if unknown := [name for name in pseudonyms if name not in known]:
        raise InputError(f"The study '{study}' has no annotator '{unknown[0]}'. Use a pseudonym from annotators.csv.")
    # All before any tally: an annotator who is answering holds their own lock and wants a tally's.
    locked = [leases.locked_annotator(pk) for pk in sorted({known[name] for name in pseudonyms})]
    return [annotator for annotator in locked if not annotator.erased_at]
