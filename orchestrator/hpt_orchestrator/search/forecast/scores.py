"""Ranks on a normal scale, so that a metric's unit and its outliers do not matter."""

import math

import numpy as np

from hpt_orchestrator.search.forecast.evidence import Table
from hpt_orchestrator.search.forecast.process import Array

_LOGISTIC = 1.7
"""The logistic curve of so many times x is close to the normal distribution of x."""
_KEPT = 1.1
_FRESH = 0.92
_LEAST_SPREAD = 0.24
_UNSEEN_LEAD = 0.5


class Scores:
    """Only the better points reach a late level, so its ranks are placed around where the same
    points stood one level earlier.
    """

    def __init__(self, table: Table, agreement: Array, random: np.random.Generator) -> None:
        """`agreement` is the correlation between each two levels."""
        self.aim = aim = random.dirichlet(np.ones(table.losses.shape[2]))
        """How much each objective counts this time."""
        self.values = np.full(table.losses.shape[:2], np.nan)
        self._middles, self._spreads = np.zeros(len(self.values)), np.ones(len(self.values))
        for level, row in enumerate(table.losses):
            here = np.flatnonzero(~np.isnan(row[:, 0]))
            weights = table.weights[here]
            if level:
                earlier = self.values[level - 1, here]
                self._place(level, earlier, weights, agreement[level, level - 1])
            # Equal values are put in a random order. With equal scores, a metric that starts flat
            # would teach the model that all points are alike, and that it can be sure of that.
            order = np.lexsort((random.random(len(here)), _one_loss(row[here], weights, aim)))
            here, weights = here[order], weights[order]
            shares = (weights.cumsum() - weights / 2) / max(weights.sum(), 1)
            self.values[level, here] = self._middles[level] + self._spreads[level] * normal(shares)

    def shares(self, scores: Array) -> Array:
        """Return, given a score for each level, the share of its points that are better."""
        standard = (scores - self._middles) / self._spreads
        return np.asarray(0.5 + np.tanh(_LOGISTIC * standard / 2) / 2)

    def _place(self, level: int, earlier: Array, weights: Array, agreement: float) -> None:
        is_known = ~np.isnan(earlier)
        earlier, weights = earlier[is_known], weights[is_known]
        middle, variance = self._middles[level - 1] - _UNSEEN_LEAD, 0.0
        if total := weights.sum():
            middle = earlier @ weights / total
            variance = (earlier - middle) ** 2 @ weights / total
        kept = agreement**_KEPT
        self._middles[level] = kept * middle
        fresh = _FRESH * (1 - kept**2) + _LEAST_SPREAD
        self._spreads[level] = math.sqrt(kept**2 * variance + fresh)


def normal(shares: Array) -> Array:
    """Return the scores that these shares of a normal distribution lie below."""
    return np.asarray(np.log(shares / (1 - shares)) / _LOGISTIC)


def rank_shares(losses: Array, weights: Array) -> Array:
    """Return each one's rank as a share of all. Equal ones have their middle rank."""
    which = np.sort(losses).searchsorted(losses)
    counts = np.bincount(which, weights)
    return np.asarray((counts.cumsum() - counts / 2)[which] / max(weights.sum(), 1))


def _one_loss(losses: Array, weights: Array, aim: Array) -> Array:
    """Each aim favours another part of the Pareto front, as in ParEGO (Knowles, 2006)."""
    if len(aim) == 1:
        return losses[:, 0]
    aimed = np.array([rank_shares(column, weights) for column in losses.T]) * aim[:, None]
    return np.asarray(aimed.max(0) + 0.05 * aimed.sum(0))
