"""Finds name=value or name: value pairs in a line, or pairs that a user's pattern picks out."""

import re
from collections.abc import Iterator

from hpt_orchestrator.collectors.found import Found, Unread, cut_from, one_each
from hpt_orchestrator.collectors.numbers import NUMBER, number_in_group
from hpt_orchestrator.collectors.steps import Steps
from hpt_orchestrator.model.patterns import COLON, compile_pairs

_LETTER = rb"[\w./@\x80-\xff-]"
# As in mAP50(B), AP[IoU=0.5] and mAP@0.5:0.95. In now[loss=0.2, the bracket is no part of a name.
_BRACKETS = rb"(?:\([^()\s]{1,40}\)|\[[^][\s]{1,40}\])(?:[/_@]%b{0,60})?" % _LETTER
_NAME = rb"[\w\x80-\xff]%b{0,249}(?:(?<=\d):\.?\d[\d.]{0,9}(?= ?[=:]))?(?:%b){0,2}" % (
    _LETTER,
    _BRACKETS,
)


def _pair(name: bytes, separator: bytes) -> re.Pattern[bytes]:
    # A name starts only where a word does, so --flag=1 is none, and the search takes linear time.
    # Any other value is only looked at, since the next pair may be inside it.
    return re.compile(
        rb"(?<!%b)(?P<name>%b)%b(?:%b|(?=(?P<other>[^\s,]{1,40})))"
        % (_LETTER, name, separator, NUMBER)
    )


_BUILT_IN = {
    None: _pair(_NAME, rb" {0,20}= {0,20}"),
    # A time of day is no pair. LightGBM's names are like "valid_0's l2".
    COLON: _pair(rb"(?!\d+[:T-])(?:\w{1,60}'s )?" + _NAME, rb" ?:[ \t]{0,20}"),
}


def _name(text: bytes | None) -> str:
    """Bytes that are no text are noise before the name."""
    return (text or b"").decode(errors="replace").rpartition("\ufffd")[2].strip()


class PairsCollector:
    def __init__(self, pattern: str | None = None) -> None:
        self.unread = Unread()
        self._is_built_in = pattern in _BUILT_IN
        self._pattern = _BUILT_IN[pattern] if self._is_built_in else compile_pairs(pattern or "")
        self._steps = Steps()

    def collect(self, line: bytes) -> Iterator[Found]:
        return self._steps.apply(one_each(self._fields(line)))

    def _fields(self, line: bytes) -> Iterator[Found]:
        group = "number" if self._is_built_in else 2
        for match in self._pattern.finditer(line):
            name, text = _name(match.group(1)), match.group(group) or b""
            if (value := number_in_group(text)) is not None:
                start, end = match.span(group)
                yield Found(name, None, value, cut_from(line, start, end), at=start)
            else:
                self.unread.add(name, match["other"] if self._is_built_in else text)
