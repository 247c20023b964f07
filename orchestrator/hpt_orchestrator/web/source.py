"""Where a dashboard's studies are, and who can resume one."""

from collections.abc import Callable
from typing import Protocol

from hpt_orchestrator.client import connection
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.callers import Caller


class Source(Protocol):
    def client(self, caller: Caller) -> Client:
        """Return one that has no more rights than the caller."""

    def resumer(self, caller: Caller, study: StudyView) -> Client | None:
        """Return a client whose orchestrator can run the study's trials, if there is one."""


class ServiceSource:
    def __init__(self, client_for: Callable[[Caller], Client]) -> None:
        self._client_for = client_for

    def client(self, caller: Caller) -> Client:
        return self._client_for(caller)

    def resumer(self, caller: Caller, study: StudyView) -> Client:
        return self._client_for(caller)


class FolderSource:
    """For `hpt ui`, which admits nobody but the admin."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._client: Client | None = None

    def client(self, caller: Caller) -> Client:
        if self._client is None and self._home.has_store():
            self._client = connection.connect(self._home, None)
        # The folder's first study may start after the dashboard.
        return self._client or connection.connect(self._home, None)

    def resumer(self, caller: Caller, study: StudyView) -> Client | None:
        # Imported here, since it brings every reader of study files.
        from hpt_orchestrator.client.amending import service_for

        return service_for(study, self.client(caller), self._home, None)
