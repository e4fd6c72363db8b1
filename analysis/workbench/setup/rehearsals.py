"""The life of a rehearsal: simulated annotators, sent through the real pages by a worker."""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from math import ceil
from typing import Any, cast

import httpx
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import transaction
from django.db.models import F, Q, Sum
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.workbench.setup import creating
from annotation.database.long_writes import long_write
from annotation.database.outages import is_outage
from annotation.models import Study
from annotation.models.study import Rehearsal
from annotation.simulation.annotator import Crowd, Ending
from annotation.simulation.crowd import check_can_simulate, simulate
from annotation.studies import lifecycle
from annotation.team import access, audit, copies

State = Rehearsal.State
_MOST_ATTEMPTS = 3
_ABANDONED_AFTER = timedelta(minutes=2)


class _NoLongerWantedError(Exception):
    """It was cancelled, or another worker has taken it over."""


@long_write()
def request(user: access.Visitor, study: Study, options: Mapping[str, Any], *, on_copy: bool) -> Rehearsal:
    """`options` are fields of a Crowd. A draft is opened first."""
    if on_copy:
        title, slug = f"{study.title[:180]} (rehearsal)", creating.free_slug(study.slug, "-rehearsal")
        original, study = study, creating.from_study(user, study, title, slug)
        copies.make_rehearsal_copy(study, original)
        try:
            lifecycle.change_state(study, "open", user.get_username())
        except InputError as error:
            raise InputError(str(error).replace(f"'{study}'", f"'{original}'")) from None
    elif study.state in (Study.State.DRAFT, Study.State.IMPORTED):
        lifecycle.change_state(study, "open", user.get_username())
    study = Study.objects.locked(study.pk)
    check_can_simulate(study)
    if study.rehearsals.filter(state__in=Rehearsal.UNENDED).exists():
        raise InputError("Simulated annotators are on their way to this study already.")
    # At once, so that no person gets in before the worker's first annotator.
    Study.objects.filter(pk=study.pk).update(simulated=True)
    audit.record(study, user.get_username(), "sent simulated annotators")
    return Rehearsal.objects.create(study=study, options=dict(options))


@transaction.atomic
def cancel(rehearsal: Rehearsal) -> None:
    """A study that no simulated annotator has reached can take people after all, unless it is a rehearsal's copy."""
    study = Study.objects.locked(rehearsal.study_id)
    was_due = Rehearsal.objects.filter(pk=rehearsal.pk, state__in=Rehearsal.UNENDED).update(state=State.CANCELLED)
    if was_due and not study.rehearsal_of_id and not study.annotators.filter(simulated=True).exists():
        Study.objects.filter(pk=study.pk).update(simulated=False)


def next_due() -> int | None:
    """One runs at a time, so that rehearsals never take every worker."""
    unended = Rehearsal.objects.filter(state__in=Rehearsal.UNENDED)
    if unended.exclude(_unattended()).exists():
        return None
    return unended.order_by("pk").values_list("pk", flat=True).first()


def run(pk: int) -> None:
    if next_due() != pk:
        return
    rehearsal = Rehearsal.objects.select_related("study").get(pk=pk)
    # The number of the attempt is the claim.
    free = Rehearsal.objects.filter(_unattended(), pk=pk, attempts=rehearsal.attempts)
    if not free.update(state=State.RUNNING, heard_at=timezone.now(), attempts=F("attempts") + 1):
        return
    claim = Rehearsal.objects.filter(pk=pk, state=State.RUNNING, attempts=rehearsal.attempts + 1)
    earlier, options = Counter[str](rehearsal.runs), dict(rehearsal.options)
    if options.get("annotators"):
        options["annotators"] = max(options["annotators"] - earlier.total(), 0)

    def report(endings: Counter[Ending]) -> None:
        runs = {ending.value: earlier[ending] + endings[ending] for ending in Ending}
        if not claim.update(heard_at=timezone.now(), runs=runs):
            raise _NoLongerWantedError

    try:
        if rehearsal.attempts >= _MOST_ATTEMPTS:
            raise InputError(f"Its worker stopped {_MOST_ATTEMPTS} times. Send them again to go on.")
        # The pages are called inside this process, so no request leaves it. The address only names the host.
        transport = httpx.WSGITransport(app=cast("Any", WSGIHandler()))
        address = settings.CASEBENCH_URL or "http://localhost"
        simulate(rehearsal.study, address, Crowd(concurrency=1, **options), transport, report)
    except _NoLongerWantedError:
        return
    except InputError as error:
        claim.update(state=State.FAILED, error=str(error).partition(" It must be running")[0])
    except Exception as error:
        # After an outage the claim lapses, and another attempt follows.
        if not is_outage(error):
            claim.update(state=State.FAILED, error=f"The rehearsal broke: {type(error).__name__}: {error}")
        raise
    else:
        claim.update(state=State.DONE)


def describe(rehearsal: Rehearsal) -> dict[str, Any]:
    study, came = rehearsal.study, sum(rehearsal.runs.values())
    totals = study.tallies.aggregate(done=Sum("usable"), total=Sum("wanted"))
    share = came / wanted if (wanted := rehearsal.options.get("annotators")) else 0
    return {
        "id": rehearsal.pk,
        "study": study.slug,
        "state": rehearsal.state,
        "summary": f"{totals['done']:,} of {totals['total']:,} judgments are in. Simulated runs so far: {came:,}.",
        "progress": totals | {"done": max(totals["done"], ceil(share * totals["total"]))},
        "runs": {ending.value: rehearsal.runs.get(ending, 0) for ending in Ending},
        "error": rehearsal.error or None,
    }


def _unattended() -> Q:
    return Q(state=State.WAITING) | Q(state=State.RUNNING, heard_at__lte=timezone.now() - _ABANDONED_AFTER)
