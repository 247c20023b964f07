"""How surprising a series of crashes is, in bits, if parameters play no part in it."""

import functools
import math
from collections.abc import Sequence


def runs_of(crashes: int) -> list[int]:
    """Split a set of bits into its unbroken stretches, lowest first."""
    runs = []
    while crashes:
        runs.append(run := crashes & ~(crashes + (crashes & -crashes)))
        crashes ^= run
    return runs


@functools.lru_cache(4096)
def at_random(crashes: int, points: int) -> float:
    """Each point crashed with the same chance, whatever that was."""
    return _amount(crashes, points) + _ways(points, crashes)


def by_chance_or_outage(runs: Sequence[int], points: int) -> float:
    """`runs` are the crashes as `runs_of` gives them. Only the bits set in `points` count."""
    lengths = [length for run in runs if (length := (run & points).bit_count())]
    if not lengths:
        return 1
    crashes, total = sum(lengths), points.bit_count()
    gaps = total - crashes + 1
    outages = _amount(len(lengths), gaps) + _ways(gaps, len(lengths))
    outages += sum(math.log2(length * (length + 1)) for length in lengths)
    # A fault that is not yet mended, or was there from the start, needs only one moment explained.
    if runs[-1] & points and runs[-1].bit_length() >= points.bit_length():
        outages -= math.log2(lengths[-1] * (lengths[-1] + 1)) - 1
    elif runs[0] & points & -points:
        outages -= math.log2(gaps) - 1
    flakes = at_random(crashes, total)
    least = min(outages, flakes)
    return 2 + least - math.log2(2 ** (least - outages) + 2 ** (least - flakes))


def _amount(number: int, most: int) -> float:
    """Any order of magnitude is as likely as any other."""
    return math.log2(max(number, 1) * (1 + math.log(max(most, 1))))


def _ways(total: int, chosen: int) -> float:
    return math.log2(math.comb(total, min(chosen, total)))
