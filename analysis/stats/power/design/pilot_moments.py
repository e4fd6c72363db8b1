"""What a pilot's answers say of each SD: a covariance, how noisy that is, and what a population would give for it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from analysis.stats.arrays import Codes, Floats, Mask, distinct, ratio
from analysis.stats.clustered import effective_clusters
from analysis.stats.judgments import Judgments
from analysis.stats.power.design.crowd import Moments

_PROBES = 64


@dataclass(frozen=True)
class Evidence:
    """As in an analysis of variance, `found + floor` is a mean square with `df` degrees of freedom."""

    found: float
    floor: float  # the noise in the means whose spread it measures
    df: float
    expected: Callable[[Moments], float]


@dataclass(frozen=True)
class Runs:
    """Each person's answers under each condition."""

    person: Codes
    condition: Codes
    size: Codes
    residual: Floats  # their mean, less the condition's

    @classmethod
    def of(cls, data: Judgments, residual: Floats) -> "Runs":
        """Return the runs. A judgment with no annotator is one by itself."""
        cells, run, size = distinct(_people(data) * len(data.condition) + data.condition.codes)
        return cls(*np.divmod(cells, len(data.condition)), size, np.bincount(run, residual) / size)


def evidence(data: Judgments, residual: Floats, varies: Mask, strictness: Floats | None) -> dict[str, Evidence]:
    """Return the evidence for each SD that the pilot can show.

    `varies` marks the conditions whose answers are not all alike. `strictness` is from any calibration tasks.
    """
    (by_query, query_pairs), (by_person, person_pairs) = _covariances(data, residual, np.outer(varies, varies))
    same, runs = np.eye(len(varies)), Runs.of(data, residual)
    task, query, run, person = (
        _shares(pairs * cells) for pairs in (query_pairs, person_pairs) for cells in (same, 1 - same)
    )
    total, queries = float(residual.var()), len(data.query)
    of_tasks, of_runs = (max(float((own * shares).sum()), 0) for own, shares in ((by_query, task), (by_person, run)))
    per_task, per_run = (float(sizes @ sizes / len(data)) for sizes in (np.bincount(data.task), runs.size))
    # People who share most of the queries have their effects in common, which then blur no comparison.
    overlap = min(per_run / queries, 1)
    task_floor = max(total - of_tasks - overlap * of_runs, total / 100) / per_task
    run_floor = max(total - of_runs - overlap * of_tasks, total / 100) / per_run
    spare_runs = max(effective_clusters(runs.size) - len(varies), 1)

    def of_queries(weights: Floats, floor: float, df: float) -> Evidence:
        return Evidence(float((by_query * weights).sum()), floor, df, lambda own: (own.same_query * weights).sum())

    def of_people(weights: Floats, floor: float, df: float) -> Evidence:
        return Evidence(float((by_person * weights).sum()), floor, df, lambda own: (own.same_annotator * weights).sum())

    found = {}
    if run.any() or person.any():
        people = effective_clusters(np.bincount(_people(data)))
        df = _for_tails(max(min(spare_runs, people - 1), 1), runs)
        found["sd_annotator"] = of_people(run if run.any() else person, run_floor, df)
    if run.any() and (sharper := _within_tasks(data, residual, varies)):
        found["sd_annotator"] = replace(found["sd_annotator"], found=sharper[0], floor=max(sharper[1], run_floor / 100))
    if query.any() or task.any():
        found["sd_query"] = of_queries(query if query.any() else task, task_floor / len(varies), queries - 1)
    if query.any() and task.any():
        df = max(data.tasks - queries - len(varies) + 1, 1) * (1 - 1 / per_task)
        found["sd_interaction"] = of_queries(task - query, task_floor, df)
    if run.any() and person.any():
        df = max(len(runs.size) - len(set(runs.person)) - len(varies) + 1, 1) * (1 - 1 / per_run)
        found["sd_reaction"] = of_people(run - person, run_floor, df)
    elif run.any() and strictness is not None:
        answers = data.calibration_answers
        tasks, shown = len(set(answers.task)), _explained(runs, strictness, spare_runs)
        found["sd_reaction"] = Evidence(
            float((by_person * run).sum()) - shown,
            run_floor,
            spare_runs,
            lambda own: (own.same_annotator * run).sum() - own.explained(tasks) @ run.diagonal(),
        )
    return found


def _people(data: Judgments) -> Codes:
    return np.arange(len(data)) if data.person is None else data.person


def _shares(pairs: Floats) -> Floats:
    return np.asarray(pairs / max(pairs.sum(), 1))


def _within_tasks(data: Judgments, residual: Floats, varies: Mask) -> tuple[float, float] | None:
    """The variance between annotators, and its floor, from how each differs from others on the same tasks.

    Where queries differ much, that is far less noisy. It is None if too few tasks have several judgments.
    """
    kept = varies[data.condition.codes]
    _, task, panel = distinct(data.task[kept])
    _, run, size = distinct((_people(data) * len(varies) + data.condition.codes)[kept])
    if (free := len(task) - len(panel)) < len(task) / 3:
        return None
    gaps = residual[kept] - (np.bincount(task, residual[kept]) / panel)[task]
    met = sparse.csr_array((np.ones(len(task)), (task, run)))
    # The runs' sums of gaps are K times their strictness, plus noise. Random signs give the sum of K's squares,
    # without a matrix of everyone by everyone.
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(size), _PROBES))
    squares = ((size[:, None] * signs - met.T @ (met @ signs / panel[:, None])) ** 2).sum() / _PROBES
    trace = len(task) - (met.power(2).sum(axis=1) / panel).sum()
    if squares * free <= 1.5 * trace**2:
        return None
    variance = ((np.bincount(run, gaps) ** 2).sum() - gaps @ gaps * trace / free) / (squares - trace**2 / free)
    noise = (gaps @ gaps - variance * trace) / free
    return float(variance), float(noise * trace / squares)


def _for_tails(df: float, runs: Runs) -> float:
    """Fewer degrees of freedom where a few people stand out, as a variance rests on those, and more where none do."""
    squares = runs.residual**2 * runs.size**0.5
    kurtosis = (squares**2).mean() / max(squares.mean() ** 2, 1e-300)
    return float(df * 2 / max(kurtosis - 1, 1))


def _explained(runs: Runs, strictness: Floats, df: float) -> float:
    """The variance of the runs' means that strictness accounts for, less what it would by chance."""
    own, weights = strictness[runs.person], runs.size / runs.size.sum()
    own = own - (np.bincount(runs.condition, own * weights) / np.bincount(runs.condition, weights))[runs.condition]
    fitted = (weights @ (own * runs.residual)) ** 2 / max(weights @ own**2, 1e-18)
    return float(fitted - (weights @ runs.residual**2 - fitted) / max(df - 1, 1))


def _covariances(data: Judgments, residual: Floats, kept: Mask) -> list[tuple[Floats, Floats]]:
    """Of pairs that share only a query, then only an annotator: their covariance and number, conditions by conditions.

    Each is measured against pairs that share neither, which takes out the bias from centring on the pilot's own rates.
    """

    def products(cluster: Codes) -> Floats:
        cells = np.unique(cluster, return_inverse=True)[1], data.condition.codes
        sums = (sparse.csr_array((values, cells)) for values in (residual, np.ones(len(data))))
        return np.stack([(matrix.T @ matrix).toarray() for matrix in sums])

    annotator = _people(data)
    everything, same_query, same_annotator, both = map(
        products, (np.zeros_like(annotator), data.query.codes, annotator, data.query.codes << 32 | annotator)
    )
    unrelated = ratio(*(everything - same_query - same_annotator + both))
    covariances = [
        (ratio(total, pairs) - unrelated, pairs) for total, pairs in (same_query - both, same_annotator - both)
    ]
    return [(np.nan_to_num(value), np.where(np.isnan(value), 0, pairs * kept)) for value, pairs in covariances]
