"""The gRPC server, on an event loop in a thread of its own."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from hpt._proto import POOL
from hpt_orchestrator.api.handlers import REPORT_SERVICE, STUDY_SERVICE, Handlers
from hpt_orchestrator.model import addresses
from hpt_orchestrator.model.errors import InputError

Result = TypeVar("Result")

_OPTIONS = (
    # With this on, two servers bind one port without an error and share its calls.
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", 4 << 20),
)
_STOP_SECONDS = 2.0


def _probe(host: str, port: int) -> str | None:
    """Return why the address cannot be bound. gRPC would only log that, in its own words."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        return str(error.strerror).partition(" (")[0]
    return None


class Server:
    def __init__(self, candidates: Sequence[str]) -> None:
        """Listen on the first of these addresses that is free."""
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="grpc", daemon=True).start()
        self.address = self._call(self._bind(candidates))

    def start(self, handlers: Handlers) -> None:
        self._call(self._start(handlers))

    def stop(self) -> None:
        """Let calls that are under way finish, such as the StopStudy that ended our study."""
        self._call(self._server.stop(_STOP_SECONDS))

    def _call(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _bind(self, candidates: Sequence[str]) -> str:
        self._server = grpc.aio.server(options=_OPTIONS)
        for candidate in candidates:
            host, port = addresses.split(candidate, "--listen")
            problem = _probe(host.strip("[]"), port)
            if problem is None:
                host, problem = host or "[::]", "gRPC refused it"
                with contextlib.suppress(RuntimeError):
                    return f"{host}:{self._server.add_insecure_port(f'{host}:{port}')}"
        raise InputError(
            f"Cannot listen on {candidate}: {problem}. "
            "Pass another --listen; port 0 takes any free one."
        )

    async def _start(self, handlers: Handlers) -> None:
        server: Any = self._server
        server.add_generic_rpc_handlers(handlers.build())
        ours = [REPORT_SERVICE.full_name, STUDY_SERVICE.full_name]
        checker = health.aio.HealthServicer()
        for name in ours:
            await checker.set(name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(checker, server)
        for module in (health_pb2, reflection_pb2):
            POOL.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
        names = [*ours, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, server, POOL)
        await server.start()
