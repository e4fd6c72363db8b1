"""Plans, laid out for reading."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from analysis.common.conditions import Look, looks
from analysis.common.money import money
from analysis.common.vocabulary import counted
from analysis.reports.presentation.figures import COLOURS, GUIDE, UNIT_RANGE, Figure, axis
from analysis.reports.presentation.numbers import MISSING, decimal, percent, whole
from analysis.reports.presentation.sections import Coloured, Section, TextTable
from analysis.stats.design_schemas.conduct import ADAPTIVE, ASSISTED, BETWEEN, COUNTERBALANCED, SEQUENTIAL
from analysis.stats.design_schemas.sequential import SPENDING_NAMES, StoppingRule
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.result import DesignAnalysis, HeatMap, Price
from analysis.stats.power.factorial.options import FactorialOptions
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.result import PowerAnalysis, Step

_CATCHES = {
    COUNTERBALANCED: "assumes no carry-over",
    SEQUENTIAL: "panels may not fill",
    ADAPTIVE: "labels only, no test",
    ASSISTED: "labels only the sample",
}


def steps_table(steps: Iterable[Step], folded: str = "", cost: float | None = None) -> TextTable:
    """`cost` is the plan's exact cost, which its step holds only as a whole number."""
    rows = [[step.name, step.working, _cost(cost) if step.name == "Cost" else whole(step.value)] for step in steps]
    return TextTable(["Step", "Working", "Result"], rows, 2, folded)


def power_curve(analysis: PowerAnalysis, unit: str) -> Figure:
    points, chosen = {point.n: point.power for point in analysis.curve}, (analysis.n, analysis.power)
    return _curve(points, chosen, f"n = {analysis.n:,}", f"n {unit}", analysis.options["power"])


def _curve(points: Mapping[int, float], plan: tuple[int, float], label: str, across: str, level: float) -> Figure:
    curve = {
        "type": "scatter",
        "mode": "lines",
        "name": "Power",
        "x": list(points),
        "y": list(points.values()),
        "line": {"color": COLOURS[0]},
    }
    chosen = {
        "type": "scatter",
        "mode": "markers+text",
        "name": "This plan",
        "x": [plan[0]],
        "y": [plan[1]],
        "text": [label],
        "textposition": "bottom right",
        "marker": {"color": COLOURS[1], "size": 11},
    }
    layout = {
        "height": 320,
        "showlegend": False,
        "xaxis": axis(across),
        "yaxis": axis("Power", **UNIT_RANGE),
        "shapes": [GUIDE | {"xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level}],
    }
    return {"data": [curve, chosen], "layout": layout}


def design_sections(plan: DesignAnalysis, conditions: Sequence[str] = ()) -> list[Section]:
    """`conditions` are those of the study that is being planned, in the plan's order."""
    arms = _looks(plan, conditions)
    sections = [_answer(plan, arms), *_prices(plan)]
    if plan.heat_map is None:
        return sections
    return [*sections, _kinds_of_power(plan, arms), _other_sizes(plan, plan.heat_map), _sensitivity(plan)]


def factorial_sections(plan: FactorialAnalysis) -> list[Section]:
    heading, work = _bill(plan)
    sentences = [plan.summary, f"That is {work}"]
    if plan.admitted > plan.annotators:
        sentences.append(f"To make up for dropouts and exclusions, expect to admit {plan.admitted:,} people.")
    answer = Section("answer", heading, sentences, tables=[steps_table(plan.steps, "The working", plan.cost)])
    points, chosen = {row.annotators: row.power for row in plan.curve}, (plan.annotators, plan.power)
    chart = _curve(points, chosen, whole(plan.annotators), "Annotators", plan.options["power"])
    rows = [[whole(row.annotators), whole(row.judgments), money(row.cost), decimal(row.power, 2)] for row in plan.curve]
    shown = next(place for place, row in enumerate(plan.curve) if row.annotators == plan.annotators) % 3
    table = TextTable(["Annotators", "Judgments", "Cost", "Power"], rows[shown::3], 0)
    method = (
        f"This plan's power has the 95% Monte Carlo interval {plan.power_ci[0]:.3f} to {plan.power_ci[1]:.3f}. "
        "The other sizes are scaled from its simulation, and are approximate."
    )
    return [answer, Section("sizes", "Other sizes", chart=chart, tables=[table], method=method), _assumed(plan)]


def _assumed(plan: FactorialAnalysis) -> Section:
    where = " with ".join(f"{name} at “{level}”" for name, level in plan.tested.items())
    sentences = [f"Only one {'level' if len(plan.tested) == 1 else 'pair of levels'} has the effect."]
    if plan.options.get("restrictions"):
        sentences.append(f"Under the restrictions, it is hardest to find for {where}, so the plan is for that.")
    rows = [
        [str(FactorialOptions.model_fields[row.name].title), row.source, decimal(row.value, 2)] for row in plan.spreads
    ]
    table = TextTable(["Variation", "Source", "In logits" if plan.outcome == "rate" else "In points"], rows, 2)
    method = "The interaction SD is how far the effect differs between queries, and the reaction SD between people."
    return Section("assumed", "What the plan assumes", sentences, tables=[table], method=method)


def _bill(plan: DesignAnalysis | FactorialAnalysis) -> tuple[str, str]:
    """The heading, and the end of a sentence on the work."""
    return f"{counted(plan.annotators, 'annotator')}, at a cost of {money(plan.cost)}", (
        f"{plan.hours:,.1f} hours of work, at {money(plan.reward)} per annotator plus the recruiter's fee of "
        f"{percent(plan.options['fee'])}."
    )


def _looks(plan: DesignAnalysis, conditions: Sequence[str]) -> list[Look]:
    """A plan that took its rates from a pilot has that pilot's names."""
    names = [row.name for row in plan.conditions if row.name] or conditions
    if len(names) != len(plan.conditions):
        names, conditions = [f"Condition {number}" for number in range(1, len(plan.conditions) + 1)], ()
    every = looks([*names, *conditions])
    return [every[name] for name in names]


def _answer(plan: DesignAnalysis, arms: list[Look]) -> Section:
    heading, work = _bill(plan)
    sentences = [plan.summary, f"That is {work}"]
    if plan.options.keys() & {"looks", "confidence"} and (own := next((p for p in plan.prices if p.chosen), None)):
        heading = f"Up to {counted(plan.annotators, 'annotator')}, at a cost of up to {money(plan.cost)}"
        sentences[1:] = [
            f"The most is {work}",
            f"If the effects are as given, expect {whole(own.expected_judgments)} of the {plan.judgments:,} judgments, "
            f"from {whole(own.expected_annotators)} annotators, for {_cost(own.expected_cost)}.",
        ]
    if plan.recommendation:
        sentences.append(plan.recommendation.sentence)
    is_of_a_preference = "systems" in plan.options
    has_baseline = not (plan.options["all_pairs"] or (is_of_a_preference and len(arms) == 1))
    rows = [
        [
            Coloured(look.label + " (baseline)" * (look is arms[0] and has_baseline), look.colour),
            f"{row.mean if row.rate is None else row.rate:.4g}",
            whole(row.judgments_per_task),
            whole(row.annotators),
        ]
        for look, row in zip(arms, plan.conditions, strict=True)
    ]
    level = "Win rate" if is_of_a_preference else "Rate" if plan.outcome == "rate" else "Mean rating"
    pools = TextTable(["Condition", level, "Judgments per task", "Annotators"], rows)
    return Section("answer", heading, sentences, tables=[pools, steps_table(plan.steps, "The working", plan.cost)])


def _kinds_of_power(plan: DesignAnalysis, arms: list[Look]) -> Section:
    several = len(plan.comparisons) > 1
    rows = [
        ["The whole study", f"finds {'its hardest' if several else 'the'} difference", decimal(plan.power)],
        *[["", "finds every true difference", decimal(plan.power_all)]] * several,
        *[["", "finds at least one", decimal(plan.power_any)]] * several,
    ]
    method = ""
    if plan.label_margin is not None:
        rows += [
            ["One query", "shows that difference by itself (Fisher's test)", decimal(plan.query_power)],
            ["One task", "gets the majority label that a huge panel would give", decimal(plan.label_match)],
        ]
        method = (
            f"One task's rate will be known to within {plan.label_margin:.2f} either way, at worst. If you need "
            "findings on single queries, or reliable labels, set a larger n."
        )
    each = [
        [
            _minus(arms[row.a - 1], arms[row.b - 1], plan),
            f"{row.difference:.4g}",
            decimal(row.power),
            decimal(row.power_se),
        ]
        for row in plan.comparisons
        if several
    ]
    tables = [
        TextTable(["Unit", "Question", "Chance"], rows, 2),
        TextTable(["Conditions", "Difference", "Power", "Monte Carlo error"], each),
    ]
    return Section("power", "Power for what?", tables=tables, method=method)


def _minus(a: Look, b: Look, plan: DesignAnalysis) -> str:
    """As in a report, a comparison with the baseline has the colour of its other condition."""
    words = f"{a.label} minus {b.label}"
    return words if plan.options["all_pairs"] else Coloured(words, a.colour)


def _other_sizes(plan: DesignAnalysis, grid: HeatMap) -> Section:
    method = "Dark cells reach the target. Their powers are approximate, and can differ a little from simulated ones."
    files = {"heat-map": "CSV"}
    return Section("sizes", "Other sizes", list(_cheapest(plan)), _heat_map(plan, grid), method=method, files=files)


def _cheapest(plan: DesignAnalysis) -> Iterator[str]:
    if (best := plan.cheapest) is not None:
        bill = "at most " * ("looks" in plan.options) + money(best.cost)
        yield (
            f"The cheapest design that reaches power {plan.options['power']:g} has {best.queries:,} queries with "
            f"{counted(best.n, 'judgment')} per task: {counted(best.annotators, 'annotator')} for {bill}, "
            f"and power {'' if best.simulated else 'about '}{best.power:.2f}. Writing queries is not priced in."
        )


def _heat_map(plan: DesignAnalysis, grid: HeatMap) -> Figure:
    target, sample = plan.options["power"], plan.options.get("sample_queries")
    trace = {
        "type": "heatmap",
        "x": list(map(whole, grid.judgments_per_task)),
        "y": list(map(whole, grid.queries)),
        "z": grid.power,
        "customdata": grid.cost,
        "zmin": 0,
        "zmax": 1,
        "xgap": 2,
        "ygap": 2,
        "colorscale": [[0, "#f7fbff"], [target, "#b3d3ea"], [target, "#1761a8"], [1, "#0a4483"]],
        "showscale": False,
        "texttemplate": "%{z:.2f}",
        "hovertemplate": "%{y} queries, %{x} per task<br>Power %{z:.2f}, cost %{customdata:,.2f}<extra></extra>",
    }
    x, y = grid.judgments_per_task.index(plan.n), grid.queries.index(sample or plan.options["queries"])
    outline = {"type": "rect", "x0": x - 0.5, "x1": x + 0.5, "y0": y - 0.5, "y1": y + 0.5}
    layout = {
        "height": 80 + 38 * len(grid.queries),
        "xaxis": axis("Judgments per task (this plan is outlined)", type="category", showgrid=False),
        "yaxis": axis("Sampled queries" if sample else "Queries", type="category", showgrid=False),
        "shapes": [outline | {"line": {"color": COLOURS[1], "width": 3}}],
    }
    return {"data": [trace], "layout": layout}


def _sensitivity(plan: DesignAnalysis) -> Section:
    rows = []
    for spread in plan.spreads:
        title = str(DesignOptions.model_fields[spread.name].title)
        for index, row in enumerate(row for row in plan.sensitivity if row.name == spread.name):
            value = decimal(row.value, 2) + f" ({spread.source})" * (row.value == spread.value)
            rows.append(["" if index else title, value, decimal(row.power, 2), whole(row.n) if row.n else "none"])
    unit = "In logits" if plan.outcome == "rate" else "In points"
    header = ["Variation", unit, f"Power at n = {plan.n:,}", f"n for power {plan.options['power']:g}"]
    method = "One SD changes at a time, and the figures are approximate. A pilot study estimates them."
    if "systems" in plan.options:
        method = (
            "One SD changes at a time, and the figures are approximate. Each is of one system's lead over another: "
            "how far it differs between annotators, between queries, and between a query's conditions."
        )
    if any(spread.ci for spread in plan.spreads):
        method = "One SD changes at a time, a pilot's over its rough 90% interval. The figures are approximate."
    return Section("sensitivity", "If the variances are different", tables=[TextTable(header, rows, 2)], method=method)


def _prices(plan: DesignAnalysis) -> Iterator[Section]:
    if len(plan.prices) < 2:
        return
    sentences = ["Adaptive labelling is priced beside full panels of the same N."]
    if plan.power is not None:
        power = "this plan's power" if plan.solved_for == "power" else f"power {plan.options['power']:g}"
        sentences = [f"Each has the smallest N that reaches {power}; all but this plan are approximate."]
        sentences += _calibration_advice(plan)
    sentences.append(
        "Judgments and cost are those to expect, and the share is of the fixed design's cost. Preregistration is free."
    )
    header = ["Design, and its catch", "N", "Judgments", "At most", "Cost", "Share"]
    rows = [_row(price, plan.options.get("spending", StoppingRule().spending)) for price in plan.prices]
    yield Section("prices", "What each design costs", sentences, tables=[TextTable(header, rows)])


def _calibration_advice(plan: DesignAnalysis) -> Iterator[str]:
    own, best = plan.options.get("calibration_tasks", 0), plan.suggested_calibration_tasks
    if best and best != own:
        yield f"At this batch size, calibration tasks pay for themselves, and {best} is the best number."
    elif own and not best:
        yield "At this batch size, calibration tasks save little or nothing."


def _cost(amount: float | None) -> str:
    return MISSING if amount is None else money(amount)


def _row(price: Price, spending: str) -> list[str]:
    words = price.design.split("+")
    names = {SEQUENTIAL: f"{price.looks} looks ({SPENDING_NAMES[spending]})", ASSISTED: "model-assisted"}
    name = "fixed, between" if words == [BETWEEN] else ", ".join(names.get(word, word) for word in words)
    name += f", {counted(price.calibration_tasks, 'calibration task')}" * bool(price.calibration_tasks)
    catches = "; ".join(_CATCHES[word] for word in words if word in _CATCHES)
    return [
        name[0].upper() + name[1:] + " (this plan)" * price.chosen + f": {catches}" * bool(catches),
        whole(price.n) if price.n else "none",
        whole(price.expected_judgments),
        whole(price.judgments),
        _cost(price.expected_cost),
        MISSING if price.share_of_fixed_cost is None else f"{price.share_of_fixed_cost:.0%}",
    ]
