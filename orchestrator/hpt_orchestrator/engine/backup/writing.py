"""Makes a backup while studies run.

The store is copied first, at one moment. Its files follow, but only those that the copy knows of
and that have not moved on since. A file of a later attempt would be taken for that of another.
"""

import contextlib
import io
import json
import os
import stat
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import hpt
from hpt_orchestrator.backends import registry
from hpt_orchestrator.backends.interface import LOG
from hpt_orchestrator.engine import relocation
from hpt_orchestrator.engine.backup import FORMAT, MANIFEST, STORE
from hpt_orchestrator.engine.home import KEY_FILE, Home
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model import function_file
from hpt_orchestrator.model.errors import HptError
from hpt_orchestrator.model.records import AttemptState, StoredStudy
from hpt_orchestrator.model.trial_files import PIECE_BYTES
from hpt_orchestrator.store.store import Store


class _Outbox(io.RawIOBase):
    """What the zip file is written to, until that is sent."""

    def __init__(self) -> None:
        self._data = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._data += data
        return len(data)

    def take(self, least: int = PIECE_BYTES) -> Iterator[bytes]:
        while len(self._data) >= least:
            yield bytes(self._data[:PIECE_BYTES])
            del self._data[:PIECE_BYTES]


class Backup:
    def __init__(self, home: Home, store: Store, with_checkpoints: bool) -> None:
        self.studies = 0
        self._home, self._store, self._with_checkpoints = home, store, with_checkpoints
        self._outbox = _Outbox()
        self._zip = zipfile.ZipFile(self._outbox, "w")
        self._moved_on: list[str] = []

    def pieces(self) -> Iterator[bytes]:
        try:
            with tempfile.TemporaryDirectory(prefix="hpt-backup-") as scratch, self._zip:
                yield from self._contents(Path(scratch, STORE))
        except OSError as error:
            raise HptError(f"The backup failed at {error.filename}: {error.strerror}.") from None
        yield from self._outbox.take(1)

    def _contents(self, file: Path) -> Iterator[bytes]:
        began = time.time()
        self._store.copy_to(file)
        yield from self._file(file, STORE, is_packed=True)
        for name in (KEY_FILE, function_file.FOLDER):
            yield from self._tree(self._home.path / name)
        with contextlib.closing(Store(str(file))) as copy:
            with copy.snapshot() as snapshot:
                studies = snapshot.studies()
            for stored in studies:
                yield from self._study(copy, stored)
        self.studies = len(studies)
        about = {"format": FORMAT, "hpt": hpt.__version__, "time": began}
        self._zip.writestr(MANIFEST, json.dumps({**about, "moved_on": self._moved_on}))

    def _study(self, copy: Store, stored: StoredStudy) -> Iterator[bytes]:
        record, home = stored.record, self._home
        with copy.snapshot() as snapshot:
            trials = snapshot.trials(stored.id)
            attempts = snapshot.attempts(stored.id, trials)
        study, checkpoints = read_record(record), {}
        for trial in trials:
            is_live = False
            for attempt in attempts[trial.number]:
                folder = home.attempt_folder(record, attempt)
                is_live = attempt.state is not AttemptState.ENDED
                if not is_live:
                    yield from self._tree(folder)
                elif registry.row(attempt.backend).shares_files:  # A cluster has the others' logs.
                    yield from self._tree(folder / LOG)
            saved = Path(relocation.folder_of(trial, record, study, home.path))
            is_here = home.holds(record, study, str(saved))
            if self._with_checkpoints and is_here and not (is_live or trial.discarded):
                checkpoints[trial.number] = saved
                yield from self._tree(saved, is_packed=False)
        if checkpoints:
            with self._store.snapshot() as snapshot:
                kept = [one for one in snapshot.trials(stored.id) if not one.discarded]
                now = snapshot.attempts(stored.id, kept)
            self._moved_on += [
                self._name(saved)
                for number, saved in checkpoints.items()
                if len(now[number]) != len(attempts[number])
            ]

    def _name(self, path: Path) -> str:
        return path.relative_to(self._home.path).as_posix()

    def _tree(self, path: Path, is_packed: bool = True) -> Iterator[bytes]:
        """No link is followed. What is deleted meanwhile is passed over."""
        name = self._name(path)
        if name != name.encode(errors="replace").decode():
            raise HptError(f"The name of {path} is not UTF-8, which a backup needs. Rename it.")
        with contextlib.suppress(FileNotFoundError):
            mode = path.lstat().st_mode
            if stat.S_ISREG(mode):
                yield from self._file(path, name, is_packed)
            elif stat.S_ISLNK(mode):
                link = zipfile.ZipInfo(name)
                link.external_attr = mode << 16
                self._zip.writestr(link, os.fsencode(os.readlink(path)))
            elif stat.S_ISDIR(mode):
                self._zip.writestr(
                    zipfile.ZipInfo.from_file(path, name, strict_timestamps=False), ""
                )
                for child in sorted(path.iterdir()):
                    yield from self._tree(child, is_packed)

    def _file(self, path: Path, name: str, is_packed: bool) -> Iterator[bytes]:
        entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
        entry.compress_type = zipfile.ZIP_DEFLATED if is_packed else zipfile.ZIP_STORED
        left = entry.file_size  # A log may grow faster than it is sent.
        with path.open("rb") as source, self._zip.open(entry, "w") as target:
            while piece := source.read(min(left, PIECE_BYTES)):
                left -= target.write(piece)
                yield from self._outbox.take()
