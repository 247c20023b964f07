"""Finds name=value pairs in a line, or pairs that a user's pattern picks out."""

import re
from collections.abc import Iterator

from hpt_orchestrator.collectors.found import Found, as_number, cut_from
from hpt_orchestrator.collectors.steps import Steps
from hpt_orchestrator.model.patterns import compile_pairs

NUMBER = (
    rb"[-+]?(?:(?:\d{1,40}(?:\.\d{0,60})?|\.\d{1,60})(?:[eE][-+]?\d{1,4})?|(?i:nan|infinity|inf))"
)
# A name starts only where a word does, so --flag=1 is none, and the search takes linear time.
_PAIR = re.compile(
    rb"(?<![\w./@\x80-\xff-])([\w\x80-\xff][\w./@\x80-\xff-]{0,249}) {0,20}= {0,20}"
    rb"(?:tensor\(|np\.float\d\d\()?(" + NUMBER + rb")(?![\w]|[-.:]\w)"
)


class PairsCollector:
    def __init__(self, pattern: str | None = None) -> None:
        self._pattern = _PAIR if pattern is None else compile_pairs(pattern)
        self._steps = Steps()

    def collect(self, line: bytes) -> Iterator[Found]:
        fields = []
        for match in self._pattern.finditer(line):
            # Bytes that are no text are noise before the name.
            name = (match.group(1) or b"").decode(errors="replace").rpartition("\ufffd")[2]
            if (value := as_number(match.group(2))) is not None:
                fields.append(Found(name.strip(), None, value, cut_from(line, *match.span(2))))
        return self._steps.apply(fields)
