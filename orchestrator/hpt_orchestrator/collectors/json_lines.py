"""Finds reports in a line that holds a JSON object."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from hpt_orchestrator.collectors.found import Found, as_number
from hpt_orchestrator.collectors.steps import Steps

_DECODER = json.JSONDecoder()
_MOST_STARTS = 4
_DEEPEST = 4


def object_in(line: bytes) -> Mapping[str, Any]:
    """Return the line's object, or an empty one. A logger's prefix may stand before it."""
    text, start = line.decode(errors="replace"), 0
    for _ in range(_MOST_STARTS):
        if (start := text.find("{", start)) < 0:
            break
        try:
            found: Mapping[str, Any] = _DECODER.raw_decode(text, start)[0]
        except json.JSONDecodeError as error:
            # Skip what was parsed, so that a truncated object's inner objects are not matched.
            start = max(error.pos, start + 1)
        except (ValueError, RecursionError):
            break
        else:
            return found
    return {}


def numbers_in(fields: Mapping[str, Any], parents: tuple[str, ...] = ()) -> Iterator[Found]:
    """Yield the numbers, quoted ones too. {"val": {"loss": 1}} gives val/loss."""
    for key, value in fields.items():
        if isinstance(value, dict) and len(parents) < _DEEPEST:
            yield from numbers_in(value, (*parents, key))
        elif (number := as_number(value)) is not None:
            yield Found("/".join((*parents, key)), None, number)


class JsonCollector:
    def __init__(self) -> None:
        self._steps = Steps()

    def collect(self, line: bytes) -> Iterator[Found]:
        found = numbers_in(object_in(line))
        return self._steps.apply([field for field in found if field.name != "timestamp"])
