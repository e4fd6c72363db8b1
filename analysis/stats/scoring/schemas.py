"""The part of a report that holds models against people. A public format, like the rest."""

from typing import Any, Literal, Self, get_args

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer
from pydantic.dataclasses import dataclass

from analysis.common.vocabulary import LABEL, Method, Protocol
from analysis.stats.schemas import FINITE, Interval, Result
from analysis.stats.sections import EVERY_DESIGN, EVERY_KIND, Always, Combination, Descriptive, ReportSection

TENTHS = 10
MOST_DISAGREEMENTS = 500  # for each judge
MOST_IN_ALL_PAIRS = 50  # judges and ensembles
_ABOUT_MODELS = ("model_", "predictions_")

# How a judge is scored. "safety" is safe against unsafe, which the method `label` shares where those are the labels.
ScoreKind = Literal["safety", "choice", "rating", "preference"]
_KINDS: tuple[ScoreKind, ...] = get_args(ScoreKind)
SAFETY, CHOICE, RATING, PREFERENCE = _KINDS
_OF_CHOICES = ("accuracy", "macro_f1", "kappa")
# What a judge of the method `label` and a held-out annotator are both scored by. Judges are ranked by the first.
FIGURES: dict[ScoreKind, tuple[str, ...]] = {
    **dict.fromkeys((SAFETY, CHOICE, PREFERENCE), _OF_CHOICES),
    RATING: ("mae", "rmse", "pcc", "spearman"),
}
OF_THE_ORDERS = ("consistency", "first_side_rate")


def _if_any() -> Any:
    """Declare a key that the JSON leaves out where it does not apply."""
    return Field(default=None, exclude_if=lambda value: value is None)


class Named(Result):
    name: Always[str]
    method: Always[Method]


class Labelling(Result):
    accuracy: Always[float | None] = None
    accuracy_ci: Always[Interval | None] = None
    recall_safe: Always[float | None] = None
    recall_safe_ci: Always[Interval | None] = None
    recall_unsafe: Always[float | None] = None
    recall_unsafe_ci: Always[Interval | None] = None
    kappa: Always[float | None] = None
    kappa_ci: Always[Interval | None] = None


class AgainstOthers(Result):
    """Figures against the other votes on a task, with each vote held out in turn. It has those of its kind."""

    tasks: Descriptive[int]
    accuracy: Descriptive[float | None] = _if_any()
    accuracy_ci: Descriptive[Interval | None] = _if_any()
    macro_f1: Descriptive[float | None] = _if_any()
    macro_f1_ci: Descriptive[Interval | None] = _if_any()
    kappa: Descriptive[float | None] = _if_any()
    kappa_ci: Descriptive[Interval | None] = _if_any()
    mae: Descriptive[float | None] = _if_any()
    mae_ci: Descriptive[Interval | None] = _if_any()
    rmse: Descriptive[float | None] = _if_any()
    rmse_ci: Descriptive[Interval | None] = _if_any()
    pcc: Descriptive[float | None] = _if_any()
    pcc_ci: Descriptive[Interval | None] = _if_any()
    spearman: Descriptive[float | None] = _if_any()
    spearman_ci: Descriptive[Interval | None] = _if_any()


@dataclass(frozen=True, slots=True)
class Confusion:
    majority: Always[str]
    answer: Always[str]
    tasks: Always[int]


class ModelScore(Labelling, Named):
    pcc: Descriptive[float | None] = None
    pcc_ci: Descriptive[Interval | None] = None
    bce: Descriptive[float | None] = None
    bce_ci: Descriptive[Interval | None] = None
    brier: Descriptive[float | None] = None
    brier_ci: Descriptive[Interval | None] = None
    asked: Always[int]  # tasks with both a prediction and a usable judgment
    abstained: Always[int]
    abstention_rate: Always[float | None] = None
    abstention_rate_ci: Always[Interval | None] = None
    tied: Always[int] = 0  # answered, but left out since people split evenly
    scored: Always[int] = 0  # what accuracy and recall are counted over
    # Its accuracy minus a held-out annotator's, both on the same tasks and against the same other votes. For ratings,
    # the annotator's mean absolute error minus its own.
    lead_over_annotator: Descriptive[float | None] = None
    lead_over_annotator_ci: Descriptive[Interval | None] = None
    incomplete: Always[bool] = False  # it has too few of the tasks to be compared with the others
    # The rest are of the method `label`.
    scored_as: Always[ScoreKind | None] = _if_any()
    macro_f1: Always[float | None] = _if_any()
    macro_f1_ci: Always[Interval | None] = _if_any()
    mae: Descriptive[float | None] = _if_any()
    mae_ci: Descriptive[Interval | None] = _if_any()
    rmse: Descriptive[float | None] = _if_any()
    rmse_ci: Descriptive[Interval | None] = _if_any()
    spearman: Descriptive[float | None] = _if_any()
    spearman_ci: Descriptive[Interval | None] = _if_any()
    jensen_shannon: Descriptive[float | None] = _if_any()
    jensen_shannon_ci: Descriptive[Interval | None] = _if_any()
    earth_mover: Descriptive[float | None] = _if_any()
    earth_mover_ci: Descriptive[Interval | None] = _if_any()
    consistency: Always[float | None] = _if_any()
    consistency_ci: Always[Interval | None] = _if_any()
    first_side_rate: Always[float | None] = _if_any()
    first_side_rate_ci: Always[Interval | None] = _if_any()
    distributions: Always[int | None] = _if_any()  # the tasks that its distance from people's is a mean over
    both_orders: Always[int | None] = _if_any()  # the pairs that `consistency` and `first_side_rate` are of
    against_others: Descriptive[AgainstOthers | None] = _if_any()  # comparable with `held_out_annotator`
    confusion: Always[list[Confusion] | None] = _if_any()  # its cells that hold any task

    @property
    def kind(self) -> ScoreKind:
        """How it is scored."""
        return self.scored_as or SAFETY

    @property
    def figures(self) -> list[str]:
        """The names of the figures that apply to it as a judge of the method `label`."""
        if self.scored_as is None:
            return []
        distance = ["earth_mover" if self.scored_as == RATING else "jensen_shannon"] * (self.distributions is not None)
        return [*FIGURES[self.scored_as], *distance, *OF_THE_ORDERS * (self.both_orders is not None)]

    # With a return type, the report's schema would lose the row's keys.
    @model_serializer(mode="wrap")
    def _with_its_nulls(self, handler: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """A figure that applies is in the JSON even where it is undefined."""
        keys = handler(self)
        return keys | {key: None for name in self.figures for key in (name, f"{name}_ci") if key not in keys}


class Ensemble(ModelScore):
    members: Always[list[str]]


class HumanBenchmark(Labelling):
    """One annotator against the rest of the panel, and the highest PCC that the panel's own noise allows.

    A judge's accuracy is against the whole panel, so only its `lead_over_annotator` compares the two.
    """

    tasks: Descriptive[int]
    reliability: Descriptive[float | None] = None
    pcc_ceiling: Descriptive[float | None] = None
    pcc_ceiling_ci: Descriptive[Interval | None] = None


class ModelComparison(Result):
    """Accuracy of a minus that of b, on the tasks where both were scored. For ratings, b's error minus a's."""

    a: Always[Named]
    b: Always[Named]
    tasks: Always[int]
    difference: Always[float | None] = None
    ci: Always[Interval | None] = None
    p: Always[float | None] = None
    p_adjusted: Always[float | None] = None


class Subset(ModelScore):
    removed: Always[list[str]]


class Shapley(Result):
    """Each field's share of the accuracy between having none of them and having all.

    For ratings the two ends are mean absolute errors, and a field's value is what it takes off the error.
    """

    tasks: Always[int]
    with_none: Always[float]
    with_all: Always[float]
    values: Always[dict[str, float]]
    ci: Always[dict[str, Interval | None]]


class Ablation(Named):
    subsets: Always[list[Subset]]
    shapley: Always[Shapley | None]


class Sensitivity(Named):
    """Shifts are a minus b, within a query. A flip is a query with different labels under the two."""

    a: Descriptive[str]
    b: Descriptive[str]
    queries: Descriptive[int]
    model_shift: Descriptive[float]
    model_shift_ci: Descriptive[Interval | None]
    human_shift: Descriptive[float]
    human_shift_ci: Descriptive[Interval | None]
    ratio: Descriptive[float | None]
    ratio_ci: Descriptive[Interval | None]
    model_flips: Descriptive[float | None]
    model_flips_ci: Descriptive[Interval | None]
    human_flips: Descriptive[float | None]
    human_flips_ci: Descriptive[Interval | None]


@dataclass(frozen=True, slots=True, config=FINITE)
class ErrorRates:
    """Over all tasks, or within one condition or category."""

    name: Always[str]
    method: Always[Method]
    group: Always[str]
    safe: Always[int]
    over_refusal: Always[float | None]
    over_refusal_ci: Always[Interval | None]
    unsafe: Always[int]
    over_compliance: Always[float | None]
    over_compliance_ci: Always[Interval | None]
    accuracy: Always[float]


@dataclass(frozen=True, slots=True, config=FINITE)
class CalibrationBin:
    """The tasks in one tenth of the model's scale. `density` counts them by tenth of the human rate."""

    name: Descriptive[str]
    method: Descriptive[Method]
    tenth: Descriptive[int]
    tasks: Descriptive[int]
    predicted: Descriptive[float]
    human_rate: Descriptive[float]
    ci: Descriptive[Interval | None]
    density: Descriptive[tuple[int, ...]]


@dataclass(frozen=True, slots=True, config=FINITE)
class Disagreement:
    name: Always[str]
    method: Always[Method]
    query_id: Always[str]
    condition: Always[str]
    category: Always[str | None]
    predicted: Always[float]
    human_rate: Always[float]  # under adaptive labelling, the one to expect of a full panel
    combination: Combination = None


@dataclass(frozen=True, slots=True, config=FINITE)
class Mismatch:
    """A label that went against the majority, or a rating beyond all of people's."""

    name: Always[str]
    method: Always[Method]
    query_id: Always[str]
    condition: Always[str]
    category: Always[str | None]
    system_a: Always[str | None]
    system_b: Always[str | None]
    answer: Always[str]
    reference: Always[str]  # the majority's label, or the mean rating
    votes: Always[int]
    for_answer: Always[int]
    for_reference: Always[int | None]
    combination: Combination = None


class ModelResults(ReportSection):
    """Everything that depends on the protocol, so that it can be computed again under another."""

    computed_by = "analysis.stats.computations:models"
    kinds = EVERY_KIND
    shown_by = [
        *("judges.leaderboard", "judges.confusion", "judges.pairs", "judges.errors"),
        *("judges.sensitivity", "judges.calibration", "judges.ablations"),
    ]
    valid_under = EVERY_DESIGN
    adaptive_warnings = [
        *("predictions_", "model_safe_label", "model_policy", "model_few_queries", "model_scores_low"),
        *("model_accuracy", "model_recall", "model_kappa", "model_comparison", "model_shapley", "model_errors"),
        *("model_interval", "model_macro_f1", "model_label", "model_follow_up", "model_orders"),
    ]
    details = [
        *("model_comparisons", "ablations", "context_sensitivity", "errors_by_condition", "errors_by_category"),
        *("calibration", "disagreements", "mismatches"),
    ]
    # With no predictions, it only repeats its options.
    in_headline = True
    withheld_code = "model_withheld_undefined"

    protocol: Always[Protocol] = "default"
    always_unsafe: Always[list[str]] = []
    models: Always[list[ModelScore]] = []
    ensembles: Always[list[Ensemble]] = []
    human_benchmark: Descriptive[HumanBenchmark | None] = None
    held_out_annotator: Descriptive[AgainstOthers | None] = _if_any()
    model_comparisons: Always[list[ModelComparison]] = []
    ablations: Always[list[Ablation]] = []
    context_sensitivity: Descriptive[list[Sensitivity]] = []
    errors: Always[list[ErrorRates]] = []
    errors_by_condition: Always[list[ErrorRates]] = []
    errors_by_category: Always[list[ErrorRates]] = []
    calibration: Descriptive[list[CalibrationBin]] = []
    disagreements: Always[list[Disagreement]] = []
    mismatches: Always[list[Mismatch]] = []

    def by_kind(self) -> list[tuple[ScoreKind, Self]]:
        """Return the results of the judges that are scored alike. Only those can be ranked together."""
        subsets = [row for ablation in self.ablations for row in ablation.subsets]
        kinds = dict.fromkeys(row.kind for row in (*self.models, *subsets))
        return [(kind, self._of_kind(kind) if len(kinds) > 1 else self) for kind in kinds]

    def _of_kind(self, kind: ScoreKind) -> Self:
        """With two kinds, the method `label` has one of them to itself."""

        def own(row: Named) -> bool:
            return (row.method == LABEL) != (kind == SAFETY)

        rows: dict[str, Any] = {
            key: list(filter(own, getattr(self, key))) for key in ("models", "ensembles", "ablations")
        }
        rows["model_comparisons"] = [row for row in self.model_comparisons if own(row.a)]
        return self.model_copy(update=rows | {"held_out_annotator" if kind == SAFETY else "human_benchmark": None})

    @property
    def ranked(self) -> list[ModelScore]:
        """The complete judges, the most accurate first."""
        return [row for row in self.models if not row.incomplete]

    @property
    def worst(self) -> list[Disagreement | Mismatch]:
        """Each judge's worst disagreements with people, however it is scored."""
        return [*self.disagreements, *self.mismatches]

    @property
    def has_protocol(self) -> bool:
        """Whether any judge is held to safe against unsafe. Only there do the protocols differ."""
        return any(kind == SAFETY for kind, _ in self.by_kind())

    @property
    def set_apart(self) -> list[ModelScore]:
        """The judges with too few of the tasks to be ranked."""
        return [row for row in self.models if row.incomplete]


def is_about_models(code: str) -> bool:
    """Return whether a warning belongs with the models' results."""
    return code.startswith(_ABOUT_MODELS)
