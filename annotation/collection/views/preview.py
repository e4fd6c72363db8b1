from itertools import cycle, islice

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from analysis.common import limits
from annotation.collection import calibration, right_answers, vignette_examples
from annotation.collection.display import consent_facts, material
from annotation.collection.run_state import TaskPage
from annotation.collection.views.pages import show_material
from annotation.collection.vignette_sets import Size
from annotation.models import Condition, Exercise, Study, Task


@require_safe
def preview(request: HttpRequest, slug: str, condition: int, number: int) -> HttpResponse:
    """A researcher's look at a task page. It stores nothing."""
    own = get_object_or_404(Condition.objects.select_related("study"), study__slug=slug, pk=condition)
    tasks = own.tasks.select_related("query", "study")
    examples = _examples(own.study) if own.study.procedure.factors and not own.study.opened_at else []
    total = len(examples) or tasks.count()
    if not 1 <= number <= total:
        raise Http404
    following = reverse("collection:preview", args=[slug, condition, number % total + 1])
    # By its key first, or the database would sort every task's whole context.
    keys = tasks.order_by("query_id", "pk").values_list("pk", flat=True)
    task = examples[number - 1] if examples else tasks.get(pk=keys[number - 1])
    systems = task.pairs[0] if task.pairs else list(task.responses)[:2]
    page = TaskPage(material(task, systems=systems), number, total)
    return show_material(task.study, "task", page=page, material=page.material, action=following, preview=True)


def _examples(study: Study) -> list[Task]:
    """A batch like those that a factorial draft will draw. Nothing of it is stored."""
    size = min(Size.of(study).batch, limits.VIGNETTES_PER_ANNOTATOR)
    queries, drawn = study.queries.order_by("pk")[:size], vignette_examples.examples(study.procedure, size, study.seed)
    return [
        Task(study=study, query=query, context=vignette_examples.context_of(study.procedure, levels))
        for query, levels in islice(zip(cycle(queries), cycle(drawn)), size)
    ]


@require_safe
def preview_run(request: HttpRequest, study: Study) -> HttpResponse:
    texts = {
        "Consent": study.consent,
        "Content warning": study.procedure.content_warning,
        "Instructions": study.instructions,
        "Debrief": study.procedure.debrief,
    }
    checks = study.exercises.exclude(kind=Exercise.Kind.CALIBRATION).select_related("condition")
    exercises = [
        (exercise, material(exercise), right_answers.in_words(study.procedure, exercise))
        for exercise in (*checks, *calibration.tasks_of(study))
    ]
    context = {"study": study, "texts": texts.items(), "facts": consent_facts(study), "exercises": exercises}
    return render(request, "review/preview_run.html", context)
