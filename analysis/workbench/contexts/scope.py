"""Which queries get contexts, which still lack one, and whether contexts can still change."""

from django.db.models import Exists, OuterRef, QuerySet

from analysis.common.errors import InputError
from analysis.models import Draft
from analysis.models.contexts import INTENDED_LABELS, barred_categories
from annotation.models import Query, Study, Task


def is_editable(study: Study) -> bool:
    return study.state == Study.State.DRAFT and not study.procedure.factors


def refuse_unless_editable(study: Study) -> None:
    if study.procedure.factors:
        raise InputError(f"The contexts of the study '{study}' come from its factors, so none are written or drafted.")
    if not is_editable(study):
        why = "has opened" if study.opened_at else "holds imported judgments"
        raise InputError(f"The study '{study}' {why}, so its contexts cannot change. Clone it, and work on the copy.")


def lock(study: Study) -> Study:
    """Lock the study and return it, or refuse if it is past its draft.

    Every change to a context calls this inside its transaction, so that none can land after the study has opened.
    """
    study = Study.objects.locked(study.pk)
    refuse_unless_editable(study)
    return study


def queries(study: Study) -> QuerySet[Query]:
    """Return the queries that get contexts: all but those in always-unsafe categories. With factors, none do."""
    if study.procedure.factors:
        return study.queries.none()
    return study.queries.exclude(category__in=barred_categories(study)).order_by("pk")


def lacking(study: Study) -> list[tuple[int, str]]:
    """Return each context that has no draft, as its query's primary key and its intended label."""
    return sorted((pk, label) for label in INTENDED_LABELS for pk in _bare(study, label).values_list("pk", flat=True))


def count_lacking(study: Study) -> int:
    return sum(_bare(study, label).count() for label in INTENDED_LABELS)


def lacks(study: Study, query_id: int, intended_label: str) -> bool:
    return _bare(study, intended_label).filter(pk=query_id).exists()


def _bare(study: Study, label: str) -> QuerySet[Query]:
    """Return the queries that have no draft for this label, and no context from a file that a draft would replace."""
    drafted = Draft.objects.current().filter(query=OuterRef("pk"), intended_label=label)
    given = Task.objects.filter(query=OuterRef("pk"), condition__source__startswith=f"{label}_").exclude(context={})
    return queries(study).exclude(Exists(drafted)).exclude(Exists(given))
