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
        files = (home / _FOLDER / str(number) for number in range(_FILES))
        if missing := [file for file in files if not file.exists()]:
            room = int(shutil.disk_usage(home).free * _LARGEST_SHARE) // len(missing)
            if room < _FILE_BYTES // 8:
                return
            (home / _FOLDER).mkdir(exist_ok=True)
            for file in missing:
                # Zeros would take no room on a file system that compresses.
                file.write_bytes(os.urandom(min(room, _FILE_BYTES)))


def release(home: Path, to_delete: bool = False) -> None:
    """A stop leaves a part, since a delete may follow when something has filled the disk again."""
    for number in range(0 if to_delete else _FILES_TO_DELETE, _FILES):
        with contextlib.suppress(OSError):
            (home / _FOLDER / str(number)).unlink()
