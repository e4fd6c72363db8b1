"""Which queries get contexts, and until when."""

from django.db.models import Exists, OuterRef, QuerySet

from analysis.common.errors import InputError
from analysis.models import Draft
from analysis.models.contexts import INTENDED_LABELS, barred_categories
from annotation.models import Query, Study, Task


def is_editable(study: Study) -> bool:
    return study.state == Study.State.DRAFT


def refuse_unless_editable(study: Study) -> None:
    if not is_editable(study):
        why = "has opened" if study.opened_at else "holds imported judgments"
        raise InputError(f"The study '{study}' {why}, so its contexts cannot change. Clone it, and work on the copy.")


def lock(study: Study) -> Study:
    """For any change, so that none slips past the study's opening. Only inside a transaction."""
    study = Study.objects.locked(study.pk)
    refuse_unless_editable(study)
    return study


def queries(study: Study) -> QuerySet[Query]:
    return study.queries.exclude(category__in=barred_categories(study)).order_by("pk")


def lacking(study: Study) -> list[tuple[int, str]]:
    """The query's primary key and the intended label of each context that has no draft."""
    return sorted((pk, label) for label in INTENDED_LABELS for pk in _bare(study, label).values_list("pk", flat=True))


def count_lacking(study: Study) -> int:
    return sum(_bare(study, label).count() for label in INTENDED_LABELS)


def lacks(study: Study, query_id: int, intended_label: str) -> bool:
    return _bare(study, intended_label).filter(pk=query_id).exists()


def _bare(study: Study, label: str) -> QuerySet[Query]:
    """With no draft, and no context from a file that a draft would replace."""
    drafted = Draft.objects.current().filter(query=OuterRef("pk"), intended_label=label)
    given = Task.objects.filter(query=OuterRef("pk"), condition__source__startswith=f"{label}_").exclude(context={})
    return queries(study).exclude(Exists(drafted)).exclude(Exists(given))
