"""Curves made small enough to draw. Averaging or taking every nth step would hide a spike."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

FEWEST_STEPS = 10


class Band(NamedTuple):
    steps: Sequence[int]
    means: Sequence[float]
    lows: Sequence[float]
    highs: Sequence[float]


def band(curves: Sequence[Mapping[int, float]]) -> Band:
    """Return the mean and range at each step. One non-finite repeat makes them non-finite."""
    if len(curves) == 1:
        values = list(curves[0].values())
        return Band(list(curves[0]), values, values, values)
    steps = sorted({step for curve in curves for step in curve})
    columns = [[curve[step] for curve in curves if step in curve] for step in steps]
    means = [sum(value / len(column) for value in column) for column in columns]
    pairs = zip(means, columns, strict=True)
    columns = [column if math.isfinite(mean) else [mean] for mean, column in pairs]
    return Band(steps, means, list(map(min, columns)), list(map(max, columns)))


def thin(whole: Band, most: int) -> Band:
    """Keep both ends, and from each bucket the minimum, the maximum and one non-finite value."""
    size = len(whole.steps)
    if size <= most:
        return whole
    broken = not all(map(math.isfinite, whole.means))
    stretches = (most - 2) // (3 if broken else 2)
    kept = {0, size - 1}
    for stretch in range(stretches):
        within: Sequence[int] = range(
            size * stretch // stretches, size * (stretch + 1) // stretches
        )
        if broken:
            kept.update([at for at in within if not math.isfinite(whole.means[at])][:1])
            within = [at for at in within if math.isfinite(whole.means[at])]
        if within:
            kept.add(min(within, key=whole.lows.__getitem__))
            kept.add(max(within, key=whole.highs.__getitem__))
    order = sorted(kept)
    steps = [whole.steps[at] for at in order]
    means, lows, highs = ([column[at] for at in order] for column in whole[1:])
    return Band(steps, means, lows, highs)
