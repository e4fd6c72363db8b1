"""One task: what annotators saw, and what they and the judges said."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from analysis.common.vocabulary import USABLE
from analysis.exchange.conduct import conduct_of
from analysis.reports.presentation.judges.disagreements import stated_value
from analysis.reports.presentation.numbers import percent, whole
from analysis.reports.presentation.sections import MOST_ROWS, TextTable, first_of
from analysis.stats.design_schemas.conduct import ADAPTIVE
from annotation.collection.display import material
from annotation.models import Study
from annotation.team import guards


@require_safe
@never_cache
def task(request: HttpRequest, study: Study) -> HttpResponse:
    """Show one task. It is named in the query string, since a query's id may hold any character."""
    query_id, condition = (request.GET.get(name, "").replace("\0", "") for name in ("query_id", "condition"))
    shown = get_object_or_404(study.tasks, query__key=query_id, condition__name=condition)
    usable = shown.judgments.filter(status=USABLE)
    votes = dict(usable.values_list("label").annotate(n=Count("pk")).order_by("-n", "label"))
    counts = [[label, whole(count), percent(count / sum(votes.values()))] for label, count in votes.items()]
    is_adaptive = ADAPTIVE in conduct_of(study).marks
    columns = slice(2 if is_adaptive else 3)
    headings = {"annotator__pseudonym": "Annotator", "label": "Label", "status": "Status"}
    judgments = shown.judgments.order_by("pk")
    # People write about themselves in comments, so viewers get none.
    if guards.roles(request)["can_edit"]:
        headings["comment"], judgments = "Comment", judgments.order_by("-comment", "pk")
    rows = [[who or "unidentified", *cells] for who, *cells in judgments.values_list(*headings)[:MOST_ROWS]]
    predictions = shown.predictions.select_related("judge").order_by("judge__removed", "judge__name", "judge__method")
    context = {
        "study": study,
        "task": shown,
        "conditions": shown.query.tasks.order_by("condition_id").values_list("condition__name", flat=True),
        "material": material(shown),
        "votes": TextTable(["Label", "Usable judgments", "Share"][columns], [row[columns] for row in counts]),
        "is_adaptive": is_adaptive,
        "judgments": TextTable(list(headings.values()), rows, len(headings)),
        "predictions": [(row, stated_value(row)) for row in predictions[:MOST_ROWS]],
        "cut": first_of(judgments.count()),
    }
    return render(request, "reports/task.html", context)
