"""The folder that `hpt best -o` writes. It holds one winner's files whole, or no params.json.

Files are gathered in a hidden folder inside it, and moved into place at the end. A record lists
them, so that the next winner replaces only what hpt wrote and nobody has changed.
"""

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from hpt_orchestrator.model.errors import AlreadyRunningError, ConflictError, InputError

PARAMS = "params.json"
CHECKPOINTS = "checkpoints"
RECORD = ".hpt-best.json"
_PARTIAL = ".hpt-partial"


def _stamps(folder: Path, names: Iterable[str]) -> dict[str, list[int]]:
    """Return the size and time of all that has these names, or is below them."""
    found: dict[str, list[int]] = {}
    paths = [folder / name for name in names if os.path.lexists(folder / name)]
    while paths:
        path = paths.pop()
        status, key = path.lstat(), path.relative_to(folder).as_posix()
        if path.is_dir() and not path.is_symlink():
            found[key] = []
            paths += path.iterdir()
        else:
            found[key] = [status.st_size, status.st_mtime_ns]
    return found


class BestFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.new = path / _PARTIAL / "new"
        """Where the next winner's files are gathered."""
        self.holder = ""
        """Whose files it has, in words."""
        self._written: dict[str, Any] = {}
        with contextlib.suppress(FileNotFoundError, ValueError, TypeError, KeyError):
            record = json.loads((path / RECORD).read_bytes())
            holder = f"trial {record['trial']} of {record['study']}"
            self._written, self.holder = dict(record["files"]), holder

    @property
    def has_checkpoints(self) -> bool:
        return CHECKPOINTS in self._written and (self.path / CHECKPOINTS).exists()

    def check(self, *names: str) -> set[str]:
        """Return the names to replace, after making sure that all they hold is hpt's own."""
        # Only names that are there, so that a record cannot point out of the folder.
        present = os.listdir(self.path)
        replaced = {PARAMS, CHECKPOINTS, *names, *(one for one in present if one in self._written)}
        for path, stamp in sorted(_stamps(self.path, replaced).items()):
            if self._written.get(path) != stamp:
                why = "has changed since hpt wrote it" if path in self._written else "is not hpt's"
                raise ConflictError(
                    f"{self.path / path} {why}, so nothing was written. "
                    "Move it away, or name another folder."
                )
        return replaced

    def finish(self, about: Mapping[str, Any]) -> None:
        """params.json is the first to go and the last to come."""
        names = sorted(os.listdir(self.new), key=PARAMS.__eq__)
        record, old = self.new.with_name(RECORD), self.new.with_name("old")
        record.write_text(json.dumps({**about, "files": _stamps(self.new, names)}) + "\n")
        old.mkdir()
        for name in sorted(self.check(*names), key=PARAMS.__ne__):
            with contextlib.suppress(FileNotFoundError):
                os.rename(self.path / name, old / name)
        os.replace(record, self.path / RECORD)
        for name in names:
            os.rename(self.new / name, self.path / name)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    import fcntl

    opened = os.open(path, os.O_RDONLY)
    try:
        try:
            fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AlreadyRunningError(
                f"Another hpt is writing {path}. Wait for it, or name another folder."
            ) from None
        except OSError:
            pass  # Some shared file systems lock no folder.
        yield
    finally:
        os.close(opened)


@contextlib.contextmanager
def open_folder(path: Path) -> Iterator[BestFolder]:
    """Unless `finish` is called, the folder is left as it was."""
    is_new = not os.path.lexists(path)
    if not (is_new or path.is_dir()):
        raise InputError(f"{path} is not a folder. Name a folder, which need not exist.")
    path.mkdir(parents=True, exist_ok=True)
    with _locked(path):
        try:
            folder = BestFolder(path)
            folder.check()
            shutil.rmtree(path / _PARTIAL, ignore_errors=True)  # A killed copy leaves it.
            folder.new.mkdir(parents=True)
            yield folder
        finally:
            shutil.rmtree(path / _PARTIAL, ignore_errors=True)
            if is_new and not os.listdir(path):
                path.rmdir()
