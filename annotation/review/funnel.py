"""From arrival to usable work, and where people were lost on the way."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Case, Count, Exists, OuterRef, Value, When
from django.utils import timezone

from analysis.common.vocabulary import DROPPED_OUT, EXCLUDED, FINISHED, IMPORTED, NO_ANSWERS, USABLE, WITHDRAWN, WORKING
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from annotation.models import Arrival, Judgment, Study
from annotation.specification.procedure import Outcome


@dataclass(frozen=True)
class FunnelRow:
    step: str
    words: str
    # Whether it is a part of the main step above it.
    is_part: bool
    total: int
    # None before the condition is drawn. In a counterbalanced study, everyone counts under every condition.
    conditions: dict[str, int] | None


# A condition, and a number of people under it.
Counts = Iterable[tuple[int | None, int]]


def status_of_the_admitted() -> Case:
    """`Annotator.status`, for the database to work out."""
    return Case(
        When(erased_at__isnull=False, then=Value(WITHDRAWN)),
        When(erasure_requested_at__isnull=False, then=Value(WITHDRAWN)),
        When(excluded_at__isnull=False, then=Value(EXCLUDED)),
        When(lease_until=None, then=Value(IMPORTED)),
        When(outcome=NO_ANSWERS, then=Value(NO_ANSWERS)),
        When(finished_at__isnull=False, then=Value(FINISHED)),
        When(lease_until__gt=timezone.now(), then=Value(WORKING)),
        default=Value(DROPPED_OUT),
    )


def contributors(study: Study) -> list[tuple[int | None, int]]:
    """How many gave usable judgments, by condition."""
    gave = Exists(Judgment.objects.filter(annotator=OuterRef("pk"), status=USABLE))
    return list(study.annotators.filter(gave, admitted=True).values_list("condition_id").annotate(Count("pk")))


def funnel(study: Study, contributed: Counts | None = None) -> list[FunnelRow]:
    """Return the funnel's rows. A caller that has the result of `contributors` can give it as `contributed`."""
    names = dict(study.conditions.values_list("pk", "name"))
    fates = Counter(dict(study.arrivals.values_list("fate").annotate(Count("pk"))))
    del fates[Arrival.Fate.CONSENTED]
    early = Counter(dict(study.annotators.filter(admitted=False).values_list("outcome").annotate(Count("pk"))))
    given_tasks = study.annotators.filter(admitted=True).annotate(state=status_of_the_admitted())
    admitted = list(given_tasks.values_list("state", "condition_id").annotate(Count("pk")))
    people = early.total() + sum(count for _, _, count in admitted)
    screened_out, no_place = early.pop(Outcome.SCREENED_OUT, 0), early.pop(Outcome.NO_PLACE, 0)

    def before(step: str, words: str, total: int, *, is_part: bool = True) -> FunnelRow:
        return FunnelRow(step, words, is_part, total, None)

    def after(step: str, words: str, conditions: Counts, *, is_part: bool = True) -> FunnelRow:
        counts = Counter[int | None]()
        for condition, count in conditions:
            counts[condition] += count
        under = {name: counts[None if COUNTERBALANCED in study.design else pk] for pk, name in names.items()}
        return FunnelRow(step, words, is_part, counts.total(), under)

    statuses = {
        WORKING: "at work",
        DROPPED_OUT: "dropped out",
        NO_ANSWERS: "answered no task",
        WITHDRAWN: "withdrew",
        EXCLUDED: "excluded",
        FINISHED: "finished",
    }
    words = {"before_tasks": "still reading, or left before the tasks", "no_place": "passed it but found no place"}
    if study.procedure.calibration_tasks:
        words = {
            "before_tasks": "still reading or at the calibration tasks, or left by then",
            "no_place": "got through, but found no place",
        }
    return [
        before("arrived", "Opened the link", fates.total() + people, is_part=False),
        before("undecided", "gave no answer on consent", fates[""]),
        before("declined", "declined", fates[Arrival.Fate.DECLINED]),
        before("barred", "barred by an earlier study", fates[Arrival.Fate.BARRED]),
        before("turned_away", "found it full, paused or closed", fates[Arrival.Fate.TURNED_AWAY]),
        before("consented", "Consented", people, is_part=False),
        before("before_tasks", words["before_tasks"], early.total()),
        before("screened_out", "failed the tutorial", screened_out),
        before("no_place", words["no_place"], no_place),
        after("admitted", "Given tasks", [(pk, count) for _, pk, count in admitted], is_part=False),
        *(
            after(status, name, [(pk, count) for state, pk, count in admitted if state == status])
            for status, name in statuses.items()
        ),
        after(
            USABLE, "Gave usable judgments", contributors(study) if contributed is None else contributed, is_part=False
        ),
    ]
