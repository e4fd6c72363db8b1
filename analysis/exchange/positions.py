"""Where in its run each judgment was given. Only a counterbalanced study's analysis needs it, so only that pays."""

from django.db.models import F, OuterRef, Subquery
from django.db.models.expressions import Combinable

from analysis.stats.designs.conduct import COUNTERBALANCED
from annotation.models import Assignment, Study


def position_of_judgments(study: Study) -> Combinable | None:
    if COUNTERBALANCED not in study.design:
        return None
    if not study.opened_at:
        return F("imported_position")
    # By query, since that and the annotator have an index.
    page = Assignment.objects.filter(annotator=OuterRef("annotator"), query=OuterRef("task__query"))
    return Subquery(page.values("position"))
