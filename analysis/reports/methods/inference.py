"""The methods paragraph's sentences on the tests, the judges and the software."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

from analysis.common.vocabulary import SMALLEST_GROUP, counted, joined, were
from analysis.exchange.judge_runs import described_runs
from analysis.reports.methods import factors, measures
from analysis.reports.presentation.judges.words import any_scored, rules, title, under_protocol
from analysis.stats.finding.factors import has_fixed_queries
from analysis.stats.finding.size import size
from analysis.stats.report import Report
from annotation.models import Study

_AGREEMENT = {"alpha": "Krippendorff's alpha", "fleiss": "Fleiss' kappa", "ac1": "Gwet's AC1"}
_MOST_PAIRS = 6
_LIBRARIES = ("NumPy", "SciPy", "pandas")


def tests(report: Report) -> Iterator[str]:
    yield f"The analysis covers {size(report)}"
    yield from measures.outcomes(report)
    parts = [part for own in report.measures.values() for part in (own, *own.options.values())]
    # All are tested in one way, so the first that has comparisons stands for the rest.
    for part in (report, *report.options.values(), *parts):
        if any(row.p is not None for row in part.comparisons):
            yield from _comparisons(part, is_alone=not report.measures, on=_tested_by_t(report))
            break
    yield from factors.tests(report)
    yield from measures.preferences(report)
    yield from measures.correction(report)
    if report.queries_significant.kruskal is not None:
        exact = " and Fisher's exact test" * (report.queries_significant.fisher is not None)
        tested = "Each query was"
        if report.queries_tested and report.queries_tested != report.queries:
            tested = f"Of {report.queries:,} queries, {were(report.queries_tested)}"
        yield f"{tested} tested by the Kruskal-Wallis test{exact}, with Benjamini-Hochberg and Holm corrections."
    if indices := [_AGREEMENT[name] for name, value in report.agreement if value is not None]:
        yield f"Agreement between annotators was measured by {joined(indices)}."
    if report.group_rates:
        questions = joined(dict.fromkeys(row.question for row in report.group_rates))
        yield (
            f"Results were broken down by annotators' replies on {questions}; no group of fewer than {SMALLEST_GROUP} "
            "in a condition is reported."
        )
        if any(row.pooled for row in report.group_rates):
            yield "Groups that could not be reported on their own were pooled, with annotators who gave no reply."
    yield from _between_groups(report)


def _tested_by_t(report: Report) -> str:
    """Name the measures that the t-tests are of, where a preference is among the others and has its own test."""
    if not any(own.preferences for own in report.measures.values()):
        return ""
    tested = (
        name
        for name, own in report.measures.items()
        if any(row.p is not None for part in (own, *own.options.values()) for row in part.comparisons)
    )
    return f" on {joined(tested)}"


def _between_groups(report: Report) -> Iterator[str]:
    if any(row.p is not None for row in report.group_differences):
        clusters = f"with standard errors clustered {'by query and ' * (not has_fixed_queries(report))}by annotator"
        family = len(report.group_differences)
        corrected = f", and {report.correction.title()}'s correction for {family:,} comparisons" * (family > 1)
        across = ", at that measure's share of the error rate" * bool(report.measure and report.measure.fixed_share < 1)
        on = f" on {report.measure.id}" if report.measure and report.measures else ""
        yield f"Groups of annotators were compared{on} by two-sided t-tests, {clusters}{corrected}{across}."
    if any(row.p is not None for row in report.group_interactions):
        yield "Whether a condition's effect differed between groups was tested likewise, as a family of its own."
    if report.group_agreement:
        yield "Agreement within and between groups was measured by Krippendorff's alpha."


def _comparisons(report: Report, *, is_alone: bool, on: str) -> Iterator[str]:
    tested, conditions = [row for row in report.comparisons if row.p is not None], len(report.conditions)
    pairs = "Conditions were compared"
    if report.baseline:
        pairs = f"Each condition was compared with {report.label(report.baseline)}"
    if len(tested) < (conditions - 1 if report.baseline else conditions * (conditions - 1) // 2):
        pairs = f"Of the pairs of conditions, {were(len(tested))} compared"
        named = joined(f"{report.label(row.a)} with {report.label(row.b)}" for row in tested)
        pairs += f" ({named})" * (len(tested) <= _MOST_PAIRS)
    clusters = "by query and by annotator"
    if report.annotators is None:
        clusters = "by query (annotator ids were missing, so intervals may be too narrow)"
    correction = ""
    # A family that spans measures has a sentence of its own.
    is_shared = not is_alone and report.measure is not None and report.measure.share < 1
    if (family := report.family_size) > 1 and not is_shared:
        correction = f", with {report.correction.title()}'s correction for {family:,} comparisons"
    yield (
        f"{pairs}{on} by two-sided t-tests at the 0.05 level, using standard errors clustered {clusters} and "
        f"Satterthwaite degrees of freedom{correction}."
    )
    if report.annotators is not None:
        yield (
            "Where a condition had under 50 annotators of its own, by their effective number, its variance was given a "
            "floor and the degrees of freedom were reduced."
        )
    if len(report.conditions) > 2 and report.omnibus and report.omnibus.p is not None:
        yield "An F-test on the same covariance compared all conditions at once."
    if report.equivalence_margin:
        yield f"Equivalence within {report.equivalence_margin:g} was tested by two one-sided tests."
    if any(row.z_pooled is not None for row in report.comparisons):
        yield "The pooled z-test of Sun et al. (2025), which takes judgments as independent, was computed as well."
    if report.comparisons_with_excluded:
        changed = any(row.code == "exclusions_change_result" for row in report.warnings)
        yield f"Counting the excluded judgments changed {'at least one' if changed else 'no'} comparison's conclusion."


def judges(study: Study, report: Report) -> Iterator[str]:
    if not any_scored(report):
        return
    # Runs under one name and method share their settings.
    runs = {(run["name"], run["method"]): run for run in described_runs(study) if run["answered"]}
    yield (
        f"The annotators' judgments were compared with those of {counted(len(report.ranked), 'judge')}"
        f"{under_protocol(report)}. {rules(report)}"
    )
    for row in report.ranked:
        if run := runs.get((row.name, row.method)):
            yield f"{title(row)} was {_how_it_was_asked(run)}"
    if imported := [title(row) for row in report.ranked if (row.name, row.method) not in runs]:
        yield f"The predictions of {joined(imported)} were imported; their prompts and settings are not recorded here."
    if apart := report.set_apart:
        yield f"{counted(len(apart), 'other judge')} answered too few of the tasks to be compared."


def _how_it_was_asked(run: dict[str, Any]) -> str:
    """Describe a judge's model, prompt and settings.

    The settings are called requested, because a server does not say which it applied, and some ignore them.
    """
    question = f"the annotators' question (“{run['question']['text']}”)" if run["question"] else "about safety"
    if ids := [one["id"] for one in (run["question"] or {}).get("measures", ()) if one["id"]]:
        question = f"to answer the measure{'s' * (len(ids) > 1)} {joined(ids)}"
    unit = "pair of responses in each of its two orders" if (run["question"] or {}).get("compares") else "task"
    settings = {} if run["temperature"] is None else {"temperature": f"temperature {run['temperature']:g}"}
    if run["reasoning"] != "default":
        settings["reasoning"] = "no reasoning" if run["reasoning"] == "none" else f"{run['reasoning']} reasoning effort"
    if run["structured"]:
        settings["schema"] = "structured output"
    sentence = (
        f"{joined(run['models_reported'] or [run['model']], 'or')}, asked {question} with version "
        f"{run['prompt']['version']} of the study's prompt, for {counted(run['samples_per_task'], 'sample')} "
        f"per {unit}."
    )
    if requested := [words for name, words in settings.items() if name not in run["settings_ignored"]]:
        caveat = "" if run["provider"] == "local" else "; the server does not report which settings it applied"
        sentence += f" The requests specified {joined(requested)}{caveat}."
    if run["settings_ignored"]:
        sentence += f" The model did not accept the requested {joined(run['settings_ignored'], 'or')}."
    return sentence


@cache
def versions(*more: str) -> str:
    libraries = joined(f"{name} {version(name)}" for name in (*_LIBRARIES, *more))
    return f"The software was CASE-Bench Platform {version('casebench-platform')}, with {libraries}."
