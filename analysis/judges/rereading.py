"""Makes predictions again from stored replies, which costs nothing: on request, after an upgrade, and when a study's
question or safe label changes.
"""

from collections import defaultdict
from functools import partial
from typing import Any, Literal, cast

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Exists, OuterRef, Q, QuerySet

from analysis.common.errors import InputError
from analysis.common.vocabulary import SCORE, Method, counted
from analysis.judges import fitting, predictions, readers, scales, work
from analysis.models import Prediction, Run, Sample
from analysis.providers.base import CUT_OFF, Reply
from annotation.database.bulk import batches
from annotation.models import Study

State = Run.State
# In each transaction, so that annotators never wait long for the study's lock.
_TASKS_AT_ONCE = 100


def reading_of(run: Run, reply: Reply, *, has_response: bool) -> readers.Reading:
    """The reply, read as an answer to what the run asks."""
    return readers.read(
        reply,
        method=cast(Method, run.method),
        reply_format=run.prompt.reply_format,
        has_response=has_response,
        question=fitting.asked_by(run),
        scale=scales.scale_of(run.prompt.text) if run.method == SCORE else None,
    )


def reread(run: Run) -> int:
    """Reads the replies stored under the run's name and method again. Returns how many give another answer."""
    if busy := _namesakes(run).filter(state__in=Run.UNENDED).first():
        raise InputError(f"Run {busy.pk} is under way. Wait for it or cancel it, then read its replies again.")
    return sum(_reread(each) for each in _namesakes(run))


def said(changed: int) -> str:
    """The outcome of `reread`, in a sentence."""
    outcome = f"{counted(changed, 'answer')} changed" if changed else "no answer changed"
    return f"The stored replies were read again, and {outcome}. Nothing was sent."


def after_migrating(**_: object) -> None:
    """So that no verdict which an earlier reader got wrong outlasts an upgrade."""
    executor = MigrationExecutor(connection)
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        for run in Run.objects.filter(reader_version__lt=readers.READER_VERSION).select_related("study", "prompt"):
            _reread(run)


def on_study_saved(instance: Study, created: bool, raw: bool, **_: object) -> None:
    """Turns scores round when the other label comes to mean safe, and withholds answers to another question."""
    if created or raw or not (runs := list(Run.objects.filter(study=instance, question__isnull=False))):
        return
    with transaction.atomic():
        study = Study.objects.locked(instance.pk)
        changed = [(run, bearing) for run in runs if (bearing := fitting.bearing_of(run, study)) != run.bearing]
        for run, bearing in changed:
            Run.objects.filter(pk=run.pk).update(bearing=bearing)
            _made_from(run.samples.answered()).delete()
            study.count_change()
        for run, _bearing in changed:
            # It takes seconds, so where annotators may be waiting it is left until the lock is free.
            if study.opened_at:
                transaction.on_commit(partial(_predict_again, run))
            else:
                _predict_again(run)


def _predict_again(run: Run) -> None:
    predictions.predict(run)
    _recount(run)


def _reread(run: Run) -> int:
    with_response = set(run.study.tasks.exclude(response="").values_list("pk", flat=True))
    by_task, changed = defaultdict(list), 0
    for sample in run.samples.exclude(ending=Sample.FAILED).defer("request").iterator():
        ending = cast(Literal["finished", "cut_short", "refused"], sample.ending)
        reply = Reply(sample.reply, ending, None, None, sample.model, sample.first_tokens)
        reading = reading_of(run, reply, has_response=sample.task_id in with_response)
        changed += reading.value != sample.value
        # A cut-off reply that an earlier reader took for an abstention has a prediction to lose.
        if (reading.value, reading.problem) != (sample.value, sample.problem) or reading.problem == CUT_OFF:
            by_task[sample.task_id].append(Sample(pk=sample.pk, value=reading.value, problem=reading.problem))
    for task_ids in batches(by_task, _TASKS_AT_ONCE):
        samples = [sample for task_id in task_ids for sample in by_task[task_id]]
        with transaction.atomic():
            study = Study.objects.locked(run.study_id)
            _made_from(Sample.objects.filter(pk__in=[sample.pk for sample in samples])).delete()
            Sample.objects.bulk_update(samples, ["value", "problem"], batch_size=200)
            predictions.predict(run, task_ids)
            study.count_change()
    # Also those that a crash left unmade after a change of the safe label.
    predictions.predict(run)
    for each in _namesakes(run) if by_task else [run]:
        _recount(each)
    outcome = {"read_differently": changed} if changed else {}
    Run.objects.filter(pk=run.pk).update(reader_version=readers.READER_VERSION, **outcome)
    return changed


def _namesakes(run: Run) -> QuerySet[Run]:
    """With the run itself. They share their judges' samples."""
    same = Q(study_id=run.study_id, name=run.name, method=run.method)
    return Run.objects.filter(same).select_related("study", "prompt").order_by("pk")


def _made_from(samples: QuerySet[Sample]) -> QuerySet[Prediction]:
    of_these = samples.filter(judge=OuterRef("judge"), task=OuterRef("task"))
    return Prediction.objects.filter(Exists(of_these), judge__in=samples.values("judge"))


def _recount(run: Run) -> None:
    abstained = _made_from(run.samples.filter(number=0)).filter(value="").count()
    counts: dict[str, Any] = work.tally(run)._asdict() | {"abstained": abstained}
    if run.state == State.DONE and (cut_off := run.samples.failed().count()):
        message = f"{counted(cut_off, 'reply was', 'replies were')} cut off before an answer. Resume to ask again."
        counts |= {"state": State.FAILED, "message": message}
    Run.objects.filter(pk=run.pk).update(**counts)
