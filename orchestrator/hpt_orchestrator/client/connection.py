"""Chooses where a command's calls go."""

import contextlib
import hashlib
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from hpt_orchestrator.api.endpoint import read_certificates
from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.errors import AlreadyRunningError, InputError, UnavailableError

_SERVICE_FILE = "service-address"
_STORE_FILE = "service-store"


def find_home(db: str | None = None, folder: str | os.PathLike[str] | None = None) -> Home:
    """For a caller that has no --db flag to read HPT_DB for it."""
    db = db or os.environ.get("HPT_DB") or None
    return Home.find(db) if folder is None else Home(Path(folder).expanduser().absolute(), db)


def flags_to_reach(home: Home | None, server: str | None) -> dict[str, str]:
    """Return the flags that a suggested command needs to come to the same studies."""
    from hpt_orchestrator.formats.native.warm_start import without_password

    if server:
        return {"--server": server}
    return {"--db": without_password(home.db)} if home and home.db else {}


def connect(home: Home, server: str | None, token: str | None = None) -> Client:
    if server is None:
        from hpt_orchestrator.client.local import LocalTransport

        return Client(LocalTransport(home))
    from hpt_orchestrator.client.remote import RemoteTransport

    token = (token or os.environ.get("HPT_TOKEN", "")).strip()
    # This folder's own token goes only to this folder's own service.
    if server == service_address(home):
        return Client(RemoteTransport(server, token or Tokens.of(home).admin))
    ca_file = os.environ.get("HPT_TLS_CA")
    ca = read_certificates(Path(ca_file), "HPT_TLS_CA") if ca_file else None
    if server.startswith("https://"):
        ca = ca or ""
    return Client(RemoteTransport(server.removeprefix("https://"), token, ca))


def connect_to_service(home: Home, server: str | None) -> Client:
    server = server or service_address(home)
    if server is None:
        raise UnavailableError(
            "No service runs in this folder. Start `hpt serve`, or name one with --server. "
            "`hpt run` needs none."
        )
    return connect(home, server)


@contextlib.contextmanager
def announce_service(home: Home, address: str) -> Iterator[None]:
    """Let commands in this folder find the service. A lock shows that it lives."""
    import fcntl

    try:
        file = (home.path / _SERVICE_FILE).open("a+b", buffering=0)
    except OSError as error:
        raise InputError(
            f"Cannot write in {home.path}: {error.strerror}. Set HPT_HOME to another folder."
        ) from None
    with file:
        try:
            # With no service announced, only a reader can hold the lock, so wait for it.
            wait = fcntl.LOCK_NB if _announced(home) else 0
            fcntl.flock(file, fcntl.LOCK_EX | wait)
        except BlockingIOError:
            other, _, host = _announced(home).partition(" ")
            raise AlreadyRunningError(
                f"A service already runs in this folder, on {other} of {host}. "
                "For a second one, set HPT_HOME to another folder."
            ) from None
        with contextlib.suppress(OSError):  # On a full disk it can still be named with --server.
            file.truncate(0)
            file.write(f"{address} {socket.gethostname()}".encode())
            (home.path / _STORE_FILE).write_text(_store_digest(home))
        yield


def service_address(home: Home) -> str | None:
    # Login nodes share the folder, and on another one that loopback port is someone else's.
    address, _, host = _announced(home).partition(" ")
    return address if host == socket.gethostname() else None


def service_of_store(home: Home) -> str | None:
    """Return the folder's service, unless that has another database."""
    with contextlib.suppress(OSError):
        if (home.path / _STORE_FILE).read_text() == _store_digest(home):
            return service_address(home)
    return None


def _store_digest(home: Home) -> str:
    return hashlib.sha256(os.fsencode(home.db or "")).hexdigest()[:16]


def _announced(home: Home) -> str:
    with contextlib.suppress(OSError, ImportError), (home.path / _SERVICE_FILE).open() as file:
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return file.read()
    return ""
