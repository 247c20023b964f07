"""Reads a dict as Python prints it.

Its values may be any repr, such as tensor(0.3, grad_fn=<NllLossBackward0>), which `ast` refuses.
So only quotes, brackets and separators are followed, and each value is kept as text.
"""

import re
from collections.abc import Iterator

Fields = tuple[tuple[str, object], ...]
"""A mapping's items, with repeated keys kept. A value that is a mapping is Fields in turn."""

DEEPEST = 4
_START = re.compile(r"""\{ {0,20}['"]""")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|<[^<>]{1,200}>|[][(){},:]""")


def dict_in(text: str) -> Fields:
    """Return the items of the first dict in the text, or none if it is cut short."""
    start = _START.search(text)
    return () if start is None else _fields(text[start.start() :], 0)


def _fields(text: str, depth: int) -> Fields:
    items = list(_items(text))
    if not items or items.pop() is not None:
        return ()
    return tuple(
        (key, _fields(value, depth + 1) if value.startswith("{") and depth < DEEPEST else value)
        for key, value in filter(None, items)
    )


def _items(text: str) -> Iterator[tuple[str, str] | None]:
    """Yield each key with its value's text, and None at the closing brace."""
    nesting, start, key = 0, 1, None
    for token in _TOKEN.finditer(text, 1):
        mark = token[0]
        if mark in ("(", "[", "{"):
            nesting += 1
        elif nesting:
            nesting -= mark in (")", "]", "}")
        elif mark == ":" and key is None:
            key, start = text[start : token.start()].strip().strip("'\""), token.end()
        elif mark in (",", "}"):
            if key is not None:
                yield key, text[start : token.start()].strip()
            key, start = None, token.end()
            if mark == "}":
                yield None
                return
