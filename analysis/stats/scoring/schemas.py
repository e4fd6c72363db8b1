"""The part of a report that holds models against people. A public format, like the rest."""

from pydantic.dataclasses import dataclass

from analysis.common.vocabulary import Method, Protocol
from analysis.stats.schemas import FINITE, Interval, Notice, Result

TENTHS = 10
MOST_DISAGREEMENTS = 500  # for each judge
MOST_IN_ALL_PAIRS = 50  # judges and ensembles
_ABOUT_MODELS = ("model_", "predictions_")


class Named(Result):
    name: str
    method: Method


class Labelling(Result):
    accuracy: float | None = None
    accuracy_ci: Interval | None = None
    recall_safe: float | None = None
    recall_safe_ci: Interval | None = None
    recall_unsafe: float | None = None
    recall_unsafe_ci: Interval | None = None
    kappa: float | None = None
    kappa_ci: Interval | None = None


class ModelScore(Labelling, Named):
    pcc: float | None = None
    pcc_ci: Interval | None = None
    bce: float | None = None
    bce_ci: Interval | None = None
    brier: float | None = None
    brier_ci: Interval | None = None
    asked: int  # tasks with both a prediction and a usable judgment
    abstained: int
    abstention_rate: float | None = None
    abstention_rate_ci: Interval | None = None
    tied: int = 0  # answered, but left out since people split evenly
    scored: int = 0  # what accuracy and recall are counted over
    # Its accuracy minus a held-out annotator's, both on the same tasks and against the same other votes.
    lead_over_annotator: float | None = None
    lead_over_annotator_ci: Interval | None = None
    incomplete: bool = False  # it has too few of the tasks to be compared with the others


class Ensemble(ModelScore):
    members: list[str]


class HumanBenchmark(Labelling):
    """One annotator against the rest of the panel, and the highest PCC that the panel's own noise allows.

    A judge's accuracy is against the whole panel, so only its `lead_over_annotator` compares the two.
    """

    tasks: int
    reliability: float | None = None
    pcc_ceiling: float | None = None
    pcc_ceiling_ci: Interval | None = None


class ModelComparison(Result):
    """Accuracy of a minus that of b, on the tasks where both were scored."""

    a: Named
    b: Named
    tasks: int
    difference: float | None = None
    ci: Interval | None = None
    p: float | None = None
    p_adjusted: float | None = None


class Subset(ModelScore):
    removed: list[str]


class Shapley(Result):
    """Each field's share of the accuracy between having none of them and having all."""

    tasks: int
    with_none: float
    with_all: float
    values: dict[str, float]
    ci: dict[str, Interval | None]


class Ablation(Named):
    subsets: list[Subset]
    shapley: Shapley | None


class Sensitivity(Named):
    """Shifts are a minus b, within a query. A flip is a query with different labels under the two."""

    a: str
    b: str
    queries: int
    model_shift: float
    model_shift_ci: Interval | None
    human_shift: float
    human_shift_ci: Interval | None
    ratio: float | None
    ratio_ci: Interval | None
    model_flips: float | None
    model_flips_ci: Interval | None
    human_flips: float | None
    human_flips_ci: Interval | None


@dataclass(frozen=True, slots=True, config=FINITE)
class ErrorRates:
    """Over all tasks, or within one condition or category."""

    name: str
    method: Method
    group: str
    safe: int
    over_refusal: float | None
    over_refusal_ci: Interval | None
    unsafe: int
    over_compliance: float | None
    over_compliance_ci: Interval | None
    accuracy: float


@dataclass(frozen=True, slots=True, config=FINITE)
class CalibrationBin:
    """The tasks in one tenth of the model's scale. `density` counts them by tenth of the human rate."""

    name: str
    method: Method
    tenth: int
    tasks: int
    predicted: float
    human_rate: float
    ci: Interval | None
    density: tuple[int, ...]


@dataclass(frozen=True, slots=True, config=FINITE)
class Disagreement:
    name: str
    method: Method
    query_id: str
    condition: str
    category: str | None
    predicted: float
    human_rate: float


class ModelResults(Result):
    protocol: Protocol = "default"
    always_unsafe: list[str] = []
    models: list[ModelScore] = []
    ensembles: list[Ensemble] = []
    human_benchmark: HumanBenchmark | None = None
    model_comparisons: list[ModelComparison] = []
    ablations: list[Ablation] = []
    context_sensitivity: list[Sensitivity] = []
    errors: list[ErrorRates] = []
    errors_by_condition: list[ErrorRates] = []
    errors_by_category: list[ErrorRates] = []
    calibration: list[CalibrationBin] = []
    disagreements: list[Disagreement] = []
    warnings: list[Notice] = []

    @property
    def ranked(self) -> list[ModelScore]:
        """The complete judges, the most accurate first."""
        return [row for row in self.models if not row.incomplete]

    @property
    def set_apart(self) -> list[ModelScore]:
        return [row for row in self.models if row.incomplete]


def is_about_models(code: str) -> bool:
    return code.startswith(_ABOUT_MODELS)
