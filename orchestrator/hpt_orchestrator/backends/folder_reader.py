"""Reads a trial's checkpoint folder, so that it can be copied."""

import os
import posixpath
import stat
from collections.abc import Generator, Iterator
from typing import Protocol, runtime_checkable

from hpt_orchestrator.model.errors import HptError, NotFoundError
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.trial_files import PIECE_BYTES, Entry, Part

Parts = Generator[Part | None, None, None]
"""None says that there is nothing for now. Whoever reads then waits a moment."""

_DEEPEST = 100


@runtime_checkable
class FolderReader(Protocol):
    """A back end whose jobs do not see the orchestrator's folders may offer this."""

    def read_folder(self, trial: Trial) -> Parts:
        """Yield all of an ended trial's checkpoint folder, or raise. No link is followed."""


def linked_folder(folder: str, target: str) -> HptError:
    return HptError(f"{folder} is a link to {target}, and hpt follows no link. Copy that by hand.")


def from_disk(folder: str) -> Parts:
    try:
        if os.path.islink(folder):
            raise linked_folder(folder, os.readlink(folder))
        if not os.path.lexists(folder):
            raise NotFoundError(f"{folder} no longer exists.")
        yield from _read(folder, None, "")
    except OSError as error:
        raise HptError(
            f"Cannot read {os.path.join(folder, error.filename or '')}: {error.strerror}."
        ) from None


def _read(name: str, parent: int | None, path: str) -> Iterator[Part]:
    """Each name is opened from its parent's descriptor, so none can become a link on the way."""
    try:
        mode = os.lstat(name, dir_fd=parent).st_mode
        if stat.S_ISLNK(mode) and path:
            yield Entry(path, "link", target=os.readlink(name, dir_fd=parent))
            return
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)) and path:
            yield Entry(path, "special")
            return
        flags = os.O_NOFOLLOW | os.O_NONBLOCK | (0 if path else os.O_DIRECTORY)
        opened = os.open(name, os.O_RDONLY | flags, dir_fd=parent)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    try:
        yield from (_folder if stat.S_ISDIR(mode) else _file)(opened, path)
    finally:
        os.close(opened)


def _folder(opened: int, path: str) -> Iterator[Part]:
    if path.count("/") >= _DEEPEST:
        raise HptError(f"Its folders are nested more than {_DEEPEST} deep. Copy them by hand.")
    if path:
        yield Entry(path, "folder")
    for name in sorted(os.listdir(opened)):
        yield from _read(name, opened, posixpath.join(path, name))


def _file(opened: int, path: str) -> Iterator[Part]:
    before = os.fstat(opened)
    yield Entry(path, "file", before.st_size, bool(before.st_mode & stat.S_IXUSR))
    left = before.st_size
    while left and (piece := os.read(opened, min(left, PIECE_BYTES))):
        left -= len(piece)
        yield piece
    after = os.fstat(opened)
    if left or (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise HptError(f"{path} changed while it was read. Try again once nothing writes to it.")
