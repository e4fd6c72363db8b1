"""Keeps a file from bringing back someone who was erased from the study."""

from analysis.common.vocabulary import counted, listing
from annotation.files.tables.table import Table
from annotation.models import Arrival, Study


def leave_out_erased(study: Study, table: Table) -> None:
    """Drops their rows, with a note. They are known by their pseudonym, or by the hash that erasure keeps of an id."""
    erased = set(study.annotators.exclude(erased_at=None).values_list("pseudonym", flat=True))
    if not erased:
        return
    # In an imported study, only erasure leaves a record of consent.
    digests = set(study.arrivals.filter(fate=Arrival.Fate.CONSENTED).values_list("digest", flat=True))
    erased |= {name for name in set(table["annotator"]) if Arrival.digest_of(study, name) in digests}
    if numbers := [number for number, name in zip(table.numbers, table["annotator"], strict=True) if name in erased]:
        table.keep([index for index, name in enumerate(table["annotator"]) if name not in erased])
        table.notes.append(
            f"{table.file}: {counted(len(numbers), 'row')} of erased annotators stayed out "
            f"({table.unit} {listing(numbers)})."
        )
