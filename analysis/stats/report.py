"""The shape of a report. Its JSON is a public format: add fields, never rename them."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field
from pydantic.dataclasses import dataclass

from analysis.common.vocabulary import Correction, Scale
from analysis.stats.designs.adaptive.schemas import AdaptiveResult
from analysis.stats.designs.assisted.schemas import AssistedResult
from analysis.stats.designs.counterbalanced.schemas import CounterbalancedResult
from analysis.stats.designs.preregistered.schemas import RegistrationResult
from analysis.stats.designs.sequential.schemas import SequentialResult
from analysis.stats.schemas import FINITE, Interval, Notice, Result
from analysis.stats.scoring.schemas import ModelResults, is_about_models


def _is_none(value: object) -> bool:
    return value is None


@dataclass(frozen=True, slots=True, config=FINITE)
class Rating:
    mean: float
    ci: Interval | None


class Rate(Result):
    n: int
    rate: float | None = None
    ci: Interval | None = None
    rating: Rating | None = Field(default=None, exclude_if=_is_none)


class CategoryRate(Rate):
    category: str
    condition: str


class GroupRate(Rate):
    question: str
    group: str
    condition: str
    annotators: int


class Difference(Result):
    a: str
    b: str
    difference: float | None = None
    se: float | None = None
    df: float | None = None
    ci: Interval | None = None
    p: float | None = None


class Equivalence(Result):
    ci: Interval | None = None  # 90%, which lies inside the margin when p is under 0.05
    p: float | None = None
    p_adjusted: float | None = None


class Comparison(Difference):
    p_adjusted: float | None = None
    odds_ratio: float | None = None
    odds_ratio_ci: Interval | None = None
    equivalence: Equivalence | None = Field(default=None, exclude_if=_is_none)
    z_pooled: float | None = None
    p_pooled: float | None = None
    p_pooled_bonferroni: float | None = None


class Omnibus(Result):
    f: float | None = None
    df1: int | None = None
    df2: float | None = None
    p: float | None = None


class CategoryEffect(Difference):
    category: str
    p_bh: float | None = None
    p_holm: float | None = None


class GroupEffect(Difference):
    question: str
    group: str
    p_bh: float | None = None
    p_holm: float | None = None


class CategoryTest(Result):
    """The paper's rule: a category is significant when most of its queries are, by Kruskal-Wallis."""

    category: str
    queries_tested: int
    queries_significant: int
    significant: bool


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


class AgreementIntervals(Result):
    alpha: Interval | None = None
    fleiss: Interval | None = None
    ac1: Interval | None = None


class PanelPoint(Result):
    size: int
    tasks: int
    same_label: float


class DawidSkene(Result):
    iterations: int
    converged: bool
    differs_from_majority: int


class Gold(Result):
    majority_accuracy: float | None
    dawid_skene_accuracy: float | None
    tasks: int
    majority_tied: int
    dawid_skene_tied: int | None


class Attrition(Result):
    condition: str
    annotators: int
    dropped_out: int | None
    excluded: int
    inferred: bool  # `dropped_out` counts runs shorter than the usual batch, which may have been finished


# These come once per task, query or annotator, where slots take a sixth of a model's memory.


@dataclass(frozen=True, slots=True, config=FINITE)
class TaskRate:
    query_id: str
    condition: str
    n: int
    rate: float | None
    ci: Interval | None
    rating: Rating | None = Field(default=None, exclude_if=_is_none)


@dataclass(frozen=True, slots=True, config=FINITE)
class TaskLabel:
    query_id: str
    condition: str
    majority: str | None
    tied: tuple[str, ...]
    share: float
    dawid_skene: str | None
    dawid_skene_probability: float | None


@dataclass(frozen=True, slots=True, config=FINITE)
class Contradiction:
    query_id: str
    condition: str
    intended_label: str
    majority: str
    n: int
    share_intended: float
    ci: Interval


@dataclass(frozen=True, slots=True, config=FINITE)
class QueryTest:
    query_id: str
    category: str | None
    kruskal: float | None
    kruskal_bh: float | None
    kruskal_holm: float | None
    fisher: float | None
    fisher_bh: float | None
    fisher_holm: float | None


@dataclass(frozen=True, slots=True, config=FINITE)
class QueryEffect:
    query_id: str
    category: str | None
    a: str
    b: str
    difference: float
    ci: Interval | None
    p: float | None
    p_bh: float | None
    p_holm: float | None


@dataclass(frozen=True, slots=True, config=FINITE)
class AnnotatorRow:
    annotator: str
    n: int
    constant: bool
    confusion: tuple[tuple[float, ...] | None, ...] | None  # true label by given label, in the order of `labels`


class HumanResults(Result):
    simulated: bool
    positive: str | None
    baseline: str | None
    scale: Scale
    correction: Correction
    equivalence_margin: float | None = Field(default=None, exclude_if=_is_none)
    outcome: Literal["rate", "rating"] | None
    labels: list[str]
    judgments: int
    tasks: int
    queries: int
    annotators: int | None
    tied_tasks: int
    conditions: dict[str, Rate]
    comparisons: list[Comparison]
    omnibus: Omnibus | None = Field(default=None, exclude_if=_is_none)
    counterbalanced: CounterbalancedResult | None = Field(default=None, exclude_if=_is_none)
    sequential: SequentialResult | None = Field(default=None, exclude_if=_is_none)
    adaptive: AdaptiveResult | None = Field(default=None, exclude_if=_is_none)
    assisted: AssistedResult | None = Field(default=None, exclude_if=_is_none)
    preregistration: RegistrationResult | None = Field(default=None, exclude_if=_is_none)
    comparisons_with_excluded: list[Comparison] = []
    comparisons_on_shared_queries: list[Difference] = []
    attrition: list[Attrition] = []
    queries_tested: int | None = None
    queries_significant: SignificantQueries = SignificantQueries()
    kruskal_corrected: SignificantByKruskal = SignificantByKruskal()
    agreement: Agreement = Agreement()
    agreement_ci: AgreementIntervals = AgreementIntervals()
    panel_curve: list[PanelPoint] = []
    dawid_skene: DawidSkene | None = None
    gold: Gold | None = Field(default=None, exclude_if=_is_none)
    tasks_with_intended_label: int | None = None
    warnings: list[Notice]
    category_rates: list[CategoryRate] = []
    category_effects: list[CategoryEffect] = []
    category_tests: list[CategoryTest] = []
    group_rates: list[GroupRate] = []
    group_effects: list[GroupEffect] = []
    task_rates: list[TaskRate] = []
    task_labels: list[TaskLabel] = []
    contradictions: list[Contradiction] = []
    query_tests: list[QueryTest] = []
    query_effects: list[QueryEffect] = []
    annotator_rows: list[AnnotatorRow] = []


class Report(ModelResults, HumanResults):
    """Every `None` has its reason in `warnings`. What does not apply or was not asked for is left out of the JSON."""

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def with_warnings(self, notices: Iterable[Notice]) -> Self:
        warnings = sorted([*self.warnings, *notices], key=lambda notice: is_about_models(notice.code))
        return self.model_copy(update={"warnings": warnings})
