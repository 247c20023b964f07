"""Copies the logs of a job's training containers into its one log file, as they are written.

A Pod's log is deleted with the Pod, so it is followed from the start. The read position is kept in
a file, so that reading resumes there after a broken stream or a restart.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from hpt._records import MARK
from hpt_orchestrator.backends.capped_log import CappedLog, save_cursor
from hpt_orchestrator.backends.interface import LOG
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError, Stream
from hpt_orchestrator.backends.kubernetes.log_cursor import LogCursor
from hpt_orchestrator.backends.kubernetes.pods import Pod
from hpt_orchestrator.backends.kubernetes.resources import PODS

logger = logging.getLogger(__name__)

# Following can stall when the kubelet rotates a log, so a silent stream is opened afresh.
_SILENCE_SECONDS = 60.0
_STREAM_END_SECONDS = 1.0
_OPEN_SECONDS = 3.0
_GIVE_UP_SECONDS = 30.0


class PodLog:
    def __init__(
        self,
        api: Api,
        namespace: str,
        pod: Pod,
        folder: Path,
        leading: bool,
        limit: int,
        wake: Callable[[], None],
    ) -> None:
        self._wake_engine = wake
        self._api = api
        self._path = f"{PODS.path(namespace, pod.name)}/log"
        self._pod = pod
        self._log = CappedLog(str(folder / LOG), limit)
        self._cursor_file = folder / f"read-{pod.uid}"
        self._prefix = b"" if leading else f"[{pod.replica}] ".encode()
        self._cursor = LogCursor()
        with contextlib.suppress(OSError, ValueError):
            self._cursor = LogCursor.from_bytes(self._cursor_file.read_bytes())
        self._stream: Stream | None = None
        self._changed = threading.Event()
        self._finish_time: float | None = None
        self._start_time = time.monotonic()
        self._opened = self._closed = self._done = False
        self._fault = ""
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
        return self._done

    def close(self) -> None:
        self._closed = True
        self._changed.set()
        self._abort()
        self._thread.join(_STREAM_END_SECONDS)

    def _abort(self) -> None:
        if (stream := self._stream) is not None:
            stream.abort()

    def _run(self) -> None:
        try:
            self._follow()
            self._log.finish()
        finally:
            self._done = True
            self._wake_engine()

    def _follow(self) -> None:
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
            except Exception as error:  # The cursor makes it safe to read again.
                self._note_fault(error)
                if finishing is not None and isinstance(error, ApiError) and error.status == 401:
                    # The log, with its reports, is still there once the user has logged in again.
                    finishing = self._finish_time = time.monotonic()
                if finishing is None or time.monotonic() - finishing < _GIVE_UP_SECONDS:
                    self._changed.wait(0.5)
                    continue
                logger.warning("The end of Pod %s's log may be missing: %s", pod.name, error)
            if finishing is not None:
                return
            self._changed.wait(2.0 if follow else None)

    def _note_fault(self, error: Exception) -> None:
        if not isinstance(error, ApiError) and not self._closed and repr(error) != self._fault:
            self._fault = repr(error)
            logger.error("Reading Pod %s's log failed.", self._pod.name, exc_info=error)

    def _copy(self, **options: str | None) -> None:
        since = self._cursor.rewind()
        query = {"container": self._pod.container, "timestamps": "true", "sinceTime": since}
        try:
            stream = self._api.stream(self._path, _SILENCE_SECONDS, **query, **options)
        except ApiError as error:
            if error.status in (400, 404):  # There is no such container, yet or any more.
                return
            raise
        self._stream = stream if options.get("follow") else None
        if self._stream is not None and not self._opened:
            self._opened = True
            self._wake_engine()
        for lines in stream.lines():
            fresh = [text for text in map(self._cursor.take, lines) if text is not None]
            if fresh and not self._closed:
                self._append(b"".join(self._labelled(text) for text in fresh))

    def _labelled(self, text: bytes) -> bytes:
        plain = not text.strip() or text.startswith(MARK)
        return (b"" if plain else self._prefix) + text.removesuffix(b"\n") + b"\n"

    def _append(self, lines: bytes) -> None:
        self._log.write(lines)
        # The Pod keeps its log while we wait for disk space, so nothing is lost.
        while not self._log.flush():
            if self._closed:
                return
            time.sleep(0.5)
        save_cursor(self._cursor_file, self._cursor.to_bytes())
