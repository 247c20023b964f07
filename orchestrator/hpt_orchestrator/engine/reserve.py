"""Room that is set aside in the state folder, and given up to store a stop on a full disk."""

import contextlib
import os
import shutil
from pathlib import Path

_FOLDER = "reserve"
_FILES = 8  # Several, since a disk may run out of inodes instead.
_FILES_TO_DELETE = 3
_FILE_BYTES = 1 << 17
_LARGEST_SHARE = 1 / 4


def fill(home: Path) -> None:
    with contextlib.suppress(OSError):
        size = min(int(shutil.disk_usage(home).free * _LARGEST_SHARE) // _FILES, _FILE_BYTES)
        if size < _FILE_BYTES // 8:
            return
        (home / _FOLDER).mkdir(exist_ok=True)
        for file in (home / _FOLDER / str(number) for number in range(_FILES)):
            if not file.exists() or file.stat().st_size < size:
                # Zeros would take no room on a file system that compresses.
                file.write_bytes(os.urandom(size))


def release(home: Path, to_delete: bool = False) -> None:
    """A stop leaves a part, since a delete may follow when something has filled the disk again."""
    for number in range(0 if to_delete else _FILES_TO_DELETE, _FILES):
        with contextlib.suppress(OSError):
            (home / _FOLDER / str(number)).unlink()
