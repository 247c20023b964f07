"""Carries the client's calls to a store on this machine, or to the owner of the study in it."""

import functools
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.api.study_service import IDLE_SECONDS, StudyService
from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.engine import lease
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.errors import NotFoundError, StateLostError, UnavailableError
from hpt_orchestrator.store.store import Store

if TYPE_CHECKING:
    from hpt_orchestrator.engine.orchestrator import Orchestrator

_OWNERS_CALLS = ("StopStudy", "StopTrial", "RetryStudy", "RetryTrials", "ExcludeTrials")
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
    ) -> None:
        """`idle` waits while a stream has nothing, and returns whether to go on with it."""
        self._idle = idle
        self._embedded = orchestrator
        self._home = home
        self._owns_store = store is None
        # Looking at a folder with no studies must not leave a store behind.
        self._store = store or (home.open_store() if home.has_store() else None)

    def call(self, method: str, request: Any) -> Any:
        self._follow_new_store()
        if self._store is None and method == "ListStudies":
            return pb.ListStudiesResponse()
        ask_owner = method in _OWNERS_CALLS
        if method == "DeleteStudy":
            stopped = self.call("StopStudy", pb.StopStudyRequest(name=request.name)).study
            # On a full disk an owner keeps its lease until it exits, which a service does not.
            ask_owner = stopped.served
            deadline = time.monotonic() + _EXIT_SECONDS
            while not ask_owner and self._owner(request.name) and time.monotonic() < deadline:
                time.sleep(IDLE_SECONDS)
        if ask_owner:
            name = request.name if method.endswith("Study") else request.study
            if address := self._owner(name):
                from hpt_orchestrator.client.remote import RemoteTransport

                try:
                    return RemoteTransport(address, Tokens.of(self._home).admin).call(
                        method, request
                    )
                except UnavailableError:
                    if self._owner(name):  # If the owner has just exited, use the store.
                        raise
        return getattr(self._service, method)(request)

    def stream(self, method: str, request: Any) -> Iterator[Any]:
        self._follow_new_store()
        for response in getattr(self._service, method)(request):
            if response is not None:
                yield response
            elif not self._idle(IDLE_SECONDS):
                return

    @functools.cached_property
    def _service(self) -> StudyService:
        return StudyService(
            self._home, self._open_store(), lambda: self._embedded or self._orchestrator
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
            for name in ("_service", "_orchestrator"):
                vars(self).pop(name, None)

    def _open_store(self) -> Store:
        if self._store is None:
            raise NotFoundError(
                f"There are no studies here: {self._home.url} does not exist. Go to the folder "
                "where you ran `hpt run`, or set HPT_HOME, --db or --server."
            )
        return self._store

    def _owner(self, name: str) -> str:
        with self._open_store().snapshot() as snapshot:
            return lease.owner_address(snapshot.study(name))
