"""The points that have reached one step, best first. Lower losses are better.

A rung's answers depend on what it holds, never on the order of arrival.
"""

import bisect
from collections.abc import Iterator
from typing import Protocol

import numpy as np

Losses = tuple[float, ...]


class Rung(Protocol):
    def __len__(self) -> int: ...

    def add(self, point: int, losses: Losses) -> None: ...

    def remove(self, point: int) -> None: ...

    def standing(self, point: int) -> tuple[int, int]:
        """Return how many other points are better, and how many are as good."""

    def hold(self, point: int) -> None:
        """Note that a point waits here."""

    def release(self, point: int) -> None: ...

    def held(self) -> Iterator[int]:
        """Yield the points that wait, best first."""


class SortedRung:
    """For one objective."""

    def __init__(self) -> None:
        self._losses: dict[int, float] = {}
        self._order: list[float] = []
        self._held: list[tuple[float, int]] = []

    def __len__(self) -> int:
        return len(self._order)

    def add(self, point: int, losses: Losses) -> None:
        self._losses[point] = losses[0]
        bisect.insort(self._order, losses[0])

    def remove(self, point: int) -> None:
        del self._order[self.standing(point)[0]], self._losses[point]

    def standing(self, point: int) -> tuple[int, int]:
        better = bisect.bisect_left(self._order, self._losses[point])
        return better, bisect.bisect_right(self._order, self._losses[point], better) - better - 1

    def hold(self, point: int) -> None:
        bisect.insort(self._held, (self._losses[point], point))

    def release(self, point: int) -> None:
        del self._held[bisect.bisect_left(self._held, (self._losses[point], point))]

    def held(self) -> Iterator[int]:
        return (point for _, point in self._held)


class ParetoRung:
    """For several objectives: the fewer points dominate one, the better it is."""

    def __init__(self, objectives: int) -> None:
        self._size = 0
        # A column per point. An absent one is NaN, which neither beats nor is beaten.
        self._losses = np.full((objectives, 0), np.nan)
        self._beaten_by = np.full(0, np.nan, np.float32)
        self._held = np.zeros(0, bool)

    def __len__(self) -> int:
        return self._size

    def add(self, point: int, losses: Losses) -> None:
        if point >= len(self._held):
            more = (0, point + 64 - len(self._held))
            self._losses = np.pad(self._losses, ((0, 0), more), constant_values=np.nan)
            self._beaten_by = np.pad(self._beaten_by, more, constant_values=np.nan)
            self._held = np.pad(self._held, more)
        self._losses[:, point] = losses
        self._beaten_by[point] = self._count(point, 1)

    def remove(self, point: int) -> None:
        self._count(point, -1)
        self._losses[:, point] = self._beaten_by[point] = np.nan

    def standing(self, point: int) -> tuple[int, int]:
        counts, own = self._beaten_by, self._beaten_by[point]
        return int(np.count_nonzero(counts < own)), int(np.count_nonzero(counts == own)) - 1

    def hold(self, point: int) -> None:
        self._held[point] = True

    def release(self, point: int) -> None:
        self._held[point] = False

    def held(self) -> Iterator[int]:
        counts = np.where(self._held, self._beaten_by, np.inf)
        for _ in range(np.count_nonzero(self._held)):
            yield (point := int(counts.argmin()))
            counts[point] = np.inf

    def _count(self, point: int, change: int) -> int:
        """Count a point in or out, and return how many dominate it."""
        own = self._losses[:, point, None]
        no_worse, no_better = (self._losses <= own).all(0), (self._losses >= own).all(0)
        self._beaten_by += (no_better & ~no_worse) * np.float32(change)
        self._size += change
        return int(np.count_nonzero(no_worse & ~no_better))


def new_rung(objectives: int) -> Rung:
    return SortedRung() if objectives == 1 else ParetoRung(objectives)
