"""Finds reports in a log's lines with a user's pattern."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hpt_orchestrator.model.patterns import STEP, compile_pattern, group_names

_COLOUR = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_REST_OF_NUMBER = re.compile(rb"\d{0,30}(?:\.\d{1,30})?(?:[eE][-+]?\d{1,4})?")


class Found(NamedTuple):
    name: str
    step: int | None
    value: float
    cut_from: str
    """The whole number, if the pattern took only its start and that changed its value."""


class RegexCollector:
    def __init__(self, pattern: str, metric: str) -> None:
        """Named groups are metrics, or the step. With none, the one group is `metric`."""
        self._pattern = compile_pattern(pattern)
        self._metrics = group_names(self._pattern)
        self._step = self._metrics.pop(STEP, None)
        if not self._metrics:
            self._metrics = {metric: 2 if self._step == 1 else 1}

    def collect(self, line: bytes) -> Iterator[Found]:
        # A progress bar rewrites its line, and each version is matched by itself.
        for text in _COLOUR.sub(b"", line).split(b"\r"):
            for match in self._pattern.finditer(text):
                for name, group in self._metrics.items():
                    with contextlib.suppress(ValueError, TypeError):  # The group is no number.
                        yield self._found(name, text, match, group)

    def _found(self, name: str, text: bytes, match: Any, group: int) -> Found:
        step = None if self._step is None else int(match.group(self._step))
        if step is not None and not 0 <= step <= 2**62:
            raise ValueError(step)
        taken: bytes = match.group(group)
        value, cut_from = float(taken), ""
        rest = _REST_OF_NUMBER.match(text, match.end(group))
        with contextlib.suppress(ValueError):
            if rest and rest[0] and float(taken + rest[0]) != value:
                cut_from = (taken + rest[0]).decode().strip()[-100:]
        return Found(name, step, value, cut_from)
