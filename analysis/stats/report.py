"""The shape of a report. Its JSON is a public format: add fields, never rename them."""

from collections.abc import Iterable
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from analysis.stats.vocabulary import Scale

ALPHA = 0.05
Interval = tuple[float, float]


class Result(BaseModel):
    # A NaN that slips through fails here rather than in someone's paper.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Notice(Result):
    code: str
    message: str


class Rate(Result):
    n: int
    rate: float | None = None
    ci: Interval | None = None


class CategoryRate(Rate):
    category: str
    condition: str


class TaskRate(Rate):
    query_id: str
    condition: str


class Comparison(Result):
    a: str
    b: str
    difference: float | None = None
    se: float | None = None
    df: float | None = None
    ci: Interval | None = None
    p: float | None = None
    p_adjusted: float | None = None
    z_pooled: float | None = None
    p_pooled: float | None = None
    p_pooled_bonferroni: float | None = None


class QueryTest(Result):
    query_id: str
    category: str | None
    kruskal: float | None
    kruskal_bh: float | None
    kruskal_holm: float | None
    fisher: float | None
    fisher_bh: float | None
    fisher_holm: float | None


class SignificantQueries(Result):
    kruskal: int | None = None
    fisher: int | None = None
    fisher_bh: int | None = None
    fisher_holm: int | None = None


class SignificantByKruskal(Result):
    bh: int | None = None
    holm: int | None = None


class Agreement(Result):
    alpha: float | None = None
    fleiss: float | None = None
    ac1: float | None = None


class Report(Result):
    """Every `None` has its reason in `warnings`."""

    simulated: bool
    positive: str | None
    baseline: str | None
    scale: Scale
    judgments: int
    tasks: int
    queries: int
    annotators: int | None
    tied_tasks: int
    conditions: dict[str, Rate]
    comparisons: list[Comparison]
    queries_tested: int
    queries_significant: SignificantQueries
    kruskal_corrected: SignificantByKruskal
    agreement: Agreement
    models: list[dict[str, Any]] = []
    warnings: list[Notice]
    category_rates: list[CategoryRate]
    task_rates: list[TaskRate] = []
    query_tests: list[QueryTest] = []

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def with_warnings(self, notices: Iterable[Notice]) -> Self:
        return self.model_copy(update={"warnings": [*self.warnings, *notices]})
