"""Exactly what a judge was asked about one task, and what it replied."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from analysis.common.vocabulary import BINARY
from analysis.judges import fitting
from analysis.judges.questions import SAFETY
from analysis.models import Judge, Prediction, Run, Sample
from annotation.models import Task


@require_safe
@never_cache
def prediction(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    found = get_object_or_404(Prediction, judge__study__slug=slug, pk=pk)
    return _replies(request, found.judge, found.task)


@require_safe
@never_cache
def sample(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    """For a task that may have no prediction yet."""
    found = get_object_or_404(Sample, judge__study__slug=slug, pk=pk)
    return _replies(request, found.judge, found.task)


def _replies(request: HttpRequest, judge: Judge, task: Task) -> HttpResponse:
    samples = list(judge.samples.filter(task=task).select_related("run__prompt").order_by("number"))
    question = fitting.asked_by(samples[0].run) if samples else SAFETY
    is_reversed = bool(samples) and samples[0].run.bearing == Run.Bearing.REVERSED
    verdict = samples[0].value if samples and judge.method == BINARY else None
    context = {
        "study": judge.study,
        "judge": judge,
        "task": task,
        "prediction": judge.predictions.filter(task=task).first(),
        "samples": samples,
        "verdict": None if verdict is None else question.labels[int(verdict)],
        # The label that a high prediction stands for.
        "high": next(label for label in question.labels if (label == question.high) != is_reversed),
    }
    return render(request, "judges/replies.html", context)
