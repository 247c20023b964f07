"""Follows a text file that a script appends to or writes anew, and that may be older than it."""

from collections.abc import Sequence
from pathlib import Path

from hpt_orchestrator.engine.reports.sources import files
from hpt_orchestrator.engine.reports.sources.fence import Fence, resolve
from hpt_orchestrator.engine.reports.sources.writers import digest

_SAMPLE = 1 << 12


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _fingerprint(path: Path, size: int, fence: Fence | None) -> str:
    sample = min(size, _SAMPLE)
    return digest(*(files.piece(path, at, sample, bool(fence)) for at in (0, size - sample)))


def leftover(path: Path, fence: Fence | None = None) -> tuple[str, ...]:
    """Describe what the file holds before an attempt starts."""
    file = resolve(path, fence)
    if file is None or (stamp := _stamp(file)) is None:
        return ()
    return (*map(str, stamp), _fingerprint(file, stamp[0], fence))


class Follower:
    def __init__(self, path: Path, left: Sequence[str] = (), fence: Fence | None = None) -> None:
        self._fence = fence
        self.path = path
        self.has_read = False
        self._left = (int(left[0]), int(left[1])) if left else None
        self._offset = int(left[0]) if left else 0
        self._fingerprint = left[2] if left else ""

    def read(self, ended: bool) -> tuple[bytes, bool]:
        """Return the next piece, and whether the file was written anew and this is its start."""
        fence = self._fence
        path = resolve(self.path, fence)
        if path is None or (stamp := _stamp(path)) is None or stamp == self._left:
            return b"", False
        anew = self._offset > 0 and _fingerprint(path, self._offset, fence) != self._fingerprint
        # Modified but with the same content: this attempt got the same results as the last.
        repeated = ended and self._offset > 0 and self._left and stamp[0] == self._left[0]
        if anew or repeated:
            self._offset, self._left = 0, None
        data = files.piece(path, self._offset, fenced=bool(fence))
        self._offset += len(data)
        if data:
            self._fingerprint = _fingerprint(path, self._offset, fence)
            self._left, self.has_read = None, True
        return data, bool(anew or repeated)

    def rewind(self) -> None:
        self._offset = 0
