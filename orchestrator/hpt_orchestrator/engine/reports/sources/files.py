"""Reads files that a trial owns.

It may do anything to them, so they are read with plain calls, never mapped, and one that cannot
be read has nothing to give.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from hpt import _spool

PIECE = 1 << 16


@contextlib.contextmanager
def opened(path: Path | str, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def size(path: Path | str) -> int:
    """The file is opened, since NFS answers a mere stat from its cache."""
    try:
        with opened(path) as descriptor:
            return os.fstat(descriptor).st_size
    except OSError:
        return 0


def whole_lines(path: Path, offset: int) -> bytes:
    try:
        with opened(path) as descriptor:
            return _spool.read_lines(descriptor, offset)
    except (OSError, OverflowError):
        return b""


def piece(path: Path, offset: int, size: int = PIECE) -> bytes:
    try:
        with opened(path) as descriptor:
            return os.pread(descriptor, size, offset)
    except (OSError, ValueError):
        return b""
