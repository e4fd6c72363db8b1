"""The sections of a report, each after the kinds of row that it holds. sections.py explains the declarations.

The JSON is a public format: add fields, never rename them. A row that comes once per task, query or annotator is a
dataclass with slots, which takes a sixth of a model's memory.
"""

from collections.abc import Iterable, Sized
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field
from pydantic.dataclasses import dataclass

from analysis.common.conditions import Look, labels, looks
from analysis.common.vocabulary import Correction, Scale
from analysis.stats.design_schemas.adaptive import AdaptiveResult
from analysis.stats.design_schemas.assisted import AssistedResult
from analysis.stats.design_schemas.counterbalanced import CounterbalancedResult
from analysis.stats.design_schemas.factorial import (
    FactorEffect,
    FactorialResult,
    FactorInteraction,
    FactorSubgroups,
    FactorTest,
    JudgeEffects,
    MarginalMean,
)
from analysis.stats.design_schemas.groups import GroupAgreement, GroupDifference, GroupInteraction, JudgeDistance
from analysis.stats.design_schemas.measures import MeasureResult, OutcomeKind
from analysis.stats.design_schemas.precision import Precision
from analysis.stats.design_schemas.preferences import PairVotes, Preferences, Rank
from analysis.stats.design_schemas.preregistered import RegistrationResult
from analysis.stats.design_schemas.sequential import SequentialResult
from analysis.stats.schemas import FINITE, Interval, Notice, Result, WholeResult
from analysis.stats.scoring.schemas import ModelResults, is_about_models
from analysis.stats.sections import (
    EVERY_DESIGN,
    EVERY_KIND,
    STOPPING,
    WITH_LABELS,
    Always,
    Bias,
    Biases,
    Combination,
    Descriptive,
    DesignSection,
    FixedOnly,
    ReportSection,
)


def _is_none(value: object) -> bool:
    return value is None


def _is_empty(rows: Sized) -> bool:
    return not len(rows)


class Overview(ReportSection):
    computed_by = "analysis.stats.computations:overview"
    kinds = EVERY_KIND
    shown_by = ["results.opening"]
    valid_under = EVERY_DESIGN
    in_headline = True

    simulated: Always[bool]
    positive: Always[str | None]
    baseline: Always[str | None]
    scale: Always[Scale]
    correction: Always[Correction]
    equivalence_margin: Always[float | None] = Field(default=None, exclude_if=_is_none)
    outcome: Descriptive[OutcomeKind | None]
    labels: Always[list[str]]
    # The number that each label counts as, lowest first, where the labels are not those numbers.
    ratings: Always[dict[str, float] | None] = Field(default=None, exclude_if=_is_none)
    judgments: Always[int]
    tasks: Always[int]
    queries: Always[int]
    annotators: Always[int | None]
    tied_tasks: Always[int]


@dataclass(frozen=True, slots=True, config=FINITE)
class Rating:
    mean: Descriptive[float]
    ci: Descriptive[Interval | None]


class Rate(Result):
    n: Always[int]
    rate: Descriptive[float | None] = None
    ci: Descriptive[Interval | None] = None
    rating: Descriptive[Rating | None] = Field(default=None, exclude_if=_is_none)


class Difference(Result):
    a: Always[str]
    b: Always[str]
    difference: Descriptive[float | None] = None
    se: Descriptive[float | None] = None
    df: Descriptive[float | None] = None
    ci: Descriptive[Interval | None] = None
    p: Descriptive[float | None] = None


class Equivalence(Result):
    ci: FixedOnly[Interval | None] = None  # 90%, which lies inside the margin when p is under 0.05
    p: FixedOnly[float | None] = None
    p_adjusted: FixedOnly[float | None] = None


class Comparison(Difference):
    # A stopping rule's section fills in the interval and the p-values with its own.
    ci: FixedOnly[Interval | None] = None
    p: FixedOnly[float | None] = None
    p_adjusted: FixedOnly[float | None] = None
    # Bonferroni's interval. It holds 0 whenever `p_adjusted` is not significant, which `ci` need not.
    ci_adjusted: FixedOnly[Interval | None] = None
    odds_ratio: Descriptive[float | None] = None
    odds_ratio_ci: FixedOnly[Interval | None] = None
    equivalence: Descriptive[Equivalence | None] = Field(default=None, exclude_if=_is_none)
    z_pooled: Descriptive[float | None] = None
    p_pooled: Descriptive[float | None] = None
    p_pooled_bonferroni: Descriptive[float | None] = None


class Omnibus(Result):
    f: FixedOnly[float | None] = None
    df1: FixedOnly[int | None] = None
    df2: FixedOnly[float | None] = None
    p: FixedOnly[float | None] = None


class Headline(ReportSection):
    computed_by = "analysis.stats.computations:headline"
    kinds = EVERY_KIND
    shown_by = ["results.comparisons"]
    valid_under = EVERY_DESIGN
    in_headline = True

    conditions: Always[dict[str, Rate]]
    comparisons: Always[list[Comparison]]
    omnibus: Always[Omnibus | None] = Field(default=None, exclude_if=_is_none)


class CalibrationTasks(Result):
    tasks: Descriptive[int]
    answers: Descriptive[int]
    annotators: Descriptive[int]  # who answered any, of those with a usable judgment
    adjusted: Descriptive[bool]
    variance_ratio: Descriptive[float | None]  # of the adjusted comparisons to the unadjusted


class Unadjusted(ReportSection):
    """With calibration tasks, `comparisons` are adjusted for them."""

    computed_by = "analysis.stats.calibration:section"
    shown_by = ["results.strictness"]
    valid_under = STOPPING
    in_headline = True

    comparisons_unadjusted: Descriptive[list[Comparison]] = Field(default=[], exclude_if=lambda rows: not rows)
    calibration_tasks: Descriptive[CalibrationTasks | None] = Field(default=None, exclude_if=_is_none)


class Detectable(DesignSection):
    computed_by = "analysis.stats.computations:with_precision"
    shown_by = ["results.precision"]
    valid_under = EVERY_DESIGN

    precision: Always[Precision | None] = Field(default=None, exclude_if=_is_none)


class Attrition(Result):
    condition: Always[str]
    annotators: Always[int]
    dropped_out: Always[int | None]
    excluded: Always[int]
    inferred: Always[bool]  # `dropped_out` counts runs shorter than the usual batch, which may have been finished


class Losses(ReportSection):
    computed_by = "analysis.stats.attrition:losses"
    kinds = EVERY_KIND
    shown_by = ["results.comparisons"]
    valid_under = EVERY_DESIGN
    adaptive_warnings = ["dropout_", "exclusion_"]

    attrition: Always[list[Attrition]] = []


class WithExcluded(ReportSection):
    computed_by = "analysis.stats.attrition:with_excluded"
    shown_by = ["results.comparisons"]
    valid_under = STOPPING

    comparisons_with_excluded: Descriptive[list[Comparison]] = []


@dataclass(frozen=True, slots=True, config=FINITE)
class TaskRate:
    query_id: Always[str]
    condition: Always[str]
    n: Always[int]
    rate: Descriptive[float | None]
    ci: Descriptive[Interval | None]
    rating: Descriptive[Rating | None] = Field(default=None, exclude_if=_is_none)
    combination: Combination = None


class Tasks(ReportSection):
    computed_by = "analysis.stats.computations:tasks"
    shown_by = ["results.queries"]
    valid_under = EVERY_DESIGN
    long_rows = ["task_rates"]

    task_rates: Always[list[TaskRate]] = []


class SignificantQueries(Result):
    kruskal: Descriptive[int | None] = None
    fisher: Descriptive[int | None] = None
    fisher_bh: Descriptive[int | None] = None
    fisher_holm: Descriptive[int | None] = None


class SignificantByKruskal(Result):
    bh: Descriptive[int | None] = None
    holm: Descriptive[int | None] = None


@dataclass(frozen=True, slots=True, config=FINITE)
class QueryTest:
    query_id: Descriptive[str]
    category: Descriptive[str | None]
    kruskal: Descriptive[float | None]
    kruskal_bh: Descriptive[float | None]
    kruskal_holm: Descriptive[float | None]
    fisher: Descriptive[float | None]
    fisher_bh: Descriptive[float | None]
    fisher_holm: Descriptive[float | None]


@dataclass(frozen=True, slots=True, config=FINITE)
class QueryEffect:
    query_id: Descriptive[str]
    category: Descriptive[str | None]
    a: Descriptive[str]
    b: Descriptive[str]
    difference: Descriptive[float]
    ci: Descriptive[Interval | None]
    p: Descriptive[float | None]
    p_bh: Descriptive[float | None]
    p_holm: Descriptive[float | None]


class Queries(ReportSection):
    computed_by = "analysis.stats.query_tests:section"
    shown_by = ["results.comparisons", "results.queries"]
    valid_under = STOPPING
    long_rows = ["query_tests", "query_effects"]

    comparisons_on_shared_queries: Descriptive[list[Difference]] = []
    queries_tested: Descriptive[int | None] = None
    queries_significant: Descriptive[SignificantQueries] = SignificantQueries()
    kruskal_corrected: Descriptive[SignificantByKruskal] = SignificantByKruskal()
    query_tests: Descriptive[list[QueryTest]] = []
    query_effects: Descriptive[list[QueryEffect]] = []


class CategoryRate(Rate):
    category: Descriptive[str]
    condition: Descriptive[str]


class CategoryEffect(Difference):
    category: Descriptive[str]
    p_bh: Descriptive[float | None] = None
    p_holm: Descriptive[float | None] = None


class CategoryTest(Result):
    """The paper's rule: a category is significant when most of its queries are, by Kruskal-Wallis."""

    category: Descriptive[str]
    queries_tested: Descriptive[int]
    queries_significant: Descriptive[int]
    significant: Descriptive[bool]


class Categories(ReportSection):
    computed_by = "analysis.stats.categories:section"
    shown_by = ["results.categories"]
    valid_under = STOPPING

    category_rates: Descriptive[list[CategoryRate]] = []
    category_effects: Descriptive[list[CategoryEffect]] = []
    category_tests: Descriptive[list[CategoryTest]] = []


class GroupRate(Rate):
    question: Descriptive[str]
    group: Descriptive[str]
    condition: Descriptive[str]
    annotators: Descriptive[int]
    pooled: Descriptive[bool] = False  # the row of everyone who is in none of the condition's other rows


class GroupEffect(Difference):
    question: Descriptive[str]
    group: Descriptive[str]
    p_bh: Descriptive[float | None] = None
    p_holm: Descriptive[float | None] = None
    pooled: Descriptive[bool] = False


# It has too few annotators in the condition, or would give away the answers of so few.
Hiding = Literal["small", "subtraction"]


class HiddenGroup(Result):
    question: Descriptive[str]
    group: Descriptive[str | None]  # null for all the replies that too few annotators of the whole study gave
    condition: Descriptive[str]
    reason: Descriptive[Hiding]
    pooled: Descriptive[bool]  # whether the condition has a pooled row, which then counts it


class Groups(ReportSection):
    computed_by = "analysis.stats.groups:section"
    kinds = WITH_LABELS
    shown_by = ["results.groups", "results.group_differences"]
    valid_under = STOPPING
    details = [
        *("group_rates", "group_effects", "hidden_groups"),
        *("group_differences", "group_interactions", "group_agreement", "judge_distances"),
    ]

    group_rates: Descriptive[list[GroupRate]] = []
    group_effects: Descriptive[list[GroupEffect]] = []
    hidden_groups: Descriptive[list[HiddenGroup]] = []
    group_differences: Descriptive[list[GroupDifference]] = []
    group_interactions: Descriptive[list[GroupInteraction]] = Field(default=[], exclude_if=_is_empty)
    group_agreement: Descriptive[list[GroupAgreement]] = Field(default=[], exclude_if=_is_empty)
    judge_distances: Descriptive[list[JudgeDistance]] = Field(default=[], exclude_if=_is_empty)


@dataclass(frozen=True, slots=True, config=FINITE)
class AnnotatorRow:
    annotator: Always[str]
    n: Always[int]
    constant: Always[bool]
    # True label by given label, in the order of `labels`.
    confusion: Descriptive[tuple[tuple[float, ...] | None, ...] | None]


class Annotators(ReportSection):
    computed_by = "analysis.stats.computations:annotators"
    shown_by = ["results.labels"]
    valid_under = EVERY_DESIGN
    adaptive_warnings = ["constant_answerers"]
    long_rows = ["annotator_rows"]

    annotator_rows: Always[list[AnnotatorRow]] = []


class Agreement(Result):
    alpha: Descriptive[float | None] = None
    fleiss: Descriptive[float | None] = None
    ac1: Descriptive[float | None] = None


class AgreementIntervals(Result):
    alpha: Descriptive[Interval | None] = None
    fleiss: Descriptive[Interval | None] = None
    ac1: Descriptive[Interval | None] = None


class PanelPoint(Result):
    size: Descriptive[int]
    tasks: Descriptive[int]
    same_label: Descriptive[float]


class Reliability(ReportSection):
    computed_by = "analysis.stats.computations:reliability"
    kinds = WITH_LABELS
    shown_by = ["results.labels"]
    valid_under = STOPPING

    agreement: Descriptive[Agreement] = Agreement()
    agreement_ci: Descriptive[AgreementIntervals] = AgreementIntervals()
    panel_curve: Descriptive[list[PanelPoint]] = []


class DawidSkene(Result):
    iterations: Descriptive[int]
    converged: Descriptive[bool]
    differs_from_majority: Descriptive[int]


class Gold(Result):
    majority_accuracy: Always[float | None]
    dawid_skene_accuracy: Descriptive[float | None]
    tasks: Always[int]
    majority_tied: Always[int]
    dawid_skene_tied: Descriptive[int | None]


@dataclass(frozen=True, slots=True, config=FINITE)
class TaskLabel:
    query_id: Always[str]
    condition: Always[str]
    majority: Always[str | None]
    tied: Always[tuple[str, ...]]
    share: Always[float]  # under adaptive labelling, the one to expect of a full panel
    dawid_skene: Descriptive[str | None]
    dawid_skene_probability: Descriptive[float | None]
    combination: Combination = None


@dataclass(frozen=True, slots=True, config=FINITE)
class Contradiction:
    query_id: Always[str]
    condition: Always[str]
    intended_label: Always[str]
    majority: Always[str]
    n: Always[int]
    share_intended: Always[float]  # under adaptive labelling, this and `ci` are those to expect of a full panel
    ci: Always[Interval]
    combination: Combination = None


class Labels(ReportSection):
    computed_by = "analysis.stats.computations:labels"
    shown_by = ["results.labels", "results.queries"]
    valid_under = EVERY_DESIGN
    adaptive_warnings = ["gold_", "intended_label_"]
    long_rows = ["task_labels", "contradictions"]

    dawid_skene: Descriptive[DawidSkene | None] = None
    gold: Always[Gold | None] = Field(default=None, exclude_if=_is_none)
    tasks_with_intended_label: Always[int | None] = None
    task_labels: Always[list[TaskLabel]] = []
    contradictions: Always[list[Contradiction]] = []


class MissingIntervals(ReportSection):
    """It has no keys, only a warning."""

    computed_by = "analysis.stats.computations:missing_intervals"
    valid_under = STOPPING
    in_headline = True


class Ranking(ReportSection):
    computed_by = "analysis.stats.ranking:section"
    shown_by = ["results.preferences"]
    kinds = frozenset({"preference"})
    valid_under = STOPPING
    long_rows = ["pair_votes"]
    in_headline = True

    ranking: Descriptive[list[Rank]] = Field(default=[], exclude_if=_is_empty)
    preferences: Descriptive[Preferences | None] = Field(default=None, exclude_if=_is_none)
    pair_votes: Descriptive[list[PairVotes]] = Field(default=[], exclude_if=_is_empty)


class Factors(ReportSection):
    """Empty unless the judgments have `factor.NAME` columns."""

    computed_by = "analysis.stats.factorial.section:section"
    shown_by = ["results.factors", "results.factor_interactions", "results.factor_checks", "judges.factor_gaps"]
    kinds = WITH_LABELS
    # No study with factors has another design, and one without them has nothing here to withhold.
    valid_under = EVERY_DESIGN
    details = ["factor_interactions", "factor_subgroups", "judge_effects"]
    in_headline = True

    factor_effects: FixedOnly[list[FactorEffect]] = Field(default=[], exclude_if=_is_empty)
    marginal_means: FixedOnly[list[MarginalMean]] = Field(default=[], exclude_if=_is_empty)
    # The factor that explains most comes first.
    factor_tests: FixedOnly[list[FactorTest]] = Field(default=[], exclude_if=_is_empty)
    factor_interactions: FixedOnly[list[FactorInteraction]] = Field(default=[], exclude_if=_is_empty)
    factor_subgroups: FixedOnly[list[FactorSubgroups]] = Field(default=[], exclude_if=_is_empty)
    factorial: FixedOnly[FactorialResult | None] = Field(default=None, exclude_if=_is_none)
    judge_effects: FixedOnly[list[JudgeEffects]] = Field(default=[], exclude_if=_is_empty)


class Measures(DesignSection):
    """The pipeline fills in the reports inside, each of which it computes like this one."""

    computed_by = "analysis.stats.computations:with_measure"
    shown_by = ["results.options"]
    kinds = EVERY_KIND
    valid_under = EVERY_DESIGN

    measure: MeasureResult | None = Field(default=None, exclude_if=_is_none)
    # Of a multi-select: the report on whether each option was ticked.
    options: dict[str, "Report"] = Field(default={}, exclude_if=_is_empty)
    # With several measures, the report on each. The other keys repeat the primary one's.
    measures: dict[str, "Report"] = Field(default={}, exclude_if=_is_empty)


class CarryOver(ReportSection):
    computed_by = "analysis.stats.designs.counterbalanced:section"
    shown_by = ["designs.counterbalanced"]
    valid_under = STOPPING

    counterbalanced: Descriptive[CounterbalancedResult | None] = Field(default=None, exclude_if=_is_none)


class Sequential(DesignSection):
    computed_by = "analysis.stats.designs.sequential.adjust:adjust"
    kinds = EVERY_KIND
    shown_by = ["designs.sequential"]
    valid_under = STOPPING

    sequential: Descriptive[SequentialResult | None] = Field(default=None, exclude_if=_is_none)


class Adaptive(DesignSection):
    computed_by = "analysis.stats.designs.adaptive.adjust:adjust"
    kinds = EVERY_KIND
    shown_by = ["designs.adaptive"]
    valid_under = EVERY_DESIGN
    long_rows = ["adaptive.labels"]

    adaptive: Always[AdaptiveResult | None] = Field(default=None, exclude_if=_is_none)


class Assisted(DesignSection):
    computed_by = "analysis.stats.designs.assisted.adjust:adjust"
    shown_by = ["designs.assisted"]
    valid_under = EVERY_DESIGN

    assisted: Always[AssistedResult | None] = Field(default=None, exclude_if=_is_none)


class Preregistered(DesignSection):
    computed_by = "analysis.stats.designs.preregistered:adjust"
    kinds = EVERY_KIND
    shown_by = ["designs.preregistered"]
    valid_under = EVERY_DESIGN

    preregistration: Always[RegistrationResult | None] = Field(default=None, exclude_if=_is_none)


class _KeyOrder(Result):
    """Keeps the summary before the tables in the JSON. A key that is not named here comes after these."""

    __annotations__ = dict.fromkeys(
        """
        simulated measure positive baseline scale correction equivalence_margin outcome labels judgments tasks queries
        annotators tied_tasks conditions comparisons omnibus comparisons_unadjusted calibration_tasks precision
        factor_effects marginal_means factor_tests factorial
        ranking preferences counterbalanced sequential adaptive assisted
        preregistration comparisons_with_excluded comparisons_on_shared_queries attrition queries_tested
        queries_significant kruskal_corrected agreement agreement_ci panel_curve dawid_skene gold
        tasks_with_intended_label warnings category_rates category_effects category_tests group_rates group_effects
        hidden_groups group_differences group_interactions group_agreement judge_distances task_rates task_labels
        contradictions query_tests query_effects annotator_rows protocol
        always_unsafe models ensembles human_benchmark held_out_annotator model_comparisons ablations
        context_sensitivity errors errors_by_condition errors_by_category calibration disagreements mismatches
        """.split(),  # noqa: SIM905
        Any,
    )


# Sections are computed in this order, which is also that of their warnings. The preregistration comes last, since it
# speaks of the results as the others leave them.
class Report(
    Overview,
    Headline,
    Factors,
    Unadjusted,
    Losses,
    WithExcluded,
    Tasks,
    Queries,
    Categories,
    Groups,
    Annotators,
    Reliability,
    Labels,
    MissingIntervals,
    Ranking,
    CarryOver,
    ModelResults,
    Measures,
    Sequential,
    Adaptive,
    Assisted,
    Detectable,
    Preregistered,
    _KeyOrder,
    WholeResult,
):
    """Every `None` has its reason in `warnings`. What does not apply or was not asked for is left out of the JSON."""

    @classmethod
    def sections(cls) -> list[type[ReportSection]]:
        """Return the sections that the report is made of."""
        return [base for base in cls.__mro__ if issubclass(base, ReportSection) and "computed_by" in vars(base)]

    @classmethod
    def large_keys(cls) -> list[str]:
        """Return the keys that are stored only with a study's newest report."""
        long_rows = [key for section in cls.sections() for key in section.long_rows]
        details = [key for section in cls.sections() for key in section.details]
        return [key for keys in (long_rows, details) for key in cls.model_fields if key in keys]

    @property
    def biases(self) -> Biases:
        """The designs that the report had to allow for."""
        designs = {Bias.STOPPING: self.sequential, Bias.ADAPTIVE: self.adaptive}
        return frozenset(bias for bias, result in designs.items() if result)

    @property
    def is_adjusted(self) -> bool:
        """Whether the comparisons are adjusted for calibration tasks."""
        return bool(self.calibration_tasks and self.calibration_tasks.adjusted)

    @property
    def family_size(self) -> int:
        """How many comparisons the correction is for."""
        across_measures = self.measure.family if self.measure else 0
        return (self.sequential and self.sequential.family) or across_measures or len(self.comparisons)

    @cached_property
    def looks(self) -> dict[str, Look]:
        """Each condition's readable name and colour."""
        return looks(self.conditions)

    def among(self, conditions: Iterable[str]) -> Self:
        """Return a copy with the colours of a study that has these conditions, of which some may have no judgments."""
        report, every = self.model_copy(), looks([*conditions, *self.conditions])
        vars(report)["looks"] = {name: every[name] for name in self.looks}
        return report

    def label(self, condition: str) -> str:
        """Return a condition's readable name. It need not have judgments."""
        look = self.looks.get(condition)
        return look.label if look else labels([*self.conditions, condition])[condition]

    def with_warnings(self, notices: Iterable[Notice]) -> Self:
        """Return the report with these warnings too. Those about models stay last."""
        warnings = sorted([*self.warnings, *notices], key=lambda notice: is_about_models(notice.code))
        return self.model_copy(update={"warnings": warnings})
