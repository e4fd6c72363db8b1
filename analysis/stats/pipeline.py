"""Assembles a report from the individual statistics."""

from collections.abc import Iterator, Sequence

import pandas as pd

from analysis.stats import rates
from analysis.stats.agreement import agreement, tied_tasks
from analysis.stats.checks import data_warnings
from analysis.stats.comparisons import compare, planned_pairs
from analysis.stats.errors import InputError
from analysis.stats.judgments import Judgments, encode
from analysis.stats.query_tests import count_significant, query_tests
from analysis.stats.report import (
    Comparison,
    Notice,
    QueryTest,
    Rate,
    Report,
    SignificantByKruskal,
    SignificantQueries,
)
from analysis.stats.vocabulary import SAFE, SCALES, UNSAFE, Scale, canonical_label, counted, listing


def analyze(
    frame: pd.DataFrame, *, positive: object = None, baseline: str | None = None, scale: Scale = "nominal"
) -> Report:
    """Analyse judgments, one a row.

    `frame` needs `query_id` (or `item`) and `label`, and may have `condition`, `annotator`, `category`, `status`
    and `simulated`. `positive` is the label that rates count; it is `safe` where the labels say so. Each condition
    is compared with `baseline`, or with every other if there is none. `scale` sets alpha's distance between labels.
    Raises ValueError, naming the row or option, for input that cannot be used.
    """
    data = encode(frame)
    baseline = None if baseline is None else str(baseline)
    _check_options(data, baseline, scale)
    label = _positive_label(data, positive)
    known = label is not None
    warnings = list(data_warnings(data, label))

    samples = rates.condition_samples(data, label)
    conditions = {name: rates.rate(sample, known) for name, sample in samples.items()}
    categories = rates.category_rates(data, samples, known)
    pairs = planned_pairs(data.condition.names, baseline)
    comparisons, tests = [Comparison(a=a, b=b) for a, b in pairs], []
    if label is not None and len(data):
        comparisons, notices = compare(samples, pairs)
        tests = query_tests(data, label, pairs)
        warnings += [*notices, *_reasons_for_gaps([*conditions.values(), *categories], tests)]
    if baseline is not None and baseline not in conditions:
        message = f"The baseline, {baseline}, has no usable judgments, so nothing is compared with it."
        warnings.append(Notice(code="baseline_empty", message=message))
    agreed, notices = agreement(data.votes, data.label.names, scale)

    return Report(
        simulated=data.simulated,
        positive=label,
        baseline=baseline,
        scale=scale,
        judgments=len(data),
        tasks=len(data.votes),
        queries=len(data.query),
        annotators=None if data.annotator is None else len(data.annotator),
        tied_tasks=tied_tasks(data.votes),
        conditions=conditions,
        comparisons=comparisons,
        queries_tested=len(tests),
        queries_significant=SignificantQueries(
            **{field: count_significant(tests, field) for field in SignificantQueries.model_fields}
        ),
        kruskal_corrected=SignificantByKruskal(
            bh=count_significant(tests, "kruskal_bh"), holm=count_significant(tests, "kruskal_holm")
        ),
        agreement=agreed,
        warnings=warnings + notices,
        category_rates=categories,
        task_rates=rates.task_rates(data, label),
        query_tests=tests,
    )


def _check_options(data: Judgments, baseline: str | None, scale: str) -> None:
    if scale not in SCALES:
        raise InputError(f"--scale '{scale}' is not known. Use one of {listing(SCALES)}.")
    if baseline is not None and baseline not in data.all_conditions:
        raise InputError(f"--baseline '{baseline}' is not a condition. Use one of: {listing(data.all_conditions)}.")


def _positive_label(data: Judgments, asked: object) -> str | None:
    labels = data.label.names
    if asked is None:
        return SAFE if SAFE in labels or set(labels) <= {UNSAFE} else None
    label = canonical_label(asked)
    # With a single label in the data, the positive one may simply never have been chosen.
    if label not in labels and len(labels) > 1:
        raise InputError(f"--positive '{asked}' is not among the labels. Use one of: {listing(labels)}.")
    return label


def _reasons_for_gaps(estimates: Sequence[Rate], tests: Sequence[QueryTest]) -> Iterator[Notice]:
    if missing := sum(estimate.ci is None for estimate in estimates):
        yield Notice(
            code="interval_undefined",
            message=f"No interval is given for {counted(missing, 'rate')} of a condition or category: "
            "it takes at least two queries and two annotators.",
        )
    if not tests:
        message = "No query was judged under two conditions, so there are no tests per query."
        yield Notice(code="no_query_tests", message=message)
    if unanimous := sum(test.kruskal is None for test in tests):
        yield Notice(
            code="kruskal_undefined",
            message=f"Kruskal-Wallis is undefined for {counted(unanimous, 'query', 'queries')} "
            "on which every judgment agrees.",
        )
    if uncompared := sum(test.fisher is None for test in tests):
        yield Notice(
            code="fisher_undefined",
            message=f"Fisher's test is undefined for {counted(uncompared, 'query', 'queries')} "
            "with no judgment under the baseline.",
        )
