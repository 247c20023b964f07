"""Puts failed trials in groups, each with a sentence that is true of every trial in it."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# An exit code or an error code says what went wrong, so it may not differ within a group.
_NUMBER = re.compile(
    r"(?<!code )(?<!code -)(?<!\d)(0x[0-9a-fA-F]+|(?:(?<![\w.-])-)?\d+(?:\.\d+)?(?:e[-+]?\d+)?)",
    re.ASCII,
)


@dataclass(frozen=True)
class Group:
    cause: str
    message: str
    """Where the trials' own messages differ in a number, it has their range, as in <3 to 17>."""
    trials: tuple[int, ...]


def grouped(failures: Iterable[tuple[int, str, str]]) -> list[Group]:
    """Take each failed trial's number, cause and message. Return the largest group first."""
    alike: dict[tuple[str, tuple[str, ...]], dict[int, tuple[str, ...]]] = defaultdict(dict)
    for number, cause, message in failures:
        pieces = _pieces(message)
        alike[cause, pieces[::2]][number] = pieces
    groups = [
        Group(cause, "".join(map(_covering, zip(*trials.values(), strict=True))), tuple(trials))
        for (cause, _), trials in alike.items()
    ]
    return sorted(groups, key=lambda group: (-len(group.trials), group.trials[0]))


@functools.lru_cache(4096)
def _pieces(message: str) -> tuple[str, ...]:
    """Return text and numbers by turns."""
    return tuple(_NUMBER.split(message))


def _covering(pieces: Sequence[str]) -> str:
    distinct = set(pieces)
    if len(distinct) == 1:
        return pieces[0]
    order = sorted(distinct, key=lambda n: (int(n, 16) if "x" in n else float(n), n))
    return f"<{order[0]} {'to' if order[2:] else 'or'} {order[-1]}>"
