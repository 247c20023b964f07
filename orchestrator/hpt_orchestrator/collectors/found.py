"""What every parser gives, and the rules that it must meet to be stored."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from hpt._arguments import MAX_NAME_LENGTH, MAX_STEP

_REST_OF_NUMBER = re.compile(rb"(?:,\d{3}(?!\d)){0,6}\d{0,30}(?:\.\d{0,30})?(?:[eE][-+]?\d{1,4})?")


class Found(NamedTuple):
    name: str
    step: int | None
    value: float
    cut_from: str = ""
    """The full number, if a pattern matched only its start and that changed its value."""


class LineParser(Protocol):
    def collect(self, line: bytes) -> Iterable[Found]:
        """Return the reports in one line, which has no colour codes or carriage returns."""


def is_name(name: str) -> bool:
    return 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()


def as_number(value: Any) -> float | None:
    """Return a number, or text that spells one, as a float."""
    if type(value) not in (int, float, str, bytes):
        return None
    try:
        return float(value)
    except (ValueError, OverflowError):
        return None


def as_step(value: Any) -> int | None:
    number = as_number(value)
    if number is None or not number.is_integer() or not 0 <= number <= MAX_STEP:
        return None
    return int(number)


def cut_from(line: bytes, start: int, end: int) -> str:
    """Return the full number, if line[start:end] is only its start and has another value."""
    rest = _REST_OF_NUMBER.match(line, end)
    if rest is None or not rest[0]:
        return ""
    whole = line[start:end] + rest[0]
    value = as_number(whole.replace(b",", b""))
    differs = value is not None and value == value and value != as_number(line[start:end])
    return whole.decode(errors="replace").strip()[-100:] if differs else ""
