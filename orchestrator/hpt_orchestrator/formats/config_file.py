"""Merges a trial's values into a script's own YAML or JSON file.

The text is edited in place, so all else stays byte for byte. The one exception is an alias of
something that changes: it is written out as it was, so that no other value changes with it.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hpt_orchestrator.formats.config_names import place_of
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import ConfigFile
from hpt_orchestrator.spec import config_tree, yaml_values
from hpt_orchestrator.spec.config_tree import Node

_REST_OF_LINE = re.compile(r"[^\r\n]*")


@dataclass(frozen=True)
class _Value:
    value: Any


_Change = _Value | dict[str, "_Change"]
"""A new value, or the changes inside the old one, by key or position."""


def digest(config: ConfigFile | None) -> str:
    return hashlib.sha256(config.text.encode()).hexdigest()[:16] if config else ""


def merged(config: ConfigFile, params: Params) -> str:
    """Raise InputError for a name that has no place, which the study's reader has ruled out."""
    root = config_tree.parse(config)
    places = {name: place_of(root, name) for name in params}
    names = [name for name in params if places[name].exists or name not in config.optional]
    changes: dict[str, _Change] = {}
    # Outer values go first, so that optimizer.lr can be set inside a whole optimizer.
    for name in sorted(names, key=lambda name: len(places[name].keys)):
        _add(changes, places[name].keys, params[name], name)
    edits = list(_Writer(config).edits(root, _key_by_key(root, changes)))
    pieces, at = [], 0
    for start, end, text in sorted(edits, key=lambda edit: edit[0]):
        pieces += [config.text[at:start], text]
        at = end
    return "".join([*pieces, config.text[at:]])


def _add(changes: dict[str, _Change], keys: tuple[str, ...], value: Any, name: str) -> None:
    if not keys[1:]:
        changes[keys[0]] = _Value(value)
    elif isinstance(inner := changes.setdefault(keys[0], {}), _Value):
        changes[keys[0]] = _Value(with_inner(inner.value, keys[1:], value, name))
    else:
        _add(inner, keys[1:], value, name)


def with_inner(outer: Any, keys: tuple[str, ...], value: Any, name: str) -> Any:
    if not keys:
        return value
    if isinstance(outer, list | tuple) and keys[0] in map(str, range(len(outer))):
        at = int(keys[0])
        return [*outer[:at], with_inner(outer[at], keys[1:], value, name), *outer[at + 1 :]]
    if outer is not None and not isinstance(outer, dict):
        raise InputError(
            f"{name} goes inside another parameter, whose value {outer!r:.60} has no place for it. "
            "Rename one of the two."
        )
    return {**(outer or {}), keys[0]: with_inner((outer or {}).get(keys[0]), keys[1:], value, name)}


def _key_by_key(node: Node, change: _Change) -> _Change:
    """A mapping that takes the place of a mapping leaves its other keys alone."""
    node = node.real
    if isinstance(change, _Value):
        if node.kind != "mapping" or not isinstance(change.value, dict):
            return change
        change = {key: _Value(value) for key, value in change.value.items()}
    return {
        key: _key_by_key(node.entries[key], inner) if key in node.entries else inner
        for key, inner in change.items()
    }


def _plain(change: _Change) -> Any:
    if isinstance(change, _Value):
        return change.value
    return {key: _plain(inner) for key, inner in change.items()}


class _Writer:
    """Goes through the file in order, since an alias can only name what stands above it."""

    def __init__(self, config: ConfigFile) -> None:
        self._name, self._text = config.name, config.text
        self._is_json = config_tree.is_json(config)
        self._newline = "\r\n" if "\r\n" in config.text else "\n"
        self._anchored: dict[str, Node] = {}
        """The anchors written so far, each of which still has its original value."""

    def edits(self, node: Node, change: _Change) -> Iterator[tuple[int, int, str]]:
        if isinstance(change, _Value) or (change and not self._can_edit_in_place(node)):
            yield self._replacement(node, change)
            return
        if node.target is not None:
            if self._anchored.get(node.target.anchor) is not node.target:
                yield node.start, node.end, self._inline(node, {})
            return
        if node.anchor and change:
            space = self._text.endswith(" ", 0, node.anchor_start)
            yield node.anchor_start - space, node.anchor_start + len(node.anchor) + 1, ""
        elif node.anchor:
            self._anchored[node.anchor] = node
        inside, added = self._split(node, change)
        # A line after a block scalar could become part of it, or change how it ends.
        if first := bool(added) and node.style == "block" and _ends_in_block_scalar(node):
            start = node.children[0].start
            yield start, start, self._lines(node, added).lstrip() + self._line_start(node)
        for child in node.children:
            yield from self.edits(child, inside.get(child, {}))
        if added and not first:
            yield self._addition(node, added)

    def _can_edit_in_place(self, node: Node) -> bool:
        if node.kind != "mapping":
            return node.kind == "list"
        keys, values = node.children[::2], node.children[1::2]
        if any(key.end == value.end for key, value in zip(keys, values, strict=True)):
            return False  # A key with no colon.
        if node.style == "flow":
            return not values or values[-1].end < node.end  # A pair in a list has no braces.
        return not self._text[: keys[0].start].rstrip(" ").endswith("?")

    def _split(
        self, node: Node, change: Mapping[str, _Change]
    ) -> tuple[dict[Node, _Change], dict[str, _Change]]:
        """Return the changes of the node's children, and the keys that it must be given."""
        added = {key: inner for key, inner in change.items() if key not in node.own}
        if added and node.kind != "mapping" and not node.is_empty:
            raise InputError(f"{self._name} has no place for {next(iter(added))}.")
        return {node.own[key]: inner for key, inner in change.items() if key in node.own}, added

    def _replacement(self, node: Node, change: _Change) -> tuple[int, int, str]:
        text, before = self._inline(node, change), self._text[: node.start]
        if node.start == node.end:
            return node.start, node.end, f" {text}"
        above = before.rstrip()
        if node.style != "block" or node.kind == "scalar" or before.rstrip(" ")[-1:] != "\n":
            return node.start, node.end, text
        if above.endswith(":") and "#" not in above.rpartition("\n")[2]:
            return len(above), node.end, f" {text}"
        return node.start, node.end, f"  {text}"  # A list may stand as far left as its key.

    def _addition(self, node: Node, added: Mapping[str, _Change]) -> tuple[int, int, str]:
        if node.style == "block":
            at = node.end + len(_REST_OF_LINE.findall(self._text, node.end)[0])
            return at, at, self._lines(node, added)
        if not node.children:
            return node.end - 1, node.end - 1, ", ".join(self._pairs(node, added))
        has_lines = "\n" in self._text[node.start : node.children[0].start]
        gap = self._line_start(node) if has_lines else " "
        at = node.children[-1].end
        return (
            at,
            at,
            " " * (node.children[-1].start == at)
            + "".join(f",{gap}{pair}" for pair in self._pairs(node, added)),
        )

    def _lines(self, node: Node, added: Mapping[str, _Change]) -> str:
        return "".join(self._line_start(node) + pair for pair in self._pairs(node, added))

    def _line_start(self, node: Node) -> str:
        """Return a line break, and the indentation of a mapping's keys."""
        start = node.children[0].start
        line = re.split(r"[\r\n]", self._text[:start])[-1]
        return self._newline + re.sub(r"\S", " ", line)

    def _pairs(self, node: Node, added: Mapping[str, _Change]) -> list[str]:
        """A key that `<<` brings in is stated anew, with all else that it holds."""
        return [
            f"{self._value(key)}: {self._inline(node.entries[key], change)}"
            if key in node.entries
            else f"{self._value(key)}: {self._value(_plain(change))}"
            for key, change in added.items()
        ]

    def _value(self, value: Any) -> str:
        return yaml_values.as_json(value) if self._is_json else yaml_values.as_yaml(value)

    def _inline(self, node: Node, change: _Change) -> str:
        """Return a node with its changes on one line, which may stand anywhere."""
        node = node.real
        if isinstance(change, _Value):
            # A list's tag, such as !!python/tuple, still fits another list.
            keeps_tag = node.tag and node.kind == "list" and isinstance(change.value, list | tuple)
            return f"{node.tag} " * bool(keeps_tag) + self._value(change.value)
        words = [node.tag] if node.tag and not (change and node.tag == "!!null") else []
        if node.anchor and not change:
            if self._anchored.get(node.anchor) is node:
                return f"*{node.anchor}"
            self._anchored[node.anchor] = node
            words.insert(0, f"&{node.anchor}")
        if node.kind == "scalar" and not change:
            return " ".join([*words, _scalar(node)])
        inside, added = self._split(node, change)
        items = [self._inline(child, inside.get(child, {})) for child in node.children]
        if node.kind == "list":
            return " ".join([*words, f"[{', '.join(items)}]"])
        keys = (f"{key} " if key.startswith("*") else key for key in items[::2])
        pairs = [f"{key}: {value}" for key, value in zip(keys, items[1::2], strict=True)]
        return " ".join([*words, f"{{{', '.join([*pairs, *self._pairs(node, added)])}}}"])


def _scalar(node: Node) -> str:
    """What needs quotes between brackets is text to every loader, so they change nothing."""
    if node.style == "plain" and not re.search(r"[,\[\]{}?\n]|^:|^-$", node.text):
        return node.text or (json.dumps("") if node.tag else "null")
    return yaml_values.quoted(node.text)


def _ends_in_block_scalar(node: Node) -> bool:
    while node.children and node.style == "block":
        node = node.children[-1]
    return node.style == "block"
