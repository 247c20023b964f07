"""Writes a checkpoint folder as its parts arrive, and nothing outside it, whatever they say."""

import os
import shutil
from io import BufferedWriter
from pathlib import Path

from hpt_orchestrator.model.errors import HptError
from hpt_orchestrator.model.trial_files import Entry


class FolderWriter:
    def __init__(self, root: Path) -> None:
        root.mkdir()
        self._root = root
        # Only these can be a parent, so nothing is written through a link.
        self._folders = {"": root}
        self._files: dict[str, Path] = {}
        self._links: dict[Path, Entry] = {}
        self._file: BufferedWriter | None = None
        self._bytes_due = 0
        self.size = 0
        self.left_out: list[str] = []

    @property
    def files(self) -> int:
        return len(self._files)

    def add(self, entry: Entry) -> None:
        self._end_file()
        parent, slash, name = entry.path.rpartition("/")
        is_plain = name not in ("", "..") and Path(name).name == name and "\0" not in name
        if not is_plain or parent not in self._folders or (slash and not parent):
            raise HptError(f"{entry.path!r} is no path inside a checkpoint folder.")
        path = self._folders[parent] / name
        if entry.kind == "folder":
            path.mkdir()
            self._folders[entry.path] = path
        elif entry.kind == "file":
            self._file, self._bytes_due = self._create(entry, path), entry.size
        elif entry.kind == "copy" and entry.target in self._files:
            with self._files[entry.target].open("rb") as source, self._create(entry, path) as copy:
                shutil.copyfileobj(source, copy)
                self.size += copy.tell()
        elif entry.kind in ("link", "copy"):
            self._links[path] = entry
        else:
            self.left_out.append(f"{entry.path} (not a plain file)")

    def write(self, data: bytes) -> None:
        self._bytes_due -= len(data)
        self.size += len(data)
        if self._file is not None:
            self._file.write(data)

    def finish(self) -> None:
        """Make the links, and keep those that lead to something in the folder."""
        self._end_file()
        for path, entry in self._links.items():
            if entry.kind == "link" and not os.path.isabs(entry.target):
                os.symlink(entry.target, path)
        root = self._root.resolve()
        # Judged before any is removed, since one may lead through another.
        kept = {p for p in self._links if os.path.exists(p) and p.resolve().is_relative_to(root)}
        for path, entry in self._links.items():
            if path not in kept:
                path.unlink(missing_ok=True)
                self.left_out.append(f"{entry.path} (a link to {entry.target})")

    def close(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()

    def _create(self, entry: Entry, path: Path) -> BufferedWriter:
        self._files[entry.path] = path
        mode = 0o777 if entry.executable else 0o666
        return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))

    def _end_file(self) -> None:
        self.close()
        if self._bytes_due:
            raise HptError("A file arrived with another size than it was said to have.")
