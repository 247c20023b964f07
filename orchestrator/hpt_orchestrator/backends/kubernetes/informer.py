"""One list-and-watch of one resource in one namespace, kept up for any number of listeners."""

import json
import logging
import threading
from collections.abc import Callable, Mapping

from hpt_orchestrator.backends.kubernetes.api import Api, ApiError, Stream
from hpt_orchestrator.model.manifests import Manifest

logger = logging.getLogger(__name__)

Listener = Callable[[Manifest, bool], None]
"""Is given an object, and whether it has been deleted."""

# The server ends a watch after this long, so silence for longer means a dead connection.
WATCH_SECONDS = 45
_SILENCE_MARGIN = 10
_LONGEST_PAUSE = 5.0
_PAGE_SIZE = 500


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
                listener(found, False)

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
                if self.current:
                    pause = 0.0
                elif self.error is None and not self._closed.is_set():
                    logger.warning("Cannot watch %s, and will keep trying. %s", self._path, error)
                self.error = None if self.current else error
                self.current = False
                pause = max(min(pause * 2 + 0.5, _LONGEST_PAUSE), error.retry_after)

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
        self.current, self.error = True, None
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
                listener(found, deleted)
