"""Access to nested plain data, such as a manifest or a study file."""

from collections.abc import Iterator, Mapping
from typing import Any

Manifest = dict[str, Any]


def dig(value: Any, *keys: str) -> Any:
    """Return what is at these keys, or None if any is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def ensure(parent: Manifest, key: str, empty: Any) -> Any:
    """Like setdefault, but a key that YAML left empty counts as missing."""
    if parent.get(key) is None:
        parent[key] = empty
    return parent[key]


def without(form: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in form.items() if key not in keys}


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
