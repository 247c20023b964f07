"""Finds reports in a line with a user's pattern."""

from collections.abc import Iterator

from hpt_orchestrator.collectors.found import Found, Unread, as_step, cut_from, is_name, one_each
from hpt_orchestrator.collectors.numbers import number_in_group
from hpt_orchestrator.model.patterns import STEP, compile_pattern, group_names


class RegexCollector:
    def __init__(self, pattern: str, metric: str) -> None:
        """Named groups are metrics, or the step. With none, the one group is `metric`."""
        self.unread = Unread()
        self._pattern = compile_pattern(pattern)
        self._metrics = dict(sorted(group_names(self._pattern).items(), key=lambda item: item[1]))
        self._step = self._metrics.pop(STEP, None)
        if not self._metrics:
            self._metrics = {metric: 2 if self._step == 1 else 1}

    def collect(self, line: bytes) -> list[Found]:
        return one_each(self._fields(line))

    def _fields(self, line: bytes) -> Iterator[Found]:
        for match in self._pattern.finditer(line):
            stated = None if self._step is None else match.group(self._step)
            step = None if stated is None else as_step(number_in_group(stated))
            if stated is not None and step is None:
                self.unread.add(STEP, stated)
                continue
            for name, group in self._metrics.items():
                if (text := match.group(group)) is None:
                    continue
                if (value := number_in_group(text)) is None:
                    self.unread.add(name, text)
                elif is_name(name):
                    start, end = match.span(group)
                    yield Found(name, step, value, cut_from(line, start, end), at=start)
