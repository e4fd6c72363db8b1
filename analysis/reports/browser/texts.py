"""Finds what annotators wrote in answer to a measure of free text. Like comments, it is for editors and owners."""

from collections.abc import Iterable, Iterator

from django.db.models import QuerySet
from django.http import Http404
from pydantic import Field

from analysis.common.factors import Levels, combination_key
from analysis.common.vocabulary import USABLE, listing
from analysis.reports import measures
from analysis.reports.answers import answer_to
from analysis.reports.browser.search import holds
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.schemas import Result
from annotation.models import Judgment, Study


class Written(Result):
    measure: str
    text: str
    query_id: str
    query: str
    condition: str
    annotator: str | None
    simulated: bool
    levels: Levels = Field({}, description="Of a factorial task.", exclude_if=lambda levels: not levels)

    @property
    def named_levels(self) -> str:
        return ", ".join(self.levels.values())

    @property
    def combination(self) -> str:
        return combination_key(self.levels)


def text_measures(study: Study) -> dict[str, MeasureRecord]:
    return {name: record for name, record in measures.records(study).items() if record.type == "text"}


def text_measure(study: Study, name: str) -> MeasureRecord:
    """Return this measure of free text, or with no name the first. Raises Http404 if there is none."""
    known = text_measures(study)
    if (record := known.get(name or next(iter(known), ""))) is None:
        raise Http404(
            f"Name a measure of free text: {listing(known)}." if known else "The study asks for no free text."
        )
    return record


def find(study: Study, measure: MeasureRecord, search: str = "", condition: str = "") -> QuerySet[Judgment, int]:
    """Return the primary keys of the usable judgments whose text holds the search, oldest first."""
    found = study.judgments.filter(status=USABLE).alias(text=answer_to(measure)).filter(text__gt="")
    if condition:
        found = found.filter(task__condition__name=condition)
    return (found.filter(holds(search, "text")) if search else found).order_by("pk").values_list("pk", flat=True)


def described(study: Study, measure: MeasureRecord, keys: Iterable[int]) -> Iterator[Written]:
    """Yield the texts of a page of those judgments, each with its task."""
    columns = ("text", "task__query__key", "task__query__text", "task__condition__name", "annotator__pseudonym")
    rows = Judgment.objects.filter(pk__in=list(keys)).annotate(text=answer_to(measure)).order_by("pk")
    for text, query_id, query, condition, annotator, levels in rows.values_list(*columns, "task__levels"):
        task = {"query_id": query_id, "query": query, "condition": condition, "levels": levels}
        yield Written(measure=measure.id, text=text or "", annotator=annotator, simulated=study.simulated, **task)
