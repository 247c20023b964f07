"""What every parser gives, and the rules that it must meet to be stored."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from hpt._arguments import MAX_NAME_LENGTH, MAX_STEP

MOST_NAMES = 10_000
"""How many metrics' names a parser remembers. A log may hold any number."""
_MOST_UNREAD = 1000
_REST_OF_NUMBER = re.compile(rb"(?:,\d{3}(?!\d)){0,6}\d{0,30}(?:\.\d{0,30})?(?:[eE][-+]?\d{1,4})?")


class Found(NamedTuple):
    name: str
    step: int | None
    value: float
    cut_from: str = ""
    """The full number, if a pattern matched only its start and that changed its value."""
    rival: float | None = None
    """Another value that the same line gave for this name, and that was left out."""
    at: int | None = None
    """Where in its line a pattern matched the number."""
    from_dict: bool = False
    """Its line held a Python dict, not JSON."""


class Unread:
    """By name, the latest text that stood where a number was due."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}

    def add(self, name: str, text: bytes) -> None:
        if name in self.texts or len(self.texts) < _MOST_UNREAD:
            self.texts[name[:MAX_NAME_LENGTH]] = text[:80].decode(errors="replace")


class LineParser(Protocol):
    unread: Unread

    def collect(self, line: bytes) -> Iterable[Found]:
        """Return the reports in one line, which has no colour codes or carriage returns."""


def one_each(fields: Iterable[Found]) -> list[Found]:
    """Keep a line's last value for each name and step. Two would be woven into one curve."""
    kept: dict[tuple[str, int | None], Found] = {}
    for field in fields:
        if (earlier := kept.get(field[:2])) is not None:
            same = repr(earlier.value) == repr(field.value)  # NaN equals nothing.
            field = field._replace(rival=earlier.rival if same else earlier.value)
        kept[field[:2]] = field
    return list(kept.values())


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
