"""Reads a number as programs print one: bare, in quotes, or as the repr of a scalar."""

import re

from hpt_orchestrator.collectors.found import as_number

_BARE = (
    rb"[-+]?(?:(?:\d{1,40}(?:\.\d{0,60})?|\.\d{1,60})(?:[eE][-+]?\d{1,4})?|(?i:nan|infinity|inf))"
)
_CALL = rb"(?:(?:tf\.)?[tT]ensor|[aA]rray|(?:np|numpy)\.(?:float|u?int)\d{1,3})\("
NUMBER = (
    rb"(?:(?P<quote>['\"])|%b(?P<list>\[{1,3})?|<tf\.Tensor: shape=\(\), dtype=\w{1,9}, numpy=)?"
    rb"(?P<number>%b)(?(quote)%%?(?P=quote))(?(list)\])(?!\w|[-.:]\w)" % (_CALL, _BARE)
)
"""An array counts only if it has one element."""
_PRINTED = re.compile(NUMBER)


def number_in(text: bytes) -> float | None:
    """Return the number that the whole text stands for."""
    if (value := as_number(text)) is not None:
        return value
    text = text.strip()
    if (found := _PRINTED.match(text)) is None:
        return None
    # A repr goes on after its number, as in tensor(0.3, device='cuda:0').
    is_repr = found.start("number") > 0 and not found["quote"]
    return float(found["number"]) if is_repr or found.end() == len(text) else None


def number_in_group(text: bytes) -> float | None:
    r"""Return the number in a pattern's group. (\S+) takes the punctuation after it too."""
    value = number_in(text)
    return number_in(text.rstrip(b" .,;%)]}|'\"").lstrip(b"'\"")) if value is None else value
