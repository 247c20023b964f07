"""Puts an orchestrator together with its server. `hpt run` and `hpt serve` are both this."""

import contextlib
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hpt_orchestrator.api.handlers import Handlers
from hpt_orchestrator.api.server import Server
from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.engine.control import Leave
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.jobs import Contact
from hpt_orchestrator.engine.orchestrator import Orchestrator
from hpt_orchestrator.engine.runner import Site
from hpt_orchestrator.model import addresses
from hpt_orchestrator.store.store import Store


@dataclass(frozen=True)
class Hosted:
    orchestrator: Orchestrator
    address: str
    """Where commands on this machine reach it."""


def _advertised(listening: str, asked: str | None) -> str:
    if asked is None:
        return addresses.dialable(listening, socket.gethostname())
    if ":" not in asked.rpartition("]")[2]:
        return f"{asked}:{addresses.split(listening)[1]}"
    addresses.split(asked, "--advertise")
    return asked


@contextlib.contextmanager
def host(
    home: Home, store: Store, listen: Sequence[str], advertise: str | None, serving: bool
) -> Iterator[Hosted]:
    """Leaving the block lets go of the studies that still run, and leaves their jobs running."""
    tokens = Tokens.of(home)
    server = Server(listen)
    contact = Contact(_advertised(server.address, advertise), None, tokens.for_attempt)
    orchestrator = Orchestrator(Site(home, store, contact, Backends()), server.address, serving)
    server.start(Handlers(orchestrator, tokens))
    try:
        yield Hosted(orchestrator, addresses.dialable(server.address, "127.0.0.1"))
    finally:
        orchestrator.leave(Leave.DETACH)
        orchestrator.wait()
        server.stop()
