"""A pilot is a small linked copy of a draft. Its variances and timings go into the main study's plan."""

from collections import defaultdict
from datetime import timedelta
from random import Random
from statistics import median
from typing import Any

from django.db.models import Count, Sum
from django.utils import timezone

from analysis.common.errors import InputError, mention
from analysis.common.vocabulary import USABLE
from analysis.stats.power.options import DESIGN
from analysis.workbench.setup import new_studies, settings
from annotation.database.long_writes import long_write
from annotation.models import CheckAnswer, Condition, Exercise, Study
from annotation.specification.procedure import DESIGN_RULES
from annotation.studies import lifecycle, plans
from annotation.team import access, audit, copies

QUERIES, JUDGMENTS_PER_TASK, ANNOTATORS = 30, 5, 10
_SECOND_CLICK = timedelta(minutes=1)


@long_write()
def create(
    user: access.Visitor,
    study: Study,
    queries: int = QUERIES,
    judgments_per_task: int | None = None,
    annotators: int | None = None,
) -> Study:
    """A draft with the same team and design. Its annotators are barred from the main study.

    A factorial study's pilot is sized by its `annotators`, and any other by its `judgments_per_task`.
    """
    study = lifecycle.locked_draft(study)
    if study.procedure.factors and judgments_per_task:
        raise InputError(mention("A factorial study's pilot takes {annotators} in place of {judgments_per_task}."))
    if annotators and not study.procedure.factors:
        raise InputError(mention("Only a factorial study's pilot takes {annotators}. Give {judgments_per_task}."))
    size = (annotators or ANNOTATORS) if study.procedure.factors else (judgments_per_task or JUDGMENTS_PER_TASK)
    sample = _sample(study, queries)
    for pilot in study.pilots.filter(state=Study.State.DRAFT, created_at__gte=timezone.now() - _SECOND_CLICK):
        sizes = (pilot.procedure.annotators, *pilot.conditions.values_list("judgments_per_task", flat=True))
        if size in sizes and pilot.queries.count() == len(sample):
            return pilot
    pilot = lifecycle.clone(study, new_studies.free_slug(study.slug, "-pilot"), sample)
    # A pilot measures variances, so it is judged whole and in plain sight.
    own = dict.fromkeys(DESIGN_RULES) | {"annotators": size if study.procedure.factors else None}
    Study.objects.filter(pk=pilot.pk).update(
        pilot_of=study, stored_procedure=pilot.procedure.model_copy(update=own).stored()
    )
    if not study.procedure.factors:
        plans.set_directly(pilot, size)
    copies.share_team(study)
    audit.record(pilot, user.get_username(), "created", f"as a pilot of {study}")
    settings.change(user, study, {"bar": [*study.procedure.bar, pilot.slug]})
    return Study.objects.get(pk=pilot.pk)


def timings(pilot: Study) -> dict[str, float]:
    """Medians over the people who finished and were kept. A program's speed says nothing, so it is left out."""
    people = pilot.annotators.filter(simulated=False, excluded_at=None).exclude(finished_at=None).exclude(ended_at=None)
    timed = pilot.judgments.filter(annotator__in=people, status=USABLE).exclude(seconds=None)
    work = {pk: (total, n) for pk, total, n in timed.values_list("annotator_id").annotate(Sum("seconds"), Count("pk"))}
    if pilot.procedure.calibration_tasks:
        # A plan counts them as tasks, so they must not be in the time for setting up as well.
        answers = CheckAnswer.objects.filter(annotator__in=people, exercise__kind=Exercise.Kind.CALIBRATION)
        for pk, seconds in answers.exclude(seconds=None).values_list("annotator_id", "seconds"):
            if pk in work:
                work[pk] = (work[pk][0] + seconds, work[pk][1] + 1)
    runs = [(person.minutes or 0, *work[person.pk]) for person in people if person.pk in work]
    if not runs:
        return {}
    return {
        "seconds_per_task": min(max(round(median(seconds / n for _, seconds, n in runs), 1), 0.1), 86_400),
        "setup_minutes": min(max(round(median(minutes - seconds / 60 for minutes, seconds, _ in runs), 1), 0), 1_440),
    }


def planner_options(study: Study, pilot: Study) -> dict[str, Any] | None:
    """For a simulation of the main study, but for its rates. None until the pilot has judgments, and with factors."""
    if study.procedure.factors or not pilot.judgments.filter(status=USABLE).exists():
        return None
    try:
        shape = plans.Shape.of(study).options(DESIGN)
    except InputError:
        return None
    # The planner reads variances from rates and ratings only.
    return shape | ({} if pilot.procedure.answer.type == "preference" else {"pilot_study": pilot.slug}) | timings(pilot)


def _sample(study: Study, size: int) -> set[int]:
    """At random, from each category in turn, among the queries that have all their contexts."""
    written = study.conditions.exclude(source=Condition.Source.GIVEN)
    ready = study.queries.filter(tasks__isnull=False).distinct()
    for condition in written:
        ready = ready.filter(pk__in=condition.tasks.values("query_id"))
    rows = list((study.queries if study.procedure.factors else ready).order_by("pk").values_list("pk", "category"))
    if study.procedure.factors and not rows:
        raise InputError("A pilot needs a query. Add one first.")
    if len(rows) < 2 and not study.procedure.factors:
        raise InputError("A pilot needs two queries or more that have their contexts in every condition.")
    Random(f"{study.seed}:pilot:{study.pilots.count()}").shuffle(rows)
    drawn: dict[str, int] = defaultdict(int)
    turns = {}
    for pk, category in rows:
        drawn[category] += 1
        turns[pk] = drawn[category]
    return set(sorted(turns, key=turns.__getitem__)[:size])
