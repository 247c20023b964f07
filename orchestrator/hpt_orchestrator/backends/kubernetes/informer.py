"""One list-and-watch of one resource in one namespace, kept up for any number of listeners."""

import json
import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hpt_orchestrator.backends.kubernetes.api import Api, ApiError, Stream
from hpt_orchestrator.model.nested_data import Manifest

logger = logging.getLogger(__name__)

# The server ends a watch after this long, so silence for longer means a dead connection.
WATCH_SECONDS = 45
_SILENCE_MARGIN = 10
_LONGEST_PAUSE = 5.0
_PAGE_SIZE = 500


@dataclass(eq=False)
class Listener:
    saw: Callable[[Manifest, bool], None]
    """Called with an object, and whether it has been deleted."""
    wake: Callable[[], None] = lambda: None
    """Is called when `fault` changes, or the informer's `current` or `error`."""
    fault: Exception | None = None
    """What `saw` raised. The listener's owner raises it again, since the watch is shared."""

    def tell(self, found: Manifest, deleted: bool) -> None:
        try:
            self.saw(found, deleted)
        except Exception as error:
            self.fault = self.fault or error
            self.wake()


class Informer:
    def __init__(self, api: Api, path: str, selectors: Mapping[str, str]) -> None:
        self.current = False
        """Whether the listeners have been told of everything, as far as we can know."""
        self.error: ApiError | None = None
        self._api = api
        self._path = path
        self._selectors = selectors
        self._objects: dict[str, Manifest] = {}
        self._listeners: list[Listener] = []
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._stream: Stream | None = None
        threading.Thread(target=self._run, name=f"watch {path}", daemon=True).start()

    def objects(self) -> list[Manifest]:
        with self._lock:
            return list(self._objects.values())

    def listen(self, listener: Listener) -> None:
        """Tell the listener of what there is, and then of each change."""
        with self._lock:
            self._listeners.append(listener)
            for found in self._objects.values():
                listener.tell(found, False)

    def ignore(self, listener: Listener) -> None:
        with self._lock:
            self._listeners.remove(listener)

    def close(self) -> None:
        self._closed.set()
        if self._stream is not None:
            self._stream.abort()

    def _run(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            try:
                # After any fault we list again: deletions in a gap are never replayed.
                version = self._list()
                while not self._closed.is_set():
                    version = self._watch(version)
                    pause = 0.0
                    self._closed.wait(0.1)  # A proxy may end every watch at once.
            except ApiError as error:
                pause = self._note_failure(error, pause)
            except Exception as error:  # For example, a proxy answered instead of the API server.
                failure = ApiError(0, f"The cluster's answer cannot be read: {error!r}")
                if str(failure) != str(self.error) and not self._closed.is_set():
                    logger.exception("The watch of %s failed.", self._path)
                pause = self._note_failure(failure, pause)

    def _note_failure(self, error: ApiError, pause: float) -> float:
        """Return the delay before a retry. It is shortest for a watch that had been working."""
        if self.current:
            pause = 0.0
        elif self.error is None and not self._closed.is_set():
            logger.warning("Cannot watch %s, and will keep trying. %s", self._path, error)
        self._set_state(False, None if self.current else error)
        return max(min(pause * 2 + 0.5, _LONGEST_PAUSE), error.retry_after)

    def _set_state(self, current: bool, error: ApiError | None) -> None:
        with self._lock:
            changed = (current, str(error)) != (self.current, str(self.error))
            self.current, self.error = current, error
            for listener in self._listeners if changed else ():
                listener.wake()

    def _list(self) -> str:
        listed: dict[str, Manifest] = {}
        query = {**self._selectors, "limit": _PAGE_SIZE}
        while True:
            page = self._api.request("GET", self._path, **query)
            listed |= {item["metadata"]["uid"]: item for item in page.get("items") or ()}
            query["continue"] = page["metadata"].get("continue")
            if not query["continue"]:
                break
        for uid in self._objects.keys() - listed.keys():
            self._tell(self._objects[uid], deleted=True)
        for item in listed.values():
            self._tell(item, deleted=False)
        self._set_state(True, None)
        return str(page["metadata"]["resourceVersion"])

    def _watch(self, version: str) -> str:
        self._stream = self._api.stream(
            self._path,
            WATCH_SECONDS + _SILENCE_MARGIN,
            watch="true",
            resourceVersion=version,
            allowWatchBookmarks="true",
            timeoutSeconds=WATCH_SECONDS,
            **self._selectors,
        )
        for line in (line for lines in self._stream.lines() for line in lines):
            try:
                event = json.loads(line)
            except ValueError:
                raise ApiError(0, "A watch was cut short.") from None
            if event["type"] == "ERROR":
                raise ApiError(event["object"].get("code", 0), event["object"].get("message", ""))
            version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] != "BOOKMARK":
                self._tell(event["object"], deleted=event["type"] == "DELETED")
        return version

    def _tell(self, found: Manifest, deleted: bool) -> None:
        found["metadata"].pop("managedFields", None)
        with self._lock:
            if deleted:
                self._objects.pop(found["metadata"]["uid"], None)
            else:
                self._objects[found["metadata"]["uid"]] = found
            for listener in self._listeners:
                listener.tell(found, deleted)
