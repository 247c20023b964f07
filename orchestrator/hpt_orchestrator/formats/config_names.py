"""Where in a config file a dotted name points."""

import itertools
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hpt_orchestrator.model.wording import nearest
from hpt_orchestrator.spec.config_tree import Node

_MOST_KEYS = 5000


@dataclass(frozen=True)
class Place:
    keys: tuple[str, ...]
    nodes: tuple[Node, ...]
    """The values of as many of the keys as the file has."""

    @property
    def exists(self) -> bool:
        return len(self.nodes) == len(self.keys)

    @property
    def is_blocked(self) -> bool:
        """Whether adding it would destroy a value, or leave a gap in a list."""
        if self.exists or not self.nodes:
            return False
        return self.nodes[-1].real.kind != "mapping" and not self.nodes[-1].real.is_empty


def place_of(root: Node, name: str) -> Place:
    """A key of the file may hold dots itself. Where the file has both readings, that one wins."""
    parts = name.split(".")
    # By how many parts are used up, the first way there.
    reached: dict[int, Place] = {}

    def walk(node: Node, used: int, place: Place) -> None:
        reached.setdefault(used, place)
        for end in range(len(parts), used, -1):
            key = ".".join(parts[used:end])
            if key in node.entries and (node.entries[key].real, end) not in seen:
                child = node.entries[key]
                seen.add((child.real, end))
                walk(child.real, end, Place((*place.keys, key), (*place.nodes, child)))

    seen: set[tuple[Node, int]] = set()
    walk(root, 0, Place((), ()))
    used = max(reached)
    place, rest = reached[used], parts[used:]
    holder = place.nodes[-1].real if place.nodes else root
    if rest and any(key.startswith(f"{rest[0]}.") for key in holder.entries):
        rest = [".".join(rest)]  # As its neighbours are written.
    return replace(place, keys=(*place.keys, *rest))


def nearest_key(root: Node, name: str) -> str | None:
    """Return the key that is spelt most alike, or that ends as the name does."""
    keys = list(itertools.islice(_keys(root), _MOST_KEYS))
    section, _, last = name.rpartition(".")
    ends = {key: key.rpartition(".")[2] for key in keys}
    neighbours = {end: key for key, end in ends.items() if key.rpartition(".")[0] == section}
    if near := nearest(last, neighbours, cutoff=0.75):
        return neighbours[near]
    end = last if last in ends.values() else nearest(last, set(ends.values()), cutoff=0.75)
    alike = [key for key in keys if ends[key] == end]
    return nearest(name, alike, cutoff=0) or nearest(name, keys)


def _keys(root: Node) -> Iterator[str]:
    """Outer keys come first. With aliases there may be no end to them."""
    waiting = deque([("", root)])
    while waiting:
        prefix, node = waiting.popleft()
        for key, child in node.entries.items():
            yield prefix + key
            waiting.append((f"{prefix}{key}.", child.real))
