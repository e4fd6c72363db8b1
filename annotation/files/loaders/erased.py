"""Keeps a file from bringing back someone who was erased from the study."""

from analysis.common.vocabulary import counted, listing
from annotation.collection import entry
from annotation.files.table import Table
from annotation.models import Study


def leave_out_erased(study: Study, table: Table) -> None:
    """Drops their rows, with a note. They are known by their pseudonym, or by the hash that erasure keeps of an id."""
    erased = set(study.annotators.exclude(erased_at=None).values_list("pseudonym", flat=True))
    if not erased:
        return
    erased |= entry.having_consented(study, set(table["annotator"]))
    if numbers := [number for number, name in zip(table.numbers, table["annotator"], strict=True) if name in erased]:
        table.keep([index for index, name in enumerate(table["annotator"]) if name not in erased])
        table.notes.append(
            f"{table.file}: {counted(len(numbers), 'row')} of erased annotators stayed out "
            f"({table.unit} {listing(numbers)})."
        )
