"""How a study that sizes itself stands, in figures and in words. None of it gives a result away."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from analysis.common.money import money
from analysis.common.vocabulary import counted
from analysis.stats.design_schemas.sizing import Forecast, Raise, Round, SizingRecord, SizingRule
from analysis.stats.schemas import Notice, Result
from annotation.collection import budget, leases
from annotation.models import Study
from annotation.studies import sizing


class SizingStatus(Result):
    """Amounts include the recruiter's fee, and are null if annotators are not paid."""

    detect: float
    power: float
    budget: float | None
    most_per_task: int | None
    currency: str | None
    ended: bool
    judgments_per_task: dict[str, int]  # in this round, or in a draft's first
    spent: float | None
    detectable: float | None  # when the last round ended
    forecast: Forecast | None  # from the last round, and before that from the plan
    rounds: list[Round]
    summary: str
    warnings: list[Notice]


def sizing_status(study: Study) -> SizingStatus | None:
    """Return how the study stands, or None if it does not size itself."""
    if study.state == Study.State.IMPORTED or (rule := budget.rule_in_force(study)) is None:
        return None
    scale, record = sizing.Scale.of(study), sizing.record_of(study)
    rounds, currency = record.rounds if record else [], scale.price and scale.price.currency
    sizes = record.sizes if record else scale.first if scale.is_known else {}
    forecast = rounds[-1].forecast if rounds else _planned(scale, sizes)
    spent = scale.cost(budget.paid_runs(study))
    return SizingStatus(
        detect=rule.detect,
        power=rule.power,
        budget=_number(rule.budget),
        most_per_task=rule.most_per_task,
        currency=currency or None,
        ended=bool(record and record.ended),
        judgments_per_task=sizes,
        spent=_number(spent),
        detectable=rounds[-1].precision.detectable if rounds else None,
        forecast=forecast,
        rounds=rounds,
        summary=_summary(study, rule, record, sizes),
        warnings=list(warnings(study, record)) if record else [],
    )


def warnings(study: Study, record: SizingRecord) -> Iterator[Notice]:
    """Yield what stands between the study and its target."""
    if study.state == Study.State.CLOSED or (rule := budget.rule_in_force(study)) is None:
        return
    if leases.has_places(study) and budget.is_spent(study):
        message = "The budget is spent and this round is not full, so nobody new is admitted."
        yield Notice(code="budget_spent", message=f"{message} Raise the budget, or close the study.")
    if not record.rounds:
        return
    last, target = record.rounds[-1], difference(study, rule.detect)
    if last.precision.too_few_queries and last.precision.best:
        message = (
            f"There are too few queries to detect {target}: however many people judge them, they show no difference "
            f"under about {difference(study, last.precision.best)}. "
        )
        remedy = (
            "Run a copy with more queries." if record.ended else "Close it and run a copy with more, or let it run."
        )
        yield Notice(code="too_few_queries", message=message + remedy)
    elif last.forecast and not record.ended:
        if rule.budget and (cost := last.forecast.cost or 0) > rule.budget:
            over = f"cost about {money(cost, record.currency or '')}, which is over the budget"
        elif rule.most_per_task and last.forecast.n > rule.most_per_task:
            over = f"take about {last.forecast.n:,} judgments per task, which is over the most that you allow"
        else:
            return
        message = f"Detecting {target} is forecast to {over}. Raise that, or the study will end less precise."
        yield Notice(code="over_budget", message=message)


def difference(study: Study, size: float) -> str:
    """Return a difference between conditions in words, such as "12.5 points"."""
    if study.procedure.answer.positive:
        return "1 point" if (points := f"{size * 100:.3g}") == "1" else f"{points} points"
    return f"{size:.3g} on the scale"


def ceilings_in_words(rule: SizingRule | Raise, currency: str | None) -> str:
    """Return such words as "a budget of GBP 900.00"."""
    said = [f"a budget of {money(rule.budget, currency or '')}"] if rule.budget else []
    return " or ".join([*said, f"{counted(rule.most_per_task, 'judgment')} per task"] if rule.most_per_task else said)


def per_task(sizes: Mapping[str, int]) -> str:
    """Return such words as "4 to 8 judgments per task"."""
    fewest, most = min(sizes.values()), max(sizes.values())
    return f"{f'{fewest:,} to ' * (fewest < most)}{counted(most, 'judgment')} per task"


def outcome(study: Study, ended: Round) -> str:
    """Return what a round showed and what followed, as sentences."""
    found, target = ended.precision, difference(study, ended.precision.detect)
    seen = "its precision could not be worked out"
    if found.detectable is not None:
        seen = f"it could detect {difference(study, found.detectable)} with {found.power * 100:g}% power"
    followed = {
        "grow": f"It grew to {per_task(ended.next_sizes)}.",
        "reached": f"That meets its target of {target}, so it stopped.",
        "budget": f"It stopped short of its target of {target}, since the budget would not fill another round.",
        "most_per_task": f"It stopped short of its target of {target}, at the most judgments per task allowed.",
    }
    return f"With {per_task(ended.sizes)}, {seen}. {followed[ended.decision]}"


def _summary(study: Study, rule: SizingRule, record: SizingRecord | None, sizes: Mapping[str, int]) -> str:
    if record and record.ended:
        return outcome(study, record.rounds[-1])
    target = f"a difference of {difference(study, rule.detect)} with {rule.power * 100:g}% power"
    if study.state == Study.State.CLOSED:
        return f"It was closed before its rule had found that it can detect {target}."
    aim = f"It grows in rounds until it can detect {target}."
    if record is None:
        return f"{aim} The first round takes {per_task(sizes)}." if sizes else aim
    number = 1 + sum(row.decision == "grow" for row in record.rounds)
    return f"{aim} Round {number} goes up to {per_task(sizes)}."


def _planned(scale: sizing.Scale, first: Mapping[str, int]) -> Forecast | None:
    if not (scale.planned and first):
        return None
    n = max(min(scale.planned.values()), min(first.values()))
    return Forecast(n=n, cost=_number(scale.cost(scale.runs(scale.at(n)))))


def _number(amount: Decimal | None) -> float | None:
    return None if amount is None else float(amount)
