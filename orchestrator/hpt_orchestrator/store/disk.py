"""Whether a disk has room, and whether a file is still the one that was opened."""

import errno
import os
import tempfile
from pathlib import Path

_PROBE_BYTES = 1 << 16  # About what one commit takes.


def is_full(folder: Path) -> bool:
    """Try a write, since the count of free blocks tells nothing of quotas or inodes."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return False


class Landmark:
    """A file or folder, remembered by its inode, so that another of the same name is not it."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self.inode = os.stat(self._path).st_ino

    def is_gone(self) -> bool:
        try:
            return os.stat(self._path).st_ino != self.inode
        except OSError as error:  # Any other error may pass, as when a file server restarts.
            return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ESTALE)
