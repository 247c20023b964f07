"""A cell as a value of its parameter's own type."""

import ast
import contextlib
import json
import math
from collections.abc import Callable, Iterator
from typing import Any

from hpt_orchestrator.client.warm_start.table import ABSENT, Text, narrow
from hpt_orchestrator.model.space import Choices, Range

ReadNumber = Callable[[str], int | float | None]

_BLANKS = {"", "-", "\u2013", "\u2014", "nan", "na", "n/a", "#n/a", "<na>", "none", "null"}
# A spreadsheet saves true and false in its own language.
TRUE = ("true", "yes", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro")
_FALSE = ("false", "no", "falsch", "faux", "falso", "onwaar")
_WORDS = {**dict.fromkeys(TRUE, True), **dict.fromkeys(_FALSE, False), "none": None, "null": None}
_LONGEST_LITERAL = 10_000


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def is_blank(cell: Any) -> bool:
    if isinstance(cell, Text):
        return cell.casefold() in _BLANKS
    return cell is ABSENT or cell is None or (isinstance(cell, float) and math.isnan(cell))


def as_number(cell: Any, read: ReadNumber) -> int | float | None:
    value = read(cell) if isinstance(cell, Text) else cell
    return value if is_number(value) else None


def in_range(domain: Range, number: int | float) -> int | float:
    """Return the range's own value where the number differs from it only by rounding."""
    nearest: int | float = domain.snap(number)
    if math.isclose(nearest, number, rel_tol=1e-9, abs_tol=1e-9 * (domain.step or 0)):
        return nearest
    return int(number) if domain.type == "int" and number % 1 == 0 else float(number)


def among(domain: Choices, cell: Any, read: ReadNumber) -> Any:
    """Return the choice that the cell means. If it is none, return its value, or ABSENT."""
    if cell is ABSENT:
        return ABSENT
    readings = []
    for reading in _readings(cell, read):
        with contextlib.suppress(LookupError, OverflowError):
            return domain.find(reading)
        readings.append(reading)
    for reading in readings:
        alike = [choice for choice in domain.values if _is_alike(choice, reading)]
        if len(alike) == 1:
            return alike[0]
    return ABSENT if is_blank(cell) else readings[-1]


def _readings(cell: Any, read: ReadNumber) -> Iterator[Any]:
    """Yield what a cell may mean, from the most literal to the most likely."""
    if not isinstance(cell, str):
        yield list(cell) if isinstance(cell, tuple) else cell
        return
    text = str(cell)
    yield text
    if isinstance(cell, Text) and text.startswith(("'=", "'+", "'-", "'@")):
        yield text[1:]  # hpt's export guards against formulas so.
    if not text or text.casefold() in _WORDS:
        yield _WORDS.get(text.casefold())
    elif isinstance(cell, Text) and is_number(number := read(cell)):
        yield number
    elif len(text) < _LONGEST_LITERAL and (text[0] in '[({"' or not isinstance(cell, Text)):
        # Optuna has no lists, so its users keep them as text.
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(
                ValueError, SyntaxError, TypeError, RecursionError, MemoryError
            ):
                yield json.loads(json.dumps(parse(text), allow_nan=False))
                return


def _is_alike(choice: Any, value: Any) -> bool:
    if isinstance(choice, str) and isinstance(value, str):
        return choice.strip().casefold() == narrow(value).casefold()
    if isinstance(choice, str) and is_number(value):  # A spreadsheet saves "0.10" as 0.1.
        with contextlib.suppress(ValueError):
            return bool(float(choice) == value)
    if is_number(choice) and is_number(value):
        return math.isclose(choice, value, rel_tol=1e-9)
    return bool(choice == value)  # Also true and 1, and [1.0] and [1].
