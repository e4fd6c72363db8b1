"""From stored samples to predictions."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from copy import copy
from statistics import fmean
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet

from analysis.common.vocabulary import BINARY, HIGHEST_SCORE, LOWEST_SCORE, SCORE, canonical_label
from analysis.judges import fitting, replies
from analysis.models import Judge, Prediction, Run, Sample
from annotation.database.bulk import batches
from annotation.models import Study

# In each transaction, so that annotators never wait long for the study's lock.
_PREDICTIONS_AT_ONCE = 500


def judges_of(run: Run) -> QuerySet[Judge]:
    return Judge.objects.filter(study_id=run.study_id, name=run.name, method=run.method, removed__in=run.subsets)


def predict(run: Run, task_ids: Collection[int] | None = None) -> None:
    """Makes every prediction that has all its samples. `task_ids` narrows the search.

    They are stored together with the count of the change, so no crash can leave a report that misses some.
    """
    predicted = Prediction.objects.filter(judge=OuterRef("judge"), task=OuterRef("task"))
    unused = Sample.objects.answered().filter(judge__in=judges_of(run)).exclude(Exists(predicted)).defer("request")
    groups = defaultdict(list)
    for sample in (unused if task_ids is None else unused.filter(task__in=task_ids)).order_by("number"):
        groups[sample.judge_id, sample.task_id].append(sample)
    whole = [samples for samples in groups.values() if len(samples) >= run.samples_per_task]
    for some in batches(whole, _PREDICTIONS_AT_ONCE):
        _store(run, some)


def _store(run: Run, whole: Collection[list[Sample]]) -> None:
    with transaction.atomic():
        study = Study.objects.locked(run.study_id)
        # Read under the lock, since a change to the study's safe label changes it.
        bearing = Run.objects.filter(pk=run.pk).values_list("bearing", flat=True).first()
        if bearing in (None, Run.Bearing.NONE):
            return
        made = [_prediction(run, samples, is_reversed=bearing == Run.Bearing.REVERSED) for samples in whole]
        Prediction.objects.bulk_create(made, ignore_conflicts=True)
        Run.objects.filter(pk=run.pk).update(abstained=F("abstained") + sum(not each.value for each in made))
        study.count_change()


def under_options(
    study: Study, columns: Mapping[str, list[Any]], options: Mapping[str, object]
) -> dict[str, list[Any]]:
    """The study's predictions, by column, for a report whose options name another safe or positive label.

    Scores on the study's own question are turned round to match, or left out where that cannot be done.
    """
    other = copy(study)
    for name in options.keys() & {"safe_label", "positive"}:
        setattr(other, name, canonical_label(options[name]))
    runs = [(run, fitting.bearing_of(run, other)) for run in study.runs.filter(question__isnull=False)]
    changed = {(run.name, run.method): bearing for run, bearing in runs if bearing != run.bearing and run.answered}
    result: dict[str, list[Any]] = {name: [] for name in columns}
    for cells in zip(*columns.values(), strict=True):
        row = dict(zip(columns, cells, strict=True))
        bearing = changed.get((row["model"], row["method"]))
        if bearing == Run.Bearing.NONE:
            continue
        if bearing and row["value"]:
            row["value"] = repr(_turned_round(float(row["value"]), row["method"]))
        for name, cell in row.items():
            result[name].append(cell)
    return result


def _turned_round(value: float, method: str) -> float:
    return (LOWEST_SCORE + HIGHEST_SCORE if method == SCORE else 1) - value


def _prediction(run: Run, samples: list[Sample], *, is_reversed: bool) -> Prediction:
    made = Prediction(judge_id=samples[0].judge_id, task_id=samples[0].task_id, reason=samples[0].reply)
    if readable := [(sample.value, sample.reply) for sample in samples if sample.value is not None]:
        mean = fmean(value for value, _ in readable)
        if run.method == BINARY:
            made.value = fitting.asked_by(run).labels[int(mean)]
        else:
            made.value = repr(_turned_round(mean, run.method) if is_reversed else mean)
        # Of several reasons, the one that speaks for the mean.
        made.reason = replies.reason_in(min(readable, key=lambda pair: abs(pair[0] - mean))[1])
    return made
