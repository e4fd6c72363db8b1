"""What the review pages need to know of everyone at once. The evidence of those on one page is always read afresh."""

from dataclasses import dataclass
from datetime import datetime
from statistics import median

from django.db.models import Q
from django.utils import timezone
from pydantic import TypeAdapter

from annotation.models import StoredScreening, Study
from annotation.review import evidence
from annotation.review.funnel import contributors
from annotation.specification.procedure import Outcome


@dataclass(frozen=True)
class Screening:
    flagged: list[int]
    copiers: list[int]
    contributors: list[tuple[int | None, int]]
    median_minutes: float | None
    made_at: datetime


_AS_JSON = TypeAdapter(Screening)


def screen(study: Study) -> Screening:
    made_at, copiers = timezone.now(), evidence.copiers(study)
    everyone = evidence.described(study, study.annotators.filter(admitted=True).order_by("pk"), copiers)
    runs = study.annotators.filter(finished_at__isnull=False, started_at__isnull=False, ended_at__isnull=False)
    times = runs.exclude(outcome=Outcome.NO_ANSWERS).values_list("started_at", "ended_at")
    minutes = [(end - start).total_seconds() / 60 for start, end in times if start and end]
    return Screening(
        flagged=[annotator.pk for annotator, row in everyone if row.flags],
        copiers=sorted(copiers),
        contributors=contributors(study),
        median_minutes=median(minutes) if minutes else None,
        made_at=made_at,
    )


def keep(study: Study, screening: Screening | None) -> None:
    """Stores a screening for the pages to use. With None they screen afresh, which is quick for a small study."""
    if screening is None:
        StoredScreening.objects.filter(study=study).delete()
    else:
        content = _AS_JSON.dump_python(screening, mode="json")
        StoredScreening.objects.update_or_create(study=study, defaults={"content": content})


def stored(study: Study) -> Screening | None:
    """Returns the screening that was kept with a large study's newest report, if there is one."""
    row = StoredScreening.objects.filter(study=study).first()
    return _AS_JSON.validate_python(row.content) if row else None


def flagged(study: Study, screening: Screening) -> list[int]:
    """Some flags come with no new judgment, and so with no new report. Those cannot wait for one."""
    raising = (
        Q(problems__isnull=False),
        Q(later_visits__isnull=False),
        Q(has_similar_id=True) | Q(erasure_requested_at__isnull=False),
    )
    found = (study.annotators.filter(reason, admitted=True).values_list("pk", flat=True) for reason in raising)
    return sorted(set(screening.flagged).union(*found))
