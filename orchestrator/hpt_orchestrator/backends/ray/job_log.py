"""Copies a Ray job's log into its attempt's log file, without Ray's own lines.

How far it has been read is kept in a file, so a restart goes on where it stopped.
"""

import contextlib
import re
import threading
import time
import zlib
from pathlib import Path

from hpt._records import MARK
from hpt_orchestrator.backends.capped_log import CappedLog, save_cursor
from hpt_orchestrator.backends.interface import LOG
from hpt_orchestrator.backends.ray.api import Api, RayError, RayJob, as_ray_reads

# Each read is of the whole log, so a long one is read less often.
_BYTES_PER_SECOND = 1 << 20
_RETRY_SECONDS = 5.0
_GIVE_UP_SECONDS = 30.0
_SETTING_UP = re.compile(r"\A[^\n]* -- Runtime env is setting up\.\n")
# As in "(RayTrainWorker pid=7) ". A report is hidden from `hpt logs`, and its label would stay.
_WORKER_LABEL = re.compile(
    rb"^(?:\x1b\[\d+m)*\([^\n]{0,200}?pid=\d+[^\n)]*\)(?:\x1b\[0m)? (?=%b)" % re.escape(MARK), re.M
)


class JobLog:
    def __init__(self, folder: Path, limit: int) -> None:
        self._log = CappedLog(str(folder / LOG), limit)
        self._cursor_file = folder / "read"
        self._offset = self._checksum = 0
        with contextlib.suppress(OSError, ValueError):
            self._offset, self._checksum = map(int, self._cursor_file.read_bytes().split())
        self._due_time = 0.0
        self._fault_time: float | None = None
        self._lock = threading.Lock()
        self._closed = False

    def follow(self, api: Api, job: RayJob) -> None:
        """Copy the whole lines that a running job has added."""
        if time.monotonic() >= self._due_time:
            try:
                text = _own_text(api.log(job), job)
            except RayError:  # The listing will say if the job is in trouble.
                self._due_time = time.monotonic() + _RETRY_SECONDS
                return
            self._due_time = time.monotonic() + len(text) / _BYTES_PER_SECOND
            self._take(text[: text.rfind("\n") + 1], last=False)

    def finish(self, api: Api, job: RayJob) -> bool:
        """Copy the rest of an ended job's log, and return whether that is done."""
        if job.node is None:  # Its command never started, so Ray's own message is all there is.
            return self._take(f"{job.message}\n" if job.state == "FAILED" else "", last=True)
        try:
            return self._take(_own_text(api.log(job), job), last=True)
        except RayError as error:
            self._fault_time = self._fault_time or time.monotonic()
            if time.monotonic() - self._fault_time < _GIVE_UP_SECONDS:
                return False
            self._log.write(f"[hpt: the rest of this log is lost. {error}]\n".encode())
            self._log.finish()
            return True

    def close(self) -> None:
        """Write no more, since another orchestrator may take over."""
        with self._lock:
            self._closed = True

    def _take(self, text: str, last: bool) -> bool:
        data = text.encode(errors="replace")
        with self._lock:
            # Ray keeps the log while we wait for disk space.
            if self._closed or not self._log.flush():
                return False
            if data:
                # `echo >/dev/stderr` empties Ray's file, and all that it then holds is new.
                same = zlib.crc32(data[: self._offset]) == self._checksum
                self._log.write(_WORKER_LABEL.sub(b"", data[self._offset if same else 0 :]))
                self._offset, self._checksum = len(data), zlib.crc32(data)
            if not (self._log.finish() if last else self._log.flush()):
                return False
            save_cursor(self._cursor_file, b"%20d %20d" % (self._offset, self._checksum))
            return True


def _own_text(log: str, job: RayJob) -> str:
    # Ray writes this just after it starts the command, so it may stand in the middle of a line.
    echo = as_ray_reads(f"Running entrypoint for job {job.id}: {job.entrypoint}\n")
    return _SETTING_UP.sub("", log).replace(echo, "", 1)
