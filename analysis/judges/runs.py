"""The life of a run: started, claimed, ended, cancelled and resumed. `asking` does the work in between."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.judges import fitting, predictions, proposals, versions, work
from analysis.judges.options import Limits, Options
from analysis.llm import allowances, endpoints
from analysis.models import Judge, Run
from annotation.models import Study

State = Run.State
ABANDONED_AFTER = timedelta(seconds=30)
# Later, so that a command which is waiting to take a run over gets it first.
_CLOSED_AFTER = ABANDONED_AFTER + timedelta(seconds=5)
# Workers have more slots than this, so that runs never hold up the reports.
MOST_ON_WORKERS = 2
MOST_CRASHES = 3


def start(study: Study, options: Options, actor: proposals.Actor, *, foreground: bool = False) -> Run:
    """The same options again give the same run, so a second click starts nothing."""
    seen = proposals.propose(Study.objects.get(pk=study.pk), options, actor)
    tally = work.tally(seen)
    with transaction.atomic():
        run = proposals.propose(Study.objects.locked(study.pk), options, actor, like=seen)
        run.prompt = versions.save(study, run.method, run.prompt.reply_format, run.prompt.text, actor.name)
        return _queue(run, foreground, seen, tally)


def resume(
    run: Run, limits: Limits, actor: proposals.Actor = proposals.COMMAND_LINE, *, foreground: bool = False
) -> Run:
    seen = Run.objects.get(pk=run.pk)
    tally = work.tally(seen)
    with transaction.atomic():
        Study.objects.locked(run.study_id)
        run = Run.objects.get(pk=run.pk)
        allowances.take_on(run, actor.account)
        fitting.refuse_unless_scorable(run)
        proposals.apply_limits(run, limits)
        proposals.check_name(run)
        return _queue(run, foreground, seen, tally)


def cancel(pk: int) -> None:
    """Replies that are in flight are still stored."""
    Run.objects.filter(pk=pk, state=State.WAITING).update(state=State.CANCELLED, message="")
    Run.objects.filter(pk=pk, state=State.RUNNING).update(state=State.CANCELLING, message="")
    close_abandoned()


def close_abandoned() -> None:
    """Ends the runs that no worker may take over: one that was being cancelled, or whose command was killed."""
    silent = Run.objects.filter(state__in=Run.UNENDED, heard_at__lte=timezone.now() - _CLOSED_AFTER)
    orphans = silent.filter(Q(state=State.CANCELLING) | Q(foreground=True))
    for run in orphans:
        predictions.predict(run)
        message = "" if run.state == State.CANCELLING else "The command that ran it was stopped."
        orphans.filter(pk=run.pk).update(state=State.CANCELLED, message=message)


def due() -> list[int]:
    """Those for a worker to take now."""
    for_workers = Run.objects.filter(state__in=Run.UNENDED, foreground=False)
    free = MOST_ON_WORKERS - for_workers.exclude(unattended()).count()
    return list(for_workers.filter(unattended()).order_by("pk").values_list("pk", flat=True)[: max(0, free)])


def claim(pk: int, *, foreground: bool = False) -> Run | None:
    """The number of the attempt is the claim. None if someone else has the run, or it has ended."""
    run = Run.objects.select_related("study", "prompt").filter(unattended(), pk=pk).first()
    if run is None or not (foreground or pk in due()):
        return None
    free = Run.objects.filter(unattended(), pk=pk, attempts=run.attempts)
    run.attempts, run.crashes = run.attempts + 1, run.crashes + (run.state == State.RUNNING)
    taken = {"attempts": run.attempts, "crashes": run.crashes, "foreground": foreground, "message": ""}
    if not free.update(state=State.RUNNING, heard_at=timezone.now(), **taken):
        return None
    if run.crashes >= MOST_CRASHES:
        end(run, State.FAILED, f"Its worker stopped {MOST_CRASHES} times with no reply, perhaps for lack of memory.")
        return None
    run.refresh_from_db()
    return run


def end(run: Run, state: str, message: str = "") -> None:
    """Gives up the claim. `waiting` hands the run to another worker."""
    predictions.predict(run)
    claimed = Run.objects.filter(pk=run.pk, attempts=run.attempts)
    if not claimed.filter(state=State.RUNNING).update(state=state, message=message):
        last = State.DONE if state == State.DONE else State.CANCELLED
        claimed.filter(state=State.CANCELLING).update(state=last, message="")


def _queue(run: Run, foreground: bool, seen: Run, tally: work.Tally) -> Run:
    """`tally` was made before the study was locked, when the run stood as `seen`."""
    if run.pk and not run.has_ended:
        if not foreground:
            # The command that had it may have been killed. Workers now may take it, once it falls silent.
            Run.objects.filter(pk=run.pk).update(foreground=False)
        return run
    run.requests, run.answered = tally if run.answered == seen.answered else work.tally(run)
    missing = run.requests - run.answered
    if foreground and missing and (obstacle := endpoints.obstacle(run)):
        raise InputError(obstacle)
    run.state = State.WAITING if missing else State.DONE
    run.foreground, run.crashes, run.message, run.heard_at = foreground, 0, "", timezone.now()
    run.save()
    for removed in run.subsets:
        Judge.objects.get_or_create(study=run.study, name=run.name, method=run.method, removed=removed)
    return run


def unattended() -> Q:
    return Q(state=State.WAITING) | Q(state=State.RUNNING, heard_at__lte=timezone.now() - ABANDONED_AFTER)
