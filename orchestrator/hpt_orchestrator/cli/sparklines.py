"""Learning curves in a few characters."""

import math
from collections import defaultdict

BLOCKS = "▁▂▃▄▅▆▇█"
ASCII = "_.-=+*#"
_NOT_FINITE = "!"
_MOST_BUCKETS = 256


class Sketch:
    """A curve in bounded memory: the last value in each run of `stride` steps."""

    def __init__(self) -> None:
        self._stride = 1
        self._end = -1
        self._buckets: dict[int, tuple[int, float]] = {}

    def add(self, step: int, value: float) -> None:
        """Take the curve's last point. One that lies further back shows that it was cut there."""
        if step < self._end:
            self._buckets = {at // self._stride: (at, v) for at, v in self.points if at < step}
        self._end = step
        self._buckets[step // self._stride] = step, value
        while len(self._buckets) > _MOST_BUCKETS:
            self._stride *= 2
            self._buckets = {at // self._stride: (at, v) for at, v in self.points}

    @property
    def points(self) -> list[tuple[int, float]]:
        return sorted(self._buckets.copy().values())  # A copy, since another thread draws.


def draw(points: list[tuple[int, float]], span: int, width: int, levels: str = BLOCKS) -> str:
    """Draw steps 0 to `span` across the width, from the curve's own lowest value to its highest."""
    width = min(width, max(span, 1))
    cells: defaultdict[int, list[float]] = defaultdict(list)
    for step, value in points:
        if step <= span:
            cells[max(step - 1, 0) * width // max(span, 1)].append(value)
    # Halved, so that the distance between two huge values is still finite.
    means = {at: sum(value / 2 / len(values) for value in values) for at, values in cells.items()}
    finite = [mean for mean in means.values() if math.isfinite(mean)]
    low, high = min(finite, default=0), max(finite, default=0)
    line = ""
    for at in range(max(means, default=-1) + 1):
        if at not in means:
            line += line[-1:] or " "
        elif not math.isfinite(means[at]):
            line += _NOT_FINITE
        else:
            height = (means[at] - low) / (high - low) if high > low else 0.5
            line += levels[round(height * (len(levels) - 1))]
    return line
