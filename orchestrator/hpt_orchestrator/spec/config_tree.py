"""A script's own YAML or JSON file, as a tree that knows where each value stands in the text.

Nothing is constructed, so any tag is welcome, and an alias stays an alias.
"""

import functools
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import ConfigFile
from hpt_orchestrator.spec.yaml_loader import MAX_DEPTH, syntax_error

_JSON_GAP = re.compile(r"[\s,:]*")
_GAP = r"(?:\s|#[^\r\n]*[\r\n])*"
_COLON = re.compile(f"{_GAP}:")
_PROPERTY = re.compile(rf"{_GAP}(?:(&[^\s,\[\]{{}}]+)|(!<[^>]*>|![^\s]*))")


@dataclass(eq=False)
class Node:
    kind: Literal["scalar", "mapping", "list", "alias"]
    start: int
    """Where its anchor or its tag starts, if it has one."""
    end: int
    text: str = ""
    """A scalar's, without quotes and escapes."""
    style: Literal["plain", "quoted", "block", "flow"] = "plain"
    anchor: str = ""
    anchor_start: int = 0
    tag: str = ""
    """As it is written."""
    children: list["Node"] = field(default_factory=list, repr=False)
    """A mapping's keys and values take turns."""
    target: "Node | None" = field(default=None, repr=False)

    @property
    def real(self) -> "Node":
        return self.target or self

    @property
    def is_empty(self) -> bool:
        """Whether keys can go here without the loss of a value."""
        is_plain = self.kind == "scalar" and self.style == "plain"
        return is_plain and self.text in ("", "~", "null", "Null", "NULL")

    @functools.cached_property
    def own(self) -> dict[str, "Node"]:
        """What it holds, by key or position. Of two equal keys, loaders take the last."""
        if self.kind == "list":
            return {str(at): item for at, item in enumerate(self.children)}
        return {key.text: value for key, value in self._pairs() if not _is_merge(key)}

    @functools.cached_property
    def entries(self) -> dict[str, "Node"]:
        """The same, with what `<<` brings in."""
        found: dict[str, Node] = {}
        for holder in self._merged(set()):
            found |= {key: value for key, value in holder.own.items() if key not in found}
        return found

    def _merged(self, seen: set["Node"]) -> Iterator["Node"]:
        if self in seen:
            return
        seen.add(self)
        yield self
        for value in reversed([value.real for key, value in self._pairs() if _is_merge(key)]):
            for other in value.children if value.kind == "list" else [value]:
                yield from other.real._merged(seen)

    def _pairs(self) -> list[tuple["Node", "Node"]]:
        children = self.children if self.kind == "mapping" else []
        pairs = zip(children[::2], children[1::2], strict=True)
        return [(key.real, value) for key, value in pairs if key.real.kind == "scalar"]


def _is_merge(key: Node) -> bool:
    return key.text == "<<" and key.style == "plain"


def is_json(config: ConfigFile) -> bool:
    suffix = PurePosixPath(config.name).suffix.lower()
    return suffix == ".json" or (
        suffix not in (".yaml", ".yml") and config.text.lstrip()[:1] == "{"
    )


def line_of(config: ConfigFile, node: Node) -> int:
    return config.text.count("\n", 0, node.start) + 1


def is_repeated(holder: Node, node: Node) -> bool:
    """Return whether an alias inside `holder` names the node."""
    return holder.target is node or any(is_repeated(child, node) for child in holder.children)


@functools.lru_cache(maxsize=32)
def parse(config: ConfigFile) -> Node:
    try:
        root = _parse_json(config) if is_json(config) else _parse_yaml(config)
    except RecursionError:
        raise _too_deep(config) from None
    if root is None or root.is_empty:
        raise InputError(f"{config.name}: is empty. Put the script's settings in it, or {{}}.")
    if root.kind != "mapping":
        raise InputError(f"{config.name}: must be a YAML or JSON mapping, with lines like `lr: 1`.")
    return root


def _too_deep(config: ConfigFile) -> InputError:
    return InputError(f"{config.name}: is nested more than {MAX_DEPTH} deep.")


def _parse_json(config: ConfigFile) -> Node | None:
    text, decoder = config.text, json.JSONDecoder(parse_int=str)

    def skip(at: int) -> int:
        return at + len(_JSON_GAP.match(text, at)[0])  # type: ignore[index]

    def read(start: int, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise _too_deep(config)
        if text[start] not in "[{":
            value, end = decoder.raw_decode(text, start)
            if text[start] == '"':
                return Node("scalar", start, end, value, "quoted")
            return Node("scalar", start, end, text[start:end])
        node = Node("list" if text[start] == "[" else "mapping", start, start + 1, style="flow")
        while text[skip(node.end)] not in "]}":
            node.children.append(read(skip(node.end), depth + 1))
            node.end = node.children[-1].end
        node.end = skip(node.end) + 1
        return node

    if not text.strip():
        return None
    try:
        decoder.decode(text)
    except json.JSONDecodeError as error:
        found = text[error.pos :].partition("\n")[0][:20]
        advice = "JSON takes plain double quotes, no comments, and no comma after the last item."
        raise InputError(
            f"{config.name}:{error.lineno}: not valid JSON at {found!r}: {error.msg}. "
            + ("Remove the Markdown fence." if found.startswith("```") else advice)
        ) from None
    return read(skip(0), 0)


def _parse_yaml(config: ConfigFile) -> Node | None:
    text = config.text
    documents = Node("list", 0, 0)
    open_nodes, anchors = [documents], {}
    for event in _events(config):
        parent = open_nodes[-1]
        if isinstance(event, events.CollectionEndEvent):
            # The event of a block's end comes after the comments that follow it.
            has_bracket = parent.style == "flow" and event.end_mark.index > event.start_mark.index
            parent.end = event.end_mark.index if has_bracket else parent.children[-1].end
            open_nodes.pop()
        elif isinstance(event, events.NodeEvent):
            node = _node(text, event, parent)
            if node.anchor:
                anchors[node.anchor] = node
            elif node.kind == "alias":
                if event.anchor not in anchors:
                    raise InputError(
                        f"{config.name}:{line_of(config, node)}: *{event.anchor} has no "
                        f"&{event.anchor} above it. Add one, or quote the value."
                    )
                node.target = anchors[event.anchor]
            parent.children.append(node)
            if node.kind in ("mapping", "list"):
                open_nodes.append(node)
            if len(open_nodes) > MAX_DEPTH:
                raise _too_deep(config)
    roots = [root for root in documents.children if not root.is_empty]
    if roots[1:]:
        raise InputError(
            f"{config.name}:{line_of(config, roots[1])}: a second document starts here. "
            "Remove the --- above it."
        )
    return roots[0] if roots else None


def _events(config: ConfigFile) -> Iterator[Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield from YAML(typ="safe", pure=True).parse(config.text)
    except YAMLError as error:
        raise syntax_error(config.text, config.name, error) from None


def _node(text: str, event: Any, parent: Node) -> Node:
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, events.AliasEvent):
        return Node("alias", start, end)
    if isinstance(event, events.CollectionStartEvent):
        is_list = isinstance(event, events.SequenceStartEvent)
        node = Node("list" if is_list else "mapping", start, end)
        node.style = "flow" if event.flow_style else "block"
    else:
        node = Node("scalar", start, end, event.value)
        if event.style in ("|", ">"):
            node.style, node.end = "block", start + len(text[start:end].rstrip())
        elif event.style:
            node.style = "quoted"
    count = (event.anchor is not None) + (event.ctag is not None)
    if node.style == "plain" and not (node.text or count) and parent.kind == "mapping":
        if len(parent.children) % 2:  # The parser puts an empty value at the next key.
            after = parent.children[-1].end
            colon = _COLON.match(text, after)
            node.start = node.end = colon.end() if colon else after
    elif count:
        _read_properties(text, node, count)
    return node


def _read_properties(text: str, node: Node, count: int) -> None:
    at = node.start
    for _ in range(count):
        found = _PROPERTY.match(text, at)
        assert found, "The parser has seen it."
        at = found.end()
        if found[1]:
            node.anchor, node.anchor_start = found[1][1:], found.start(1)
        else:
            node.tag = found[2]
