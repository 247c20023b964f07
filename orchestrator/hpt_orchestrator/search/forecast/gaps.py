"""The parts of a revised space that its earlier points left out, and that are tried first.

The model alone may never go there: it carries the trends of the old part on into the new one.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from hpt_orchestrator.search.forecast.evidence import Flags
from hpt_orchestrator.search.forecast.process import UNKNOWN, Array, Indices

_LEAST_GAP = 0.2
"""A share of a range. Any search leaves smaller ends untried, and a leader's moves reach them."""
_PIECE = 0.25
_FEW_CHOICES = 5
_FEWEST_POINTS = 3
"""With fewer, the study's opening spreads its points anyway."""


@dataclass(frozen=True)
class Gap:
    """A stretch of one parameter."""

    column: int
    low: float
    high: float
    clarity: float
    """From 0 to 1, how clearly it is new, and not just a part that the search had passed by."""

    def holds(self, places: Array) -> Flags:
        shares = places[:, self.column]
        return np.asarray((self.low < shares) & (shares < self.high))

    def move_into(self, places: Array, random: np.random.Generator) -> None:
        places[:, self.column] = random.uniform(self.low, self.high, len(places))


def untried(
    earlier: Array, later: Array, choices: Indices, random: np.random.Generator
) -> list[Gap]:
    """Return the gaps that the earlier points left and no later one is in, the clearest first."""
    if len(earlier) < _FEWEST_POINTS:
        return []
    found = [
        gap
        for column, count in enumerate(choices.tolist())
        for gap in _gaps(column, count, earlier[:, column])
        if not gap.holds(later).any()
    ]
    return sorted(found, key=lambda gap: (-gap.clarity, random.random()))


def _gaps(column: int, choices: int, shares: Array) -> list[Gap]:
    shares = shares[~np.isnan(shares) & (shares != UNKNOWN)]
    if choices:
        new = np.setdiff1d(np.arange(choices), np.floor(shares * choices))
        if len(new) > _FEW_CHOICES:
            return []  # Among so many, the model's own draws keep trying new ones.
        return [Gap(column, n / choices, (n + 1) / choices, 1) for n in new.tolist()]
    shares = shares.clip(0, 1)
    ends = [(0.0, shares.min()), (shares.max(), 1.0)] if len(shares) else [(0.0, 1.0)]
    found = []
    for low, high in ends:
        if high - low >= _LEAST_GAP:
            edges = np.linspace(low, high, round((high - low) / _PIECE) + 1).tolist()
            found += [
                Gap(column, start, end, high - low) for start, end in itertools.pairwise(edges)
            ]
    return found
