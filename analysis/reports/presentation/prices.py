"""A plan's design beside the others, laid out for reading."""

from collections.abc import Iterator

from analysis.reports.presentation.numbers import MISSING, decimal, whole
from analysis.reports.presentation.sections import Section, TextTable
from analysis.stats.designs.conduct import ADAPTIVE, ASSISTED, BETWEEN, COUNTERBALANCED, SEQUENTIAL
from analysis.stats.power.design.result import DesignAnalysis, Price

_CATCHES = {
    COUNTERBALANCED: "assumes no carry-over",
    SEQUENTIAL: "panels may not fill",
    ADAPTIVE: "labels only, no test",
    ASSISTED: "labels only the sample",
}


def price_sections(plan: DesignAnalysis) -> Iterator[Section]:
    if len(plan.prices) < 2:
        return
    sentences = ["Adaptive labelling is priced beside full panels of the same N."]
    if plan.power is not None:
        power = "this plan's power" if plan.solved_for == "power" else f"power {plan.options['power']:g}"
        sentences = [
            f"Each has the smallest N that reaches {power}; all but this plan are approximate. Counterbalanced "
            "prices also assume that the conditions move every annotator alike."
        ]
    sentences.append(
        "Judgments and cost are those to expect, and the share is of the fixed design's cost. Preregistration is free."
    )
    header = ["Design, and its catch", "N", "Judgments", "At most", "Cost", "Share"]
    yield Section("prices", "What each design costs", sentences, tables=[TextTable(header, [*map(_row, plan.prices)])])


def _row(price: Price) -> list[str]:
    words = price.design.split("+")
    names = {SEQUENTIAL: f"{price.looks} looks", ASSISTED: "model-assisted"}
    name = "fixed, between" if words == [BETWEEN] else ", ".join(names.get(word, word) for word in words)
    catches = "; ".join(_CATCHES[word] for word in words if word in _CATCHES)
    return [
        name.capitalize() + " (this plan)" * price.chosen + f": {catches}" * bool(catches),
        whole(price.n) if price.n else "none",
        whole(price.expected_judgments),
        whole(price.judgments),
        decimal(price.expected_cost, 0),
        MISSING if price.share_of_fixed_cost is None else f"{price.share_of_fixed_cost:.0%}",
    ]
