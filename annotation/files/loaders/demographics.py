from analysis.common.errors import InputError
from analysis.common.vocabulary import counted, listing
from analysis.stats.spelling import folded
from annotation.files.demographics import questions
from annotation.files.table import Table
from annotation.models import Reply, Study


def add_demographics(study: Study, table: Table) -> int:
    """Takes a table from `clean_demographics`. Needs the study's lock. Returns how many replies were added."""
    # Nothing more is stored about someone who withdrew.
    present = study.recruiter_ids.filter(annotator__erased_at=None, annotator__erasure_requested_at=None)
    ids = dict(present.values_list("value", "annotator_id"))
    strangers = [number for number, name in zip(table.numbers, table["annotator"], strict=True) if name not in ids]
    if len(strangers) == len(table):
        reason = "Its recruiter ids were purged." if study.ids_purged_at else "Use the ids that they arrived with."
        raise InputError(f"{table.file}: no row names an annotator of this study. {reason}")
    if strangers:
        table.notes.append(
            f"{table.file}: {counted(len(strangers), 'row')} matched no annotator of this study and stayed out "
            f"({table.unit} {listing(strangers)})."
        )
    replies = Reply.objects.filter(annotator__study=study).values_list("annotator_id", "question", "text")
    stored = {(annotator, question): text for annotator, question, text in replies}
    spellings = {(question, folded(text)): text for (_, question), text in stored.items()}
    new = {}
    for question in questions(table):
        for index, (name, text) in enumerate(table.rows("annotator", question)):
            if not text or name not in ids:
                continue
            spelling = spellings.get((question, folded(text)), text)
            if (key := (ids[name], question)) not in stored:
                new[key] = Reply(annotator_id=ids[name], question=question, text=spelling)
            elif folded(stored[key]) != folded(text):
                problem = "the study has another reply from this annotator. Imports never overwrite; rename the column."
                table.refuse(index, question, problem)
    return len(Reply.objects.bulk_create(new.values(), batch_size=2000))
