"""Picks the line that a user probably meant a collector to read."""

import difflib
import re
from collections.abc import Iterable, Sequence

_LONGEST_LINE = 300
_WORD = re.compile(r"[^\W\d_]{2,}")
_SYNTAX = re.compile(r"\\.|\(\?P?<\w*>|\[[^\]]*\]")


def _likeness(word: str, other: str) -> float:
    if word == other:
        return 1
    if min(len(word), len(other)) > 2 and (word.startswith(other) or other.startswith(word)):
        return 0.8
    matcher = difflib.SequenceMatcher(None, word, other)
    return 0.7 if matcher.quick_ratio() >= 0.8 and matcher.ratio() >= 0.8 else 0


def nearest_line(lines: Sequence[str], metric: str, patterns: Iterable[str]) -> str | None:
    """Return the last of the lines that share the most words with the metric and the patterns."""
    text = " ".join([metric, *(_SYNTAX.sub(" ", pattern) for pattern in patterns)])
    sought = list(dict.fromkeys(_WORD.findall(text.lower())))[:10]
    shown = [line.strip()[-_LONGEST_LINE:] for line in reversed(lines)]
    words = {line: set(_WORD.findall(line.lower())) for line in shown}
    known = list(dict.fromkeys(word for line in words.values() for word in sorted(line)))[:2000]
    scores = [{other: _likeness(word, other) for other in known} for word in sought]

    def score(line: str) -> float:
        shared = sum(max((s.get(word, 0) for word in words[line]), default=0) for s in scores)
        return shared + 0.5 * any(map(str.isdigit, line))

    best = max(words, key=score, default=None)
    return best if best and score(best) else None
