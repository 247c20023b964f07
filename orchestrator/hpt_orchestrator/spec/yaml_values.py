"""Writes a value on one line, so that every loader of YAML 1.1, YAML 1.2 or JSON keeps its type."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

_PLAIN = re.compile(r"[A-Za-z/][\w./=-]*", re.ASCII)
_RESERVED = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}


def is_reserved(text: str) -> bool:
    """Return whether YAML 1.1, which kubectl and PyYAML read, takes this word for no text."""
    return text.lower() in _RESERVED


def quoted(text: str) -> str:
    # JSON would escape a large code point as a surrogate pair, which YAML reads as two.
    written = json.dumps(text, ensure_ascii=False)
    return "".join(one if one.isprintable() else f"\\U{ord(one):08x}" for one in written)


def _bare_or_quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) and not is_reserved(text) else quoted(text)


def as_yaml(value: Any, write_text: Callable[[str], str] = _bare_or_quoted) -> str:
    if isinstance(value, str):
        return write_text(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", ".inf").replace("nan", ".nan")
    return _as_either(value, lambda item: as_yaml(item, write_text))


def as_json(value: Any) -> str:
    return _as_either(value, as_json)


def _as_either(value: Any, write: Callable[[Any], str]) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{write(key)}: {write(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(write, value)) + "]"
    # Without a point, 1e-05 is text to PyYAML.
    return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value))
