"""Chooses where a command's calls go."""

import os
from pathlib import Path

from hpt_orchestrator.api.listening import read_certificates
from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.errors import UnavailableError

SERVICE_FILE = "service-address"
"""In the state folder, while `hpt serve` runs there."""


def connect(home: Home, server: str | None) -> Client:
    if server is None:
        from hpt_orchestrator.client.local import LocalTransport

        return Client(LocalTransport(home))
    from hpt_orchestrator.client.remote import RemoteTransport

    token = os.environ.get("HPT_TOKEN", "").strip()
    # This folder's own token goes only to this folder's own service.
    if server == _service_address(home):
        return Client(RemoteTransport(server, token or Tokens.of(home).admin))
    ca_file = os.environ.get("HPT_TLS_CA")
    ca = read_certificates(Path(ca_file), "HPT_TLS_CA") if ca_file else None
    if server.startswith("https://"):
        ca = ca or ""
    return Client(RemoteTransport(server.removeprefix("https://"), token, ca))


def connect_to_service(home: Home, server: str | None) -> Client:
    server = server or _service_address(home)
    if server is None:
        raise UnavailableError(
            "No service runs in this folder. Start `hpt serve`, or name one with --server. "
            "`hpt run` needs none."
        )
    return connect(home, server)


def _service_address(home: Home) -> str | None:
    try:
        return (home.path / SERVICE_FILE).read_text().strip() or None
    except OSError:
        return None
