"""Simulates studies and puts each through the report's own test."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import sqrt

import numpy as np

from analysis.common.errors import InputError
from analysis.stats.arrays import Codes, Floats, Mask
from analysis.stats.clustered import Means, Sample, two_sided_p
from analysis.stats.corrections import adjusted
from analysis.stats.power.design import stopping
from analysis.stats.power.design.approximation import precision
from analysis.stats.power.design.layout import draw_layout
from analysis.stats.power.design.options import Progress
from analysis.stats.power.design.study import Design

_MOST_JUDGMENTS = 500_000
_MOST_WORK = 2_000_000_000
# Studies are simulated in lots of about this many judgments. A lot shares its layout and has its own seed.
_LOT = 1_000_000
_THREADS = 2


@dataclass(frozen=True)
class Findings:
    significant: Mask  # studies by comparisons
    sought: list[int]
    endings: list[float]  # the share of studies that ended at each look

    @property
    def powers(self) -> Floats:
        return np.asarray(self.significant.mean(axis=0))

    @property
    def weakest(self) -> int:
        return self.sought[int(self.powers[self.sought].argmin())]

    @property
    def power(self) -> float:
        return float(self.powers[self.weakest])

    def standard_error(self, power: float) -> float:
        """Half a study is added each way, so that a power of 0 or 1 does not look exact."""
        studies = len(self.significant)
        share = (power * studies + 0.5) / (studies + 1)
        return sqrt(share * (1 - share) / studies)


def can_simulate(design: Design) -> bool:
    return design.judgments <= min(_MOST_JUDGMENTS, _MOST_WORK // design.options.simulations)


def simulate(design: Design, progress: Progress | None = None) -> Findings:
    studies = design.options.simulations
    if not can_simulate(design):
        remedy = f"Use --simulations {_MOST_WORK // design.judgments} or fewer"
        if design.judgments > _MOST_JUDGMENTS:
            remedy = f"The limit is {_MOST_JUDGMENTS:,} judgments; plan a smaller study, or for a larger effect"
        raise InputError(f"This takes studies of {design.judgments:,} judgments, too large to simulate. {remedy}.")
    size = min(max(_LOT // design.judgments, 8), 100)
    lots = [(number, min(size, studies - start)) for number, start in enumerate(range(0, studies, size))]
    subject = f"{design.queries:,} queries with {design.n:,} per task"
    found: list[tuple[Mask, Codes]] = []
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for lot in pool.map(lambda lot: _simulate_lot(design, *lot), lots):
            found.append(lot)
            if progress:
                progress(subject, min(len(found) * size, studies), studies)
    finally:
        pool.shutdown(cancel_futures=True)
    significant, last_looks = map(np.concatenate, zip(*found, strict=True))
    endings = np.bincount(last_looks - 1, minlength=design.options.looks or 1) / studies
    return Findings(significant, design.sought, endings.tolist())


def _simulate_lot(design: Design, number: int, studies: int) -> tuple[Mask, Codes]:
    """What each study finds, and the look at which it ends."""
    random = np.random.default_rng([design.options.seed, number])
    samples = _draw_samples(design, studies, random)
    if rule := design.options.stopping:
        # A sample is in the order of collection.
        looks = (
            [sample.take(np.arange(-(-len(sample) * look // rule.looks))) for sample in samples]
            for look in range(1, rule.looks + 1)
        )
        return stopping.follow(design, rule, np.array([_p_values(design, seen, studies) for seen in looks]))
    significant = adjusted(_p_values(design, samples, studies), design.options.correction) < design.options.alpha
    return significant, np.ones(studies, dtype=np.intp)


def _p_values(design: Design, samples: list[Sample], studies: int) -> Floats:
    with_judge = precision(design).with_judge if design.options.sample_queries else None
    p = np.full((studies, len(design.pairs)), np.nan)
    testable = [code for code, sample in enumerate(samples) if sample.fewest_clusters >= 2]
    if len(testable) >= 2:
        means = Means([samples[code] for code in testable])
        for column, pair in enumerate(design.pairs):
            if set(pair) <= set(testable):
                weights = means.difference(*map(testable.index, pair))
                variance, df = means.spread(weights)
                difference = means.values @ weights
                if with_judge is not None:
                    # No judge is simulated: people's error shrinks as the report's formula says that it will.
                    truth, ratio = design.differences[column], with_judge[column]
                    difference, variance = truth + (difference - truth) * sqrt(ratio), variance * ratio
                p[:, column] = two_sided_p(difference, np.where(variance > 0, variance, np.nan), df)
    return p


def _draw_samples(design: Design, studies: int, random: np.random.Generator) -> list[Sample]:
    population, arms = design.population, draw_layout(design, random)

    def effects(count: int, sd: float) -> Floats:
        return sd * random.standard_normal((count, studies))

    by_query = effects(design.queries, population.sd_query)
    # Odds multiply, which spares an exponential for each judgment.
    annotator_odds = np.exp(effects(max(int(arm.annotator.max()) for arm in arms) + 1, population.sd_annotator))
    samples = []
    for intercept, arm in zip(population.intercepts, arms, strict=True):
        odds = np.exp(intercept + by_query + effects(design.queries, population.sd_interaction))[arm.query]
        odds *= annotator_odds[arm.annotator]
        odds += 1
        odds *= random.random(odds.shape)
        samples.append(Sample((odds > 1).astype(np.float64), arm.query, arm.annotator))
    return samples
