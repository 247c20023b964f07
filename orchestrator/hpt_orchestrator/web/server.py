"""The dashboard's HTTP server. The page's files are open to all; every call needs a session."""

import contextlib
import functools
import gzip
import logging
import socket
import socketserver
import ssl
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpt_orchestrator.api.endpoint import ANY_PORT, Tls
from hpt_orchestrator.model import addresses, errors
from hpt_orchestrator.web import assets, documents
from hpt_orchestrator.web.access import Access
from hpt_orchestrator.web.source import Source

if TYPE_CHECKING:
    from hpt_orchestrator.web.calls import Calls

logger = logging.getLogger(__name__)

DEFAULT_ADDRESS = "127.0.0.1:7423"
_LARGEST_BODY = 1 << 20
_WORTH_PACKING = 2048
_HEADERS = {
    "Content-Security-Policy": (
        f"{assets.POLICY}; script-src 'self'; connect-src 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES: dict[type[errors.HptError], int] = {
    errors.InputError: 400,
    errors.TokenError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.UnavailableError: 503,
}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 60
    disable_nagle_algorithm = True
    server: "_Server"

    def do_GET(self) -> None:
        with self._errors_as_answers():
            self._require_own_page()
            name = self.path.partition("?")[0].removeprefix("/") or "index.html"
            file = assets.plotly_script() if name == assets.PLOTLY else self.server.files.get(name)
            if file is None:
                raise errors.NotFoundError("There is no such page.")
            status = file.stat()
            tag = f'"{status.st_mtime_ns}-{status.st_size}"'
            fresh = self.headers.get("If-None-Match") == tag
            caching = {"Cache-Control": "no-cache", "ETag": tag}
            body = b"" if fresh else file.read_bytes()
            self._send(304 if fresh else 200, assets.TYPES[file.suffix], body, caching)

    def do_POST(self) -> None:
        with self._errors_as_answers():
            body = self._read_body()
            self._require_own_page()
            credential = self.headers.get("Authorization", "").removeprefix("Bearer ").strip()
            if self.path == "/api/session":
                answer = self.server.access.new_session(credential)
            elif self.path == "/api/sign-out":
                self.server.access.end_session(credential)
                answer = ""
            else:
                caller = self.server.access.require_user(credential)
                answer = self.server.calls.answer(caller, self.path.removeprefix("/api/"), body)
            self._send(200, "application/json", documents.encode(answer).encode())

    def log_message(self, format: str, *args: Any) -> None:
        """A page calls every second, so requests are not logged."""

    def version_string(self) -> str:
        return "hpt"

    def _require_own_page(self) -> None:
        host, origin = self.headers.get("Host", ""), self.headers.get("Origin")
        self.server.access.require_own_page(host, origin)

    def _read_body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= _LARGEST_BODY):
            raise errors.InputError(f"A request may hold up to {_LARGEST_BODY:,} bytes.")
        return self.rfile.read(int(length))

    @contextlib.contextmanager
    def _errors_as_answers(self) -> Iterator[None]:
        try:
            yield
            return
        except errors.HptError as error:
            status = next((s for kind, s in _STATUSES.items() if isinstance(error, kind)), 409)
            message = str(error)
        except (ConnectionError, TimeoutError, ssl.SSLError):
            raise
        except Exception:
            logger.exception("The dashboard could not answer a call.")
            status, message = 500, "The dashboard met a fault of its own. Its log says more."
        closing = {"Connection": "close"}  # Part of the request may be unread.
        self._send(status, "text/plain", message.encode(errors="replace"), closing)

    def _send(
        self, status: int, kind: str, body: bytes, more: dict[str, str] | None = None
    ) -> None:
        headers = {**_HEADERS, "Cache-Control": "no-store", **(more or {})}
        # On loopback too: that is where an SSH tunnel comes in.
        if len(body) > _WORTH_PACKING and "gzip" in self.headers.get("Accept-Encoding", ""):
            body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        headers["Content-Type"] = f"{kind}; charset=utf-8"
        if status != 304:
            headers["Content-Length"] = str(len(body))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    # On Windows this would bind a port that is in use.
    allow_reuse_address = sys.platform != "win32"
    request_queue_size = 64

    def __init__(self, host: str, port: int, source: Source, access: Access) -> None:
        self._both_families = not host and socket.has_dualstack_ipv6()
        self.address_family = (
            socket.AF_INET6 if ":" in host or self._both_families else socket.AF_INET
        )
        self._source, self.access, self.files = source, access, assets.own_files()
        super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        if self._both_families:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        super().server_bind()

    @functools.cached_property
    def calls(self) -> "Calls":
        from hpt_orchestrator.web.calls import Calls

        return Calls(self._source)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A browser that disconnects during an answer is not an error.
        level = logging.DEBUG if isinstance(sys.exc_info()[1], OSError) else logging.ERROR
        logger.log(level, "A connection to the dashboard failed.", exc_info=True)


def _bind(candidates: Sequence[str], flag: str, source: Source, access: Access) -> _Server:
    for candidate in candidates:
        host, port = addresses.split(candidate, flag)
        try:
            return _Server(host.strip("[]"), port, source, access)
        except OSError as error:
            problem = error.strerror
    raise errors.InputError(
        f"Cannot listen on {candidate}: {problem}. Pass another {flag}; port 0 takes any free one."
    )


def _secured(listener: socket.socket, tls: Tls) -> socket.socket:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with tempfile.TemporaryDirectory() as folder:  # ssl reads keys only from files.
        file = Path(folder, "tls.pem")
        file.write_bytes(tls.key + b"\n" + tls.chain)
        context.load_cert_chain(file)
    # The handshake is left to the connection's own thread, so that a slow one holds up no other.
    return context.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)


@contextlib.contextmanager
def serve_dashboard(
    source: Source, access: Access, listen: str | None, flag: str, tls: Tls | None = None
) -> Iterator[str]:
    """Serve in the background, and yield the URL. `flag` is what the user gave `listen` with."""
    candidates = [listen] if listen else [DEFAULT_ADDRESS, ANY_PORT]
    with _bind(candidates, flag, source, access) as server:
        if tls is not None:
            server.socket = _secured(server.socket, tls)
        host, port = server.socket.getsockname()[:2]
        bound = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        threading.Thread(target=server.serve_forever, args=[0.1], name="web", daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://{addresses.dialable(bound, socket.gethostname())}/"
        finally:
            server.shutdown()


def own_names(listen: str | None, flag: str) -> list[str]:
    """Return the names that a dashboard on this address is reached by from other machines."""
    if listen is None:
        return []
    host = addresses.split(listen, flag)[0]
    return [socket.gethostname() if addresses.is_wildcard(host) else host]
