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
def opened(path: Path | str, flags: int = os.O_RDONLY, folder: int | None = None) -> Iterator[int]:
    descriptor = os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _opened_without_links(path: Path) -> Iterator[int]:
    """O_NOFOLLOW guards only a path's last part, so each folder is opened from the one above."""
    # O_PATH, where there is one, needs no right to list the folder.
    flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY
    with contextlib.ExitStack() as stack:
        folder = None
        for part in path.parts[:-1]:
            folder = stack.enter_context(opened(part, flags, folder))
        yield stack.enter_context(opened(path.name, os.O_RDONLY, folder))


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


def piece(path: Path, offset: int, size: int = PIECE, fenced: bool = False) -> bytes:
    """A `fenced` path was checked with its links resolved, so a link in it now is a new one."""
    try:
        with _opened_without_links(path) if fenced else opened(path) as descriptor:
            return os.pread(descriptor, size, offset)
    except (OSError, ValueError):
        return b""
