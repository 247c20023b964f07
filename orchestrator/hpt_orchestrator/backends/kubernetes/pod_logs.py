"""Copies the logs of a job's training containers into its one log file, as they are written.

A Pod's log goes with the Pod, so it is followed from the start. Each line comes with a timestamp,
and the last one is kept in a file, so a broken stream or a restart goes on where it stopped.
"""

import contextlib
import threading
import time
from pathlib import Path

from hpt._records import MARK
from hpt_orchestrator.backends.interface import LOG
from hpt_orchestrator.backends.kubernetes.api import PODS, Api, ApiError, Stream
from hpt_orchestrator.backends.kubernetes.pods import Pod

# Following can stall when the kubelet rotates a log, so a silent stream is opened afresh.
_SILENCE_SECONDS = 60.0
_STREAM_END_SECONDS = 1.0
_OPEN_SECONDS = 3.0
_GIVE_UP_SECONDS = 30.0
_SECONDS_LENGTH = len("2026-01-02T03:04:05")


class PodLog:
    def __init__(self, api: Api, namespace: str, pod: Pod, folder: Path, leading: bool) -> None:
        self._api = api
        self._path = f"{PODS.path(namespace, pod.name)}/log"
        self._pod = pod
        self._log = folder / LOG
        self._cursor = folder / f"read-{pod.uid}"
        self._prefix = b"" if leading else f"[{pod.replica}] ".encode()
        self._last = self._cursor.read_bytes() if self._cursor.exists() else b""
        self._stream: Stream | None = None
        self._changed = threading.Event()
        self._finish_time: float | None = None
        self._start_time = time.monotonic()
        self._opened = self._closed = False
        self._thread = threading.Thread(target=self._run, name=f"log {pod.name}", daemon=True)
        self._thread.start()

    def update(self, pod: Pod) -> None:
        self._pod = pod
        self._changed.set()

    @property
    def caught_up(self) -> bool:
        """Whether the Pod may be deleted: an open stream gets the log to its end even then."""
        return self._opened or time.monotonic() - self._start_time > _OPEN_SECONDS

    def finish(self) -> bool:
        """Ask for one last read, and return whether it is done."""
        if self._finish_time is None:
            self._finish_time = time.monotonic()
            self._changed.set()
        if time.monotonic() - self._finish_time > _STREAM_END_SECONDS:
            self._abort()
        return not self._thread.is_alive()

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        self._abort()
        self._thread.join(_STREAM_END_SECONDS)

    def _abort(self) -> None:
        if (stream := self._stream) is not None:
            stream.abort()

    def _run(self) -> None:
        restarts_read = 0
        while not self._closed:
            self._changed.clear()
            pod, finishing = self._pod, self._finish_time
            follow = finishing is None and pod.ending is None
            try:
                if pod.gone:
                    return  # Its name may be another Pod's by now.
                if pod.restarts > restarts_read:
                    self._copy(previous="true")
                    restarts_read = pod.restarts
                self._copy(follow="true" if follow else None)
            except (ApiError, OSError):  # The cluster is out of reach, or our disk is full.
                if finishing is None or time.monotonic() - finishing < _GIVE_UP_SECONDS:
                    self._changed.wait(0.5)
                    continue
            if finishing is not None:
                return
            self._changed.wait(2.0 if follow else None)

    def _copy(self, **options: str | None) -> None:
        last = self._last.decode()
        since = last[:_SECONDS_LENGTH] + last[_SECONDS_LENGTH:].lstrip(".0123456789") or None
        query = {"container": self._pod.container, "timestamps": "true", "sinceTime": since}
        try:
            stream = self._api.stream(self._path, _SILENCE_SECONDS, **query, **options)
        except ApiError as error:
            if error.status in (400, 404):  # There is no such container, yet or any more.
                return
            raise
        self._stream = stream if options.get("follow") else None
        self._opened = self._opened or self._stream is not None
        repeating = bool(self._last)
        for lines in stream.lines():
            fresh, stamp = [], self._last
            for line in lines:
                stamp_of_line, _, text = line.partition(b" ")
                if not stamp_of_line[:4].isdigit() or stamp_of_line[10:11] != b"T":
                    continue  # The kubelet's own words, such as that the log is gone.
                if repeating:
                    repeating = stamp_of_line < self._last
                    if stamp_of_line <= self._last:
                        continue
                stamp = stamp_of_line
                plain = not text.strip() or text.startswith(MARK)
                fresh.append((b"" if plain else self._prefix) + text.removesuffix(b"\n") + b"\n")
            if fresh and not self._closed:
                self._append(b"".join(fresh), stamp)

    def _append(self, lines: bytes, stamp: bytes) -> None:
        with self._log.open("ab", buffering=0) as log:
            if log.write(lines) != len(lines):
                raise OSError("The disk is full.")
        self._last = stamp
        # Written over in place: stamps have one length, and a kill must not find it empty.
        with (
            contextlib.suppress(OSError),
            self._cursor.open("r+b" if self._cursor.exists() else "wb") as cursor,
        ):
            cursor.write(stamp)
