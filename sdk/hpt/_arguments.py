"""Turns what a script passes into a name, a float and a step, or says what is wrong with it."""

from __future__ import annotations

import math
import operator
from typing import Any

MAX_NAME_LENGTH = 250
MAX_STEP = 2**62


def as_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(
            f"A metric's name must be a string, not {type(name).__name__}. "
            'The name comes first: hpt.report_metric("loss", value).'
        )
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise ValueError(
            f"A metric's name must be 1 to {MAX_NAME_LENGTH} printable characters, "
            f"but it is {name[:60]!r}."
        )
    return name


def as_value(name: str, value: Any) -> float:
    if type(value) is float:
        return value
    shape = getattr(value, "shape", None)
    if shape is not None and math.prod(shape) != 1:
        raise TypeError(
            f"The value of {name!r} must be one number, but it has shape {tuple(shape)}. "
            "Reduce it first, for example with .mean()."
        )
    # item() also reads a tensor that is on a GPU or needs gradients.
    number = value.item() if hasattr(value, "item") else value
    if isinstance(number, (str, bytes, complex)) or not hasattr(number, "__float__"):
        fix = " Convert it with float() first." if isinstance(number, (str, bytes)) else ""
        raise TypeError(
            f"The value of {name!r} must be a number, "
            f"not {type(number).__name__} ({repr(number)[:60]}).{fix}"
        )
    return float(number)


def as_step(step: Any) -> int | None:
    if step is None or (type(step) is int and 0 <= step <= MAX_STEP):
        return step
    if type(step) is not int and hasattr(step, "item") and math.prod(step.shape) == 1:
        step = step.item()
    if isinstance(step, float) and step.is_integer():
        step = int(step)
    if isinstance(step, bool) or hasattr(step, "item") or not hasattr(step, "__index__"):
        raise TypeError(
            f"step must be a whole number, but it is {step!r}. Count epochs or batches."
        )
    whole = operator.index(step)
    if not 0 <= whole <= MAX_STEP:
        raise ValueError(f"step must be from 0 to 2**62, but it is {whole}.")
    return whole
