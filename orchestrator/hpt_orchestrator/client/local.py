"""Carries the client's calls to a store on this machine, or to the owner of the study in it."""

import contextlib
import functools
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.api.gate import RULES, Gate, renamed
from hpt_orchestrator.api.study_service import IDLE_SECONDS
from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.client.connection import service_of_store
from hpt_orchestrator.engine import lease
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.names import reference
from hpt_orchestrator.model.callers import Caller
from hpt_orchestrator.model.errors import (
    NotFoundError,
    StateLostError,
    TokenError,
    UnavailableError,
)
from hpt_orchestrator.model.records import StoredStudy
from hpt_orchestrator.store.store import Store

if TYPE_CHECKING:
    from hpt_orchestrator.client.remote import RemoteTransport
    from hpt_orchestrator.engine.orchestrator import Orchestrator

_EXIT_SECONDS = 10.0


def _sleep(seconds: float) -> bool:
    time.sleep(seconds)
    return True


class LocalTransport:
    def __init__(
        self,
        home: Home,
        store: Store | None = None,
        idle: Callable[[float], bool] = _sleep,
        orchestrator: "Orchestrator | None" = None,
        caller: Caller = Caller(),
    ) -> None:
        """`idle` waits while a stream has nothing, and returns whether to go on with it."""
        self._idle = idle
        self._embedded = orchestrator
        self._caller = caller
        self._home = home
        self._owns_store = store is None
        # Looking at a folder with no studies must not leave a store behind.
        self._store = store or (home.open_store() if home.has_store() else None)

    def call(self, method: str, request: Any) -> Any:
        self._follow_new_store()
        if self._store is None and method in ("ListStudies", "ListTokens"):
            return getattr(pb, f"{method}Response")()
        if self._store is None and method in ("CreateToken", "RestoreBackup"):
            self._store = self._home.open_store()
        return self._gate.call(self._caller, method, request, self._relay)

    def stream(self, method: str, request: Any) -> Iterator[Any]:
        self._follow_new_store()
        for response in self._gate.stream(self._caller, method, request):
            if response is not None:
                yield response
            elif not self._idle(IDLE_SECONDS):
                return

    def _relay(self, method: str, request: Any, stored: StoredStudy | None) -> Any:
        """A running study is changed by its owner. A service logs the other changes to its own."""
        if stored is not None and self._embedded is not None and self._embedded.owns(stored):
            return None
        if stored is not None:
            key = stored.record.key
            deletes_here = method == "DeleteStudy" and not stored.record.served
            if deletes_here and not request.HasField("ended_before"):
                # On a full disk an owner keeps its lease until it exits, which a service does not.
                self.call("StopStudy", pb.StopStudyRequest(name=key))
                deadline = time.monotonic() + _EXIT_SECONDS
                while self._owner(key) and time.monotonic() < deadline:
                    time.sleep(IDLE_SECONDS)
            with self._open_store().snapshot() as snapshot:  # An older owner knows no keys.
                request = renamed(method, request, reference(snapshot, Caller(), stored.record))
            if not deletes_here and (address := self._owner(key)):
                try:
                    return self._remote(address).call(method, request)
                except UnavailableError:
                    if self._owner(key):  # If the owner has just exited, use the store.
                        raise
        is_for_service = stored.record.served if stored else RULES[method].right == "admin"
        if is_for_service and not self._embedded and (service := service_of_store(self._home)):
            # It may have been started with an HPT_ADMIN_TOKEN that we lack.
            with contextlib.suppress(*([TokenError] if stored else [])):
                return self._remote(service).call(method, request)
        return None

    def _remote(self, address: str) -> "RemoteTransport":
        from hpt_orchestrator.client.remote import RemoteTransport

        return RemoteTransport(address, Tokens.of(self._home).admin)

    @functools.cached_property
    def _gate(self) -> Gate:
        home, store = self._home, self._open_store()
        return Gate(
            home, store, lambda: self._embedded or self._orchestrator, lambda: Tokens.of(home)
        )

    @functools.cached_property
    def _orchestrator(self) -> "Orchestrator":
        """One that listens nowhere, to stop the jobs of a study with no owner."""
        from hpt_orchestrator.backends.registry import Backends
        from hpt_orchestrator.engine.attempts.job_spec import Contact
        from hpt_orchestrator.engine.orchestrator import Orchestrator
        from hpt_orchestrator.engine.study_runner import Site

        return Orchestrator(Site(self._home, self._open_store(), Contact(), Backends()))

    def _follow_new_store(self) -> None:
        """A dashboard or a notebook outlives `rm -r .hpt`, and then reads what takes its place."""
        if self._store is None or not self._owns_store:
            return
        try:
            self._store.raise_if_lost()
        except StateLostError:
            if not self._home.has_store():
                raise
            self._store = self._home.open_store()
            for name in ("_gate", "_orchestrator"):
                vars(self).pop(name, None)

    def _open_store(self) -> Store:
        if self._store is None:
            raise NotFoundError(
                f"There are no studies here: {self._home.url} does not exist. Go to the folder "
                "where you ran `hpt run`, or set HPT_HOME, --db or --server."
            )
        return self._store

    def _owner(self, key: str) -> str:
        with self._open_store().snapshot() as snapshot:
            return lease.owner_address(snapshot.study(key))
