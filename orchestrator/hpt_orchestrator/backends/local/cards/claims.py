"""Claims on cards, as names that the kernel holds.

A claim is the name of a socket in Linux's abstract namespace. The name lasts until the last process
that has the socket is gone, and a job inherits its own. So no claim outlives its job or a reboot,
and there is no file that another user could plant, link or remove. Nothing is ever sent or accepted
on these sockets. Anyone can bind any name, so what is read here is checked like any other input.

Other releases read these names too: another layout needs another `_VERSION`, beside this one.
"""

import contextlib
import functools
import hashlib
import os
import pwd
import re
import socket
import sys
import time
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from hpt_orchestrator.backends.shared_disk import SHORTAGES
from hpt_orchestrator.model.terminal import visible

POOL_VARIABLE = "HPT_GPU_POOL"
WHOLE = 1_000_000
"""The parts of a card."""
LIFE_SECONDS = 6
"""How long a reservation or a place in the queue counts, so that a frozen process loses both."""

_VERSION = "hpt1"
_TABLE = "/proc/net/unix"
_LONGEST_NAME = 107
_FIELDS = (
    rb":([hrw])([01]):([\w#-]{1,11}):(\d{1,7}):(\d{1,4}):([0-9a-f]{1,12}):([0-9a-f]{1,9})"
    rb":(\d{1,10}):([0-9a-f]{8}):(\d{1,9}):(\d{1,9}):(.*)$"
)
_unlisted: set[bytes] = set()
"""Where the kernel has no such namespace, this process's own names."""


class Kind(Enum):
    HELD = "h"
    RESERVED = "r"
    """Its job is about to be launched."""
    WANTED = "w"
    """Its job waits, and could use this card."""


@dataclass(frozen=True)
class Claimant:
    """An attempt, and what it needs."""

    uid: int
    study_key: str
    study: str
    trial: int
    attempt: int
    parts: int
    """Of each card."""
    count: int
    takes_turns: bool = True

    @property
    def job(self) -> tuple[int, str, int, int]:
        return self.uid, self.study_key, self.trial, self.attempt

    @property
    def share(self) -> float:
        return self.parts / WHOLE

    @property
    def user(self) -> str:
        try:
            return visible(pwd.getpwuid(self.uid).pw_name)
        except (KeyError, OverflowError):
            return str(self.uid)

    def heeds(self, other: "Claimant") -> bool:
        is_sibling = (self.uid, self.study_key) == (other.uid, other.study_key)
        return is_sibling or (self.takes_turns and other.takes_turns)


@dataclass(frozen=True)
class Claim:
    kind: Kind
    card: str
    by: Claimant
    since: int
    """Milliseconds on `clock`."""

    @property
    def seconds(self) -> float:
        return max(clock() - self.since, 0) / 1000


def clock() -> int:
    """All processes on a machine share it, and setting the time does not move it."""
    return time.monotonic_ns() // 1_000_000


def digest(text: str, length: int) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:length]


def card_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]{1,11}", name, re.ASCII) else f"#{digest(name, 10)}"


def parts_of(share: float) -> int:
    """Rounded down, so that three thirds and six sixths fit."""
    return min(int(share * WHOLE + 1e-3), WHOLE)


@functools.cache
def are_machine_wide() -> bool:
    """They are not on macOS, nor in a sandbox that hides the table."""
    if sys.platform != "linux":
        return False
    name = f"{_VERSION}-probe-{os.urandom(8).hex()}".encode()
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.bind(b"\0" + name)
            return name in _table() or name in _table()
    except OSError as error:
        if error.errno in SHORTAGES:
            raise
        return False


def _table() -> bytes:
    with open(_TABLE, "rb") as table:
        return table.read()


def _prefix() -> str:
    return f"{_VERSION}:{digest(os.environ.get(POOL_VARIABLE, ''), 8)}"


def _name(claim: Claim) -> bytes:
    by, written = claim.by, 0 if claim.kind is Kind.HELD else clock() // 1000
    name = (
        f"{_prefix()}:{claim.kind.value}{by.takes_turns:d}:{claim.card}:{by.parts}:{by.count}"
        f":{claim.since:x}:{written:x}:{by.uid}:{by.study_key}:{by.trial}:{by.attempt}"
        f":{' '.join(visible(by.study).split())}"
    ).encode()
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + b"..."


def read() -> list[Claim]:
    """Return every claim that lasts from before this call until after it, oldest first."""
    if are_machine_wide():
        # The kernel lists a page at a time, and may skip a line if another goes in between.
        text = _table() + _table()
    else:
        text = b"\n".join(b" @" + name for name in _unlisted.copy())
    found: dict[object, Claim] = {}
    now = clock() // 1000
    for fields in set(re.findall(b" @" + _prefix().encode() + _FIELDS, text, re.MULTILINE)):
        kind, turns, card, parts, count, since, written, uid, key, trial, attempt, study = (
            field.decode(errors="ignore") for field in fields
        )
        is_current = kind == Kind.HELD.value or 0 <= now - int(written, 16) <= LIFE_SECONDS
        if is_current and 0 < int(parts) <= WHOLE and int(count) > 0:
            numbers = int(trial), int(attempt), int(parts), int(count)
            by = Claimant(int(uid), key, visible(study), *numbers, turns == "1")
            found[kind, card, by.job] = Claim(Kind(kind), card, by, int(since, 16))
    return sorted(found.values(), key=lambda claim: (claim.since, claim.by.job, claim.card))


class Hold:
    """Some claims, which stand until this and every inherited copy of it is closed."""

    def __init__(self, kind: Kind, cards: Iterable[str], by: Claimant, since: int) -> None:
        self.cards = tuple(cards)
        self.made = clock()
        self.descriptors: list[int] = []
        """Empty where claims are not machine-wide."""
        with contextlib.ExitStack() as stack:
            for name in (_name(Claim(kind, card, by, since)) for card in self.cards):
                if are_machine_wide():
                    made = stack.enter_context(socket.socket(socket.AF_UNIX))
                    made.bind(b"\0" + name)
                    self.descriptors.append(made.fileno())
                else:
                    _unlisted.add(name)
                    stack.callback(_unlisted.discard, name)
            self._stack = stack.pop_all()

    def close(self) -> None:
        self._stack.close()
