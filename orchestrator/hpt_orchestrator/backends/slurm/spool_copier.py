"""Copies a node's spool to the shared file system, and the orchestrator's answers back.

A spool relies on mapped memory, locks and a FIFO, none of which spans two NFS clients. So the
script spools on its node's own disk, and only two plain files are shared. Each exists before the
job starts, has one writer, and is opened and closed at every use, which is when NFS flushes and
refreshes it: the copier appends to `records`, and the orchestrator writes `control`.
"""

import contextlib
import os
import shutil
import tempfile
import threading
import time

from hpt import _spool

_POLL_SECONDS = 0.02
_COPY_SECONDS = 0.05
# Once an answer takes longer than the script waits for it, it is polled less often.
_EAGER_SECONDS = 1.0
_PATIENT_SECONDS = 0.5
_PIECE = 1 << 20


class SpoolCopier:
    def __init__(self, shared: str) -> None:
        self.spool_dir = tempfile.mkdtemp(prefix="hpt-spool-")
        local = os.path.join(self.spool_dir, os.uname().nodename)
        os.mkdir(local)
        self._control = _spool.Control(local)
        self._records = _spool.open_private(local, _spool.RECORDS, os.O_RDONLY)
        self._shared_records = os.path.join(shared, _spool.RECORDS)
        self._shared_control = os.path.join(shared, _spool.CONTROL)
        with open(self._shared_records, "rb") as records:
            # A requeued job goes on after what its earlier runs reported.
            self._base = records.seek(0, os.SEEK_END)
        self._copied = 0
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        """Call this after the keeper's fork."""
        self._thread.start()

    def finish(self) -> None:
        """Copy the rest, once nothing can write any more."""
        self._done.set()
        self._thread.join()
        while True:
            try:
                while self._copy():
                    pass
                if unwritten := self._control[_spool.UNWRITTEN]:
                    _write_at(self._shared_control, _spool.UNWRITTEN, _spool.FIELD.pack(unwritten))
                break
            except FileNotFoundError:  # The study was deleted.
                break
            except OSError:  # The disk is full. Wait for space rather than lose the reports.
                time.sleep(_PATIENT_SECONDS)
        shutil.rmtree(self.spool_dir, ignore_errors=True)

    def _run(self) -> None:
        copy_time = ask_time = 0.0
        while not self._done.wait(_POLL_SECONDS):
            now = time.monotonic()
            with contextlib.suppress(OSError):
                if now - copy_time >= _COPY_SECONDS and self._copy():
                    copy_time = now
            due = now - copy_time < _EAGER_SECONDS or now - ask_time >= _PATIENT_SECONDS
            if due and self._control.acknowledged() < self._copied:
                ask_time = now
                with contextlib.suppress(OSError):
                    self._copy_answer()

    def _copy(self) -> bool:
        data = os.pread(self._records, _PIECE, self._copied)
        if data:
            # At an offset, so that a write that failed halfway can be made again.
            _write_at(self._shared_records, self._base + self._copied, data)
            self._copied += len(data)
        return bool(data)

    def _copy_answer(self) -> None:
        with open(self._shared_control, "rb", buffering=0) as control:
            data = control.read(_spool.UNWRITTEN).ljust(_spool.UNWRITTEN, b"\0")
        offset, verdict, max_step = (
            _spool.FIELD.unpack_from(data, field)[0]
            for field in (_spool.ORCHESTRATOR_ACKNOWLEDGED, _spool.VERDICT, _spool.MAX_STEP)
        )
        acknowledged = max(offset - self._base, 0)
        self._control.answer(_spool.ORCHESTRATOR_ACKNOWLEDGED, acknowledged, verdict, max_step)


def _write_at(path: str, offset: int, data: bytes) -> None:
    with open(path, "r+b") as stream:
        stream.seek(offset)
        stream.write(data)
