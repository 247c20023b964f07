"""Calls to the API server, as plain dicts.

The `kubernetes` client's generated methods differ between releases, set no timeouts and garble
logs, so we use its connection pool directly.
"""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import urllib3
import websocket
from kubernetes import config
from kubernetes.stream import ws_client

from hpt_orchestrator.backends.kubernetes import own_pod
from hpt_orchestrator.backends.kubernetes.credentials import Login
from hpt_orchestrator.backends.kubernetes.exec_plugin import LOG_IN, LoginError
from hpt_orchestrator.model.errors import InputError, UnavailableError
from hpt_orchestrator.model.nested_data import Manifest, dig

_CONNECT_SECONDS = 5.0
_READ_SECONDS = 20.0
_SIGN_OF_LIFE_SECONDS = 5.0
_LONGEST_LINE = 1 << 23
# A quota, a webhook and RBAC all answer Forbidden, and differ only in their message.
_RBAC = re.compile(r'cannot \w+ resource "')
_ANONYMOUS = 'User "system:anonymous" cannot'
_NETWORK_ERRORS = (urllib3.exceptions.HTTPError, OSError)


class ApiError(UnavailableError):
    def __init__(self, status: int, message: str, retry_after: float = 0.0) -> None:
        """`status` is 0 if no answer came."""
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        """Whether the error is transient. The request may also have succeeded in spite of it."""
        return self.status in (0, 401, 408, 429) or self.status >= 500


class AlreadyExistsError(ApiError):
    """An object of that name exists."""


class MissingNamespaceError(ApiError):
    """The namespace does not exist. Any other 404 of a create means that the kind does not."""


class RightsError(ApiError):
    """RBAC forbids the request, whatever its body."""


class Stream:
    def __init__(self, response: Any) -> None:
        self._response = response

    def lines(self) -> Iterator[list[bytes]]:
        """Yield lines as they come, each with its newline; the last may lack one."""
        rest = b""
        try:
            while chunk := self._response.read1(1 << 16):
                *whole, rest = (rest + chunk).split(b"\n")
                if len(rest) > _LONGEST_LINE:
                    whole, rest = [*whole, rest], b""
                yield [line + b"\n" for line in whole]
        except _NETWORK_ERRORS as error:
            raise ApiError(0, f"The connection to the cluster broke: {error}") from error
        finally:
            self._response.close()
            self._response.release_conn()
        yield [rest] if rest else []

    def abort(self) -> None:
        """Make `lines` end, from another thread."""
        # These mean that the stream has already ended.
        with contextlib.suppress(ValueError, RuntimeError, *_NETWORK_ERRORS):
            self._response.shutdown()


class Channels:
    """The streams of a command in a Pod. While its output is read, it is sent empty lines."""

    IN, OUT, ERRORS, STATUS = range(4)

    def __init__(self, socket: websocket.WebSocket) -> None:
        self._socket = socket

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        due = 0.0
        try:
            while (frame := self._socket.recv_data())[0] != websocket.ABNF.OPCODE_CLOSE:
                if frame[1][1:]:
                    yield frame[1][0], frame[1][1:]
                    if frame[1][0] == self.OUT and time.monotonic() >= due:
                        due = time.monotonic() + _SIGN_OF_LIFE_SECONDS
                        self._socket.send_binary(bytes([self.IN]) + b"\n")
        except (websocket.WebSocketException, OSError) as error:
            raise ApiError(0, f"The connection to the cluster broke: {error}") from error

    def close(self) -> None:
        self._socket.shutdown()  # type: ignore[no-untyped-call, unused-ignore]


class Api:
    def __init__(self, context: str | None) -> None:
        """This only reads the kubeconfig, if there is one, so a dry run needs no cluster."""
        self.context, self.namespace = context, "default"
        kubeconfig = os.environ.get("KUBECONFIG") or None
        try:
            known, current = config.list_kube_config_contexts(kubeconfig)
        except Exception:  # If the kubeconfig is needed, loading it later reports the error.
            self.namespace = own_pod.namespace() or self.namespace
        else:
            self.context = context or current["name"]
            for entry in known:
                if entry["name"] == self.context:
                    self.namespace = entry["context"].get("namespace") or "default"
        self._login = Login(kubeconfig, self.context)

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Manifest:
        response = self._open(method, path, body, query, _READ_SECONDS, stream=False)
        try:
            answer: Manifest = json.loads(response.data)
        except ValueError:
            raise ApiError(0, f"The answer to {method} {path} is not JSON.") from None
        return answer

    def if_found(self, method: str, path: str, body: Any = None, **query: Any) -> Manifest | None:
        """As `request`, but return None if the cluster has nothing at that path."""
        try:
            return self.request(method, path, body, **query)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def create(self, path: str, manifest: Manifest, **query: str) -> Manifest | None:
        """Return the new object, or None if one of its name exists."""
        try:
            # Without Strict, a misspelt field is silently dropped.
            return self.request("POST", path, manifest, fieldValidation="Strict", **query)
        except AlreadyExistsError:
            return None

    def stream(self, path: str, silence: float, **query: Any) -> Stream:
        """Open a GET that counts as broken after `silence` seconds without data."""
        return Stream(self._open("GET", path, None, query, silence, stream=True))

    def execute(self, pod: str, container: str, command: Sequence[str], silence: float) -> Channels:
        """Run a command in the Pod at that path, as `kubectl exec` does."""
        query = [("container", container), ("command", list(command))]
        query += [(stream, "true") for stream in ("stdin", "stdout", "stderr")]
        try:
            api = self._login.client()
            url = ws_client.get_websocket_url(f"{api.configuration.host}{pod}/exec", query)
            headers = {key.lower(): value for key, value in self._login.headers(api).items()}
            headers["sec-websocket-protocol"] = "v4.channel.k8s.io"
            socket = ws_client.create_websocket(api.configuration, url, headers)
        except LoginError as error:
            raise ApiError(401, str(error).rstrip(".")) from error
        except websocket.WebSocketBadStatusException as error:
            answer = urllib3.HTTPResponse(error.resp_body or b"", status=error.status_code)
            raise _refusal(answer) from None
        except (websocket.WebSocketException, OSError) as error:
            raise ApiError(0, f"The cluster does not answer: {error}") from error
        socket.settimeout(silence)
        return Channels(socket)

    def delete(self, path: str, uid: str | None = None, grace: int | None = None) -> None:
        """Delete an object and what it owns, if it is there and is the one that we mean."""
        options = {
            "propagationPolicy": "Background",  # By default a Job leaves its Pods running.
            "preconditions": {"uid": uid},
            "gracePeriodSeconds": grace,
        }
        try:
            self.request("DELETE", path, options)
        except ApiError as error:
            if error.status not in (404, 409):
                raise

    def connect(self) -> None:
        """Raise if there is no cluster to use, or no credentials for it. Nothing is sent."""
        self._login.client()

    def _open(
        self, method: str, path: str, body: Any, query: Mapping[str, Any], read: float, stream: bool
    ) -> Any:
        stated = {key: value for key, value in query.items() if value is not None}
        target = f"{path}?{urlencode(stated)}" if stated else path
        patch = "json-patch+" if isinstance(body, list) else "merge-patch+"
        kind = f"application/{patch * (method == 'PATCH')}json"
        for _ in range(2):  # The second time, with new credentials.
            try:
                api = self._login.client()
                response = api.rest_client.pool_manager.request(
                    method,
                    api.configuration.host + target,
                    body=None if body is None else json.dumps(body).encode(),
                    headers={"Content-Type": kind, **self._login.headers(api)},
                    timeout=urllib3.Timeout(connect=_CONNECT_SECONDS, read=read),
                    retries=False,
                    preload_content=not stream,
                )
                if response.status < 300:
                    self._login.note_accepted()
                    return response
                refusal = _refusal(response)
            except (LoginError, InputError) as error:
                raise ApiError(401, str(error).rstrip(".")) from error
            except _NETWORK_ERRORS as error:
                raise ApiError(0, f"The cluster does not answer: {error}") from error
            if refusal.status != 401:
                break
            self._login.note_refused(api)
        raise refusal


def _refusal(response: Any) -> ApiError:
    text, status = response.data.decode(errors="replace").strip(), None
    with contextlib.suppress(ValueError):  # A proxy's answer need not be a Status.
        status = json.loads(text)
    message, error = str(dig(status, "message") or text), ApiError
    if response.status == 401 or (response.status == 403 and _ANONYMOUS in message):
        said = message[:500].rstrip(".")
        return ApiError(401, f"The cluster does not know who you are: {said}. {LOG_IN}")
    if dig(status, "reason") == "AlreadyExists":
        error = AlreadyExistsError
    elif response.status == 404 and dig(status, "details", "kind") == "namespaces":
        error = MissingNamespaceError
    elif response.status == 403 and _RBAC.search(message):
        error = RightsError
    wait = response.headers.get("Retry-After", "")
    return error(response.status, message[:2000], min(int(wait), 60) if wait.isdecimal() else 0)
