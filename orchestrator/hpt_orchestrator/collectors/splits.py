"""Notices one name that is printed for several splits, as in "train loss=1" and "val loss=2"."""

import re

from hpt_orchestrator.collectors.found import Found

_WORDS = r"(train(?:ing)?)|(val(?:id(?:ation|ating)?)?|eval(?:uation|uating)?|dev)|(test(?:ing)?)"
_TRAINING = 1
# A word of its own: no part of another name or of a path, and no key with a value of its own.
_IN_LINE = re.compile(
    rf"""(?i)(?<![\w/.-])(?:{_WORDS})(?![\w/-]|\.\w|['"]:| ?[=:] ?[-+]?\.?\d)""".encode()
)
_IN_NAME = re.compile(rf"(?i)(?<![a-z])(?:{_WORDS})(?![a-z])")


class Splits:
    def __init__(self) -> None:
        self._seen: dict[str, dict[int | None, str]] = {}

    def mixed(self, line: bytes, found: Found) -> tuple[str, ...]:
        """Return the words for the name's splits, when this line adds one to another.

        A line with no such word is taken for training, and its word is empty.
        """
        if _IN_NAME.search(found.name):
            return ()
        words = list(_IN_LINE.finditer(line[: found.at]))
        split, word = (words[-1].lastindex, words[-1][0].decode()) if words else (_TRAINING, "")
        seen = self._seen.setdefault(found.name, {})
        if split in seen:
            return ()
        seen[split] = word
        return tuple(seen.values()) if len(seen) > 1 else ()
