"""JSON text a piece at a time, so that a list of millions is never in memory whole."""

import itertools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

_ITEMS_PER_PIECE = 1000


def pieces(value: Any) -> Iterator[str]:
    """Yield a document, with its last newline.

    An iterator, as the document or as one of its values, is read as it is written, as a list.
    """
    if isinstance(value, Mapping) and any(isinstance(item, Iterator) for item in value.values()):
        opening = "{"
        for key, item in value.items():
            yield f"{opening}\n  {json.dumps(key)}: "
            # JSON has no newline inside a string.
            yield from (piece.replace("\n", "\n  ") for piece in _pieces(item))
            opening = ","
        yield "\n}"
    else:
        yield from _pieces(value)
    yield "\n"


def _pieces(value: Any) -> Iterator[str]:
    if not isinstance(value, Iterator):
        yield _text(value)
        return
    opening = "["
    while items := list(itertools.islice(value, _ITEMS_PER_PIECE)):
        yield opening + _text(items).removeprefix("[").removesuffix("\n]")
        opening = ","
    yield "[]" if opening == "[" else "\n]"


def _text(value: Any) -> str:
    return json.dumps(_strict(value), indent=2, allow_nan=False)


def _strict(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)  # "NaN", "Infinity" or "-Infinity"
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return value
