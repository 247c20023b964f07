"""Runs an orchestrator together with its server, for both `hpt run` and `hpt serve`."""

import contextlib
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from hpt_orchestrator.api.endpoint import Listening
from hpt_orchestrator.api.handlers import Handlers
from hpt_orchestrator.api.server import Server
from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.engine.attempts.job_spec import Contact
from hpt_orchestrator.engine.orchestrator import Orchestrator
from hpt_orchestrator.engine.study_loop import Leave
from hpt_orchestrator.engine.study_runner import Site
from hpt_orchestrator.model import addresses


@dataclass(frozen=True)
class Hosted:
    orchestrator: Orchestrator
    address: str
    local_address: str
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
    site: Site, candidates: Sequence[str], listening: Listening, serving: bool
) -> Iterator[Hosted]:
    """On exit, detach from the studies that still run. Their jobs keep running."""
    tokens = Tokens.of(site.home)
    server = Server(candidates, listening)
    advertised = _advertised(server.address, listening.advertise)
    contact = Contact(advertised, listening.tls.ca if listening.tls else None, tokens.for_attempt)
    orchestrator = Orchestrator(replace(site, contact=contact), server.plain_address, serving)
    server.start(Handlers(orchestrator, tokens))
    try:
        yield Hosted(
            orchestrator, server.address, addresses.dialable(server.plain_address, "127.0.0.1")
        )
    finally:
        orchestrator.leave(Leave.DETACH)
        orchestrator.wait()
        server.stop()
        site.backends.close()
