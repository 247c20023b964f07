"""Finds reports in a line with a user's pattern."""

from collections.abc import Iterator

from hpt_orchestrator.collectors.found import Found, as_number, as_step, cut_from, is_name
from hpt_orchestrator.model.patterns import STEP, compile_pattern, group_names


class RegexCollector:
    def __init__(self, pattern: str, metric: str) -> None:
        """Named groups are metrics, or the step. With none, the one group is `metric`."""
        self._pattern = compile_pattern(pattern)
        self._metrics = dict(sorted(group_names(self._pattern).items(), key=lambda item: item[1]))
        self._step = self._metrics.pop(STEP, None)
        if not self._metrics:
            self._metrics = {metric: 2 if self._step == 1 else 1}

    def collect(self, line: bytes) -> Iterator[Found]:
        for match in self._pattern.finditer(line):
            stated = None if self._step is None else match.group(self._step)
            step = as_step(stated)
            if stated is not None and step is None:
                continue
            for name, group in self._metrics.items():
                # (\S+) takes the punctuation after a number too.
                value = as_number((match.group(group) or b"").rstrip(b".,;%)]}"))
                if value is not None and is_name(name):
                    yield Found(name, step, value, cut_from(line, *match.span(group)))
