"""Writes a value on one line, so that every loader of YAML 1.1, YAML 1.2 or JSON keeps its type."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

_PLAIN = re.compile(r"[A-Za-z/][\w./=-]*", re.ASCII)
_RESERVED = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}


def as_yaml(value: Any) -> str:
    if isinstance(value, str):
        return (
            value if _PLAIN.fullmatch(value) and value.lower() not in _RESERVED else quoted(value)
        )
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    return _as_either(value, as_yaml)


def as_json(value: Any) -> str:
    return _as_either(value, as_json)


def quoted(text: str) -> str:
    # JSON would escape a large code point as a surrogate pair, which YAML reads as two.
    written = json.dumps(text, ensure_ascii=False)
    return "".join(one if one.isprintable() else f"\\U{ord(one):08x}" for one in written)


def _as_either(value: Any, write: Callable[[Any], str]) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{write(key)}: {write(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(write, value)) + "]"
    # Without a point, 1e-05 is text to PyYAML.
    return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))
