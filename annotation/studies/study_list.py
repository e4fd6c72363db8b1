"""The list of a researcher's studies, with each pilot and rehearsal copy under its study, in a few queries."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from annotation.models import Hold, Study, Tally

PAGE_SIZE = 25


@dataclass(frozen=True)
class Row:
    study: Study
    is_nested: bool
    status: str
    usable: int
    wanted: int | None


def matching(studies: QuerySet[Study], words: str) -> QuerySet[Study]:
    """Those whose slug or title holds these words."""
    words = words.replace("\0", "").strip()
    return studies.filter(Q(slug__icontains=words) | Q(title__icontains=words))


def page_of(studies: QuerySet[Study], number: str | None) -> tuple["Page[int]", list[Row]]:
    """Return a page of the studies, newest first, and its rows. Copies follow their study, if that is among them."""
    parents = dict(studies.order_by("pk").values_list("pk", Coalesce("pilot_of", "rehearsal_of")))
    children: dict[int | None, list[int]] = defaultdict(list)
    for pk, parent in parents.items():
        children[parent if parent in parents else None].append(pk)

    def family(pk: int) -> Iterator[int]:
        yield pk
        for child in children[pk]:
            yield from family(child)

    page = Paginator(children[None][::-1], PAGE_SIZE).get_page(number)
    shown = [pk for top in page for pk in family(top)]
    totals = Tally.objects.filter(study__in=shown).values_list("study").annotate(Sum("usable"), Sum("wanted"))
    counts = {pk: (usable, wanted) for pk, usable, wanted in totals}
    found: dict[int, Any] = (
        Study.objects.only(
            "slug", "title", "state", "stopped_by", "may_grow", "simulated", "stored_procedure", "pilot_of"
        )
        .annotate(
            is_held=Exists(Hold.objects.filter(study_id=OuterRef("pk"))),
            is_short=Exists(Tally.objects.filter(study=OuterRef("pk"), usable__lt=F("wanted"))),
        )
        .in_bulk(shown)
    )
    return page, [
        Row(study, parents[pk] in parents, study.status_if(study.is_short), *counts.get(pk, (0, None)))
        for pk in shown
        if (study := found.get(pk))
    ]
