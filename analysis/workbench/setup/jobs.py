"""Rehearsals: simulated annotators, sent through the real pages by a worker."""

from collections import Counter
from collections.abc import Mapping
from math import ceil
from typing import Any, cast

import httpx
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import transaction
from django.db.models import Sum

from analysis.common.errors import InputError
from analysis.designs.jobs import steer
from analysis.workbench.setup import new_studies
from annotation.database.long_writes import long_write
from annotation.jobs.runner import MOST_CRASHES, Runner
from annotation.models import Rehearsal, Study
from annotation.simulation.annotator import Crowd, Ending
from annotation.simulation.crowd import check_can_simulate, simulate
from annotation.studies import lifecycle
from annotation.team import access, audit, copies


class RehearsalRunner(Runner[Rehearsal]):
    model, name, noun = Rehearsal, "rehearsal", "rehearsal"
    given_up = f"Its worker stopped {MOST_CRASHES} times. Send them again to go on."

    def work(self) -> None:
        """After a crash, only the annotators who have not come yet are sent."""
        earlier, options = Counter[str](self.job.runs), dict(self.job.options)
        if options.get("annotators"):
            options["annotators"] = max(options["annotators"] - earlier.total(), 0)

        def report(endings: Counter[Ending]) -> None:
            self.progress(runs={ending.value: earlier[ending] + endings[ending] for ending in Ending})
            # A program answers faster than the periodic job would look.
            steer(self.job.study_id)

        # The pages are called inside this process, so no request leaves it. The address only names the host.
        transport = httpx.WSGITransport(app=cast("Any", WSGIHandler()))
        address = settings.CASEBENCH_URL or "http://localhost"
        simulate(self.job.study, address, Crowd(concurrency=1, **options), transport, report)


@long_write()
def request(user: access.Visitor, study: Study, options: Mapping[str, Any], *, on_copy: bool) -> Rehearsal:
    """`options` are fields of a Crowd. A draft is opened first."""
    if on_copy:
        title, slug = f"{study.title[:180]} (rehearsal)", new_studies.free_slug(study.slug, "-rehearsal")
        original, study = study, new_studies.from_study(user, study, title, slug)
        copies.make_rehearsal_copy(study, original)
        lifecycle.change_state(study, "open", user.get_username())
    elif study.state in (Study.State.DRAFT, Study.State.IMPORTED):
        lifecycle.change_state(study, "open", user.get_username())
    study = Study.objects.locked(study.pk)
    check_can_simulate(study)
    if study.rehearsals.filter(state__in=Rehearsal.UNENDED).exists():
        raise InputError("Simulated annotators are on their way to this study already.")
    # At once, so that no person gets in before the worker's first annotator.
    Study.objects.filter(pk=study.pk).update(simulated=True)
    audit.record(study, user.get_username(), "sent simulated annotators")
    rehearsal = Rehearsal.objects.create(study=study, options=dict(options))
    RehearsalRunner.wake(rehearsal.pk)
    return rehearsal


@transaction.atomic
def cancel(rehearsal: Rehearsal) -> None:
    """A study that no simulated annotator has reached can take people after all, unless it is a rehearsal's copy."""
    study = Study.objects.locked(rehearsal.study_id)
    was_due = RehearsalRunner.cancel(rehearsal.pk)
    if was_due and not study.rehearsal_of_id and not study.annotators.filter(simulated=True).exists():
        Study.objects.filter(pk=study.pk).update(simulated=False)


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
        "error": rehearsal.message or None,
    }
