"""Records as JSON. A field that a stored record lacks takes its default, so adding one is free."""

import functools
import json
from typing import Any, TypeVar

from pydantic import TypeAdapter

Record = TypeVar("Record")

_ENCODER = json.JSONEncoder(default=vars, separators=(",", ":"))


@functools.cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def encode(record: object) -> str:
    return _ENCODER.encode(record)


def decode(kind: type[Record], text: str) -> Record:
    record: Record = _adapter(kind).validate_python(json.loads(text))  # type: ignore[arg-type]
    return record
