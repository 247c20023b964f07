"""How far to move a range's end, when the best values lie there."""

from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

from hpt_orchestrator.model.space import Choices, Range

Side = Literal["min", "max"]

_LARGEST = 2**53


def end(domain: Range | Choices, side: Side) -> Any:
    """Choices must be numbers."""
    if isinstance(domain, Choices):
        return min(domain.values) if side == "min" else max(domain.values)
    return domain.min if side == "min" else domain.snap(domain.max)


def is_beyond(value: float, bound: float, side: Side) -> bool:
    return value < bound if side == "min" else value > bound


def widened(domain: Range | Choices, side: Side) -> Range | Choices | None:
    """Return None at a natural limit: a rate of 0, a count of 1, a share of 1."""
    bound = end(domain, side)
    if bound == 0 or (bound == 1 and (type(bound) is int) == (side == "min")):
        return None
    if isinstance(domain, Choices):
        value = _next_choice(sorted(domain.values, reverse=side == "min"), side)
        wider: Range | Choices = Choices((*domain.values, value))
    else:
        value = _next_end(domain, side)
        wider = replace(domain, min=value) if side == "min" else replace(domain, max=value)
    return wider if is_beyond(value, bound, side) else None


def _next_end(domain: Range, side: Side) -> Any:
    """Double the range, or on a log scale add up to a factor of 10."""
    bound, other = end(domain, side), end(domain, "max" if side == "min" else "min")
    whole = domain.type == "int"
    if domain.log is True:
        factor = min(max(domain.max / domain.min, 2), 4 if whole else 10)
        wanted = bound / factor if side == "min" else bound * factor
        wanted = wanted if whole else float(f"{wanted:.3g}")
    else:
        wanted = 2 * bound - other
    value = _within_limits(bound, wanted, whole, domain.log is True)
    if domain.step is None:
        return value
    # The values that were tried stay on the grid.
    steps = int((Decimal(str(value)) - Decimal(str(bound))) / Decimal(str(domain.step)))
    return domain.value_at(steps + (0 if side == "min" else (domain.size or 1) - 1))


def _next_choice(values: list[Any], side: Side) -> Any:
    """Carry the series on. `values` end with the outermost."""
    before, last = values[-2:]
    is_even = len(values) > 2 and _rounded(before - values[-3]) == _rounded(last - before)
    by_ratio = before * last > 0 and not is_even
    wanted = last * (last / before) if by_ratio else 2 * last - before
    brief = float(f"{wanted:.2g}")
    if by_ratio and type(last) is float and is_beyond(brief, last, side):
        wanted = brief
    return _within_limits(last, wanted, all(type(value) is int for value in values), by_ratio)


def _within_limits(bound: float, wanted: float, whole: bool, by_ratio: bool) -> Any:
    """Keep the sign, and a share below 1, since few scripts take a dropout or a momentum of 1."""
    if not abs(wanted) <= _LARGEST:
        return bound
    wanted = wanted if whole else _rounded(wanted)
    if wanted * bound <= 0:
        wanted = bound / 2
    # What goes from 0.1 to 1 on a log scale is a rate, not a share.
    elif 0 < bound < 1 <= wanted and not (by_ratio and wanted == 1 and bound <= 0.1):
        wanted = (bound + 1) / 2
    if whole:
        return round(wanted) or bound
    return _rounded(wanted)


def _rounded(value: float) -> float:
    return float(f"{value:.10g}")
