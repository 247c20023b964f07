"""Where a dashboard's studies are, and who can resume one."""

from typing import Protocol

from hpt_orchestrator.client import connection
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import StudyView
from hpt_orchestrator.engine.home import Home


class Source(Protocol):
    def client(self) -> Client: ...

    def resumer(self, study: StudyView) -> Client | None:
        """Return a client whose orchestrator can run the study's trials, if there is one."""


class ServiceSource:
    def __init__(self, client: Client) -> None:
        self._client = client

    def client(self) -> Client:
        return self._client

    def resumer(self, study: StudyView) -> Client:
        return self._client


class FolderSource:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._client: Client | None = None

    def client(self) -> Client:
        if self._client is None and self._home.has_store():
            self._client = connection.connect(self._home, None)
        # The folder's first study may start after the dashboard.
        return self._client or connection.connect(self._home, None)

    def resumer(self, study: StudyView) -> Client | None:
        if study.address:
            return self.client()
        if study.served and connection.service_address(self._home):
            return connection.connect_to_service(self._home, None)
        return None
