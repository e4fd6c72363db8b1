"""How simulated people answer: a logistic model with normal effects of query, query by condition, and annotator."""

from dataclasses import dataclass
from functools import cached_property
from math import hypot, sqrt

import numpy as np
from scipy import optimize, special, stats

from analysis.stats.arrays import Floats

# A grid for averaging over a standard normal. On a logistic curve it is good to five decimals up to the largest SDs.
_NODES = np.linspace(-6, 6, 61)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()


@dataclass(frozen=True)
class Population:
    rates: tuple[float, ...]  # overall, one per condition
    sd_annotator: float
    sd_query: float
    sd_interaction: float

    @cached_property
    def intercepts(self) -> Floats:
        """The logits at which the rates, averaged over all three effects, are the ones asked for."""

        def excess(logit: float, rate: float) -> float:
            return float(_averaged(np.array(logit), self._sd_total)) - rate

        return np.array([optimize.brentq(excess, -80, 80, args=(rate,)) for rate in self.rates])

    @cached_property
    def same_query(self) -> Floats:
        """Conditions by conditions: the covariance of two people's answers to one query."""
        covariance = self._covariance(self.sd_query)
        np.fill_diagonal(covariance, self._covariance(self._sd_task).diagonal())
        return covariance

    @cached_property
    def same_annotator(self) -> Floats:
        """Conditions by conditions: the covariance of one person's answers to two queries."""
        return self._covariance(self.sd_annotator)

    def majority_match(self, condition: int, panel: int) -> float:
        """Return how often a panel's majority on a task is that of everyone who could be asked. A tie is a miss."""
        # An even count of nodes, so that none is a task at exactly one half.
        effects = special.ndtri((np.arange(400) + 0.5) / 400) * self._sd_task
        rate = _averaged(self.intercepts[condition] + effects, self.sd_annotator)
        return float(np.mean(stats.binom.sf(panel // 2, panel, np.maximum(rate, 1 - rate))))

    @property
    def _sd_task(self) -> float:
        return hypot(self.sd_query, self.sd_interaction)

    @property
    def _sd_total(self) -> float:
        return hypot(self._sd_task, self.sd_annotator)

    def _covariance(self, sd_shared: float) -> Floats:
        sd_rest = sqrt(max(self._sd_total**2 - sd_shared**2, 0))
        given_shared = _averaged(self.intercepts[:, None] + sd_shared * _NODES, sd_rest)
        centred = given_shared - (given_shared @ _WEIGHTS)[:, None]
        return np.asarray(centred * _WEIGHTS @ centred.T)


def _averaged(logits: Floats, sd: float) -> Floats:
    return np.asarray(special.expit(logits[..., None] + sd * _NODES) @ _WEIGHTS)
