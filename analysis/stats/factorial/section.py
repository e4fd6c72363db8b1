"""The report's section on factors."""

from analysis.stats import report
from analysis.stats.design_schemas.factorial import FactorialResult
from analysis.stats.factorial import effects
from analysis.stats.factorial.inputs import Judged
from analysis.stats.inputs import Analysis


def section(analysis: Analysis) -> report.Factors:
    """Return what each factor does to the answers."""
    data = analysis.data
    if analysis.factorial is None or analysis.outcome is None or not len(data):
        return report.Factors()
    judged = Judged(analysis, analysis.factorial, analysis.outcome)
    return report.Factors(
        factor_effects=effects.factor_effects(judged),
        marginal_means=effects.marginal_means(judged),
        factor_tests=effects.factor_tests(judged),
        factorial=FactorialResult(
            restrictions=judged.design.record.restrictions,
            combinations=data.task_combination.max() + 1,
            queries=judged.model.queries,
            by_annotator=data.person is not None,
        ),
    )
