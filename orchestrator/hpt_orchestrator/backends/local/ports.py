"""Gives each local job a port of its own."""

import contextlib
import random
import socket

from hpt_orchestrator.backends.shared_disk import PORTS


class Ports:
    def __init__(self) -> None:
        self.held: dict[str, int] = {}
        """By job. One that has yet to listen on its port holds it all the same."""

    def pick(self) -> int:
        taken = set(self.held.copy().values())
        for port in random.sample(PORTS, 100):
            with socket.socket() as probe, contextlib.suppress(OSError):
                probe.bind(("127.0.0.1", port))
                if port not in taken:
                    break
        return port
