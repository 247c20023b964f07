"""Runs a kubeconfig's `exec` plugin, the program that turns a login into credentials.

The `kubernetes` client would run it with no time limit, go on anonymously if it failed, and never
renew a certificate.
"""

import contextlib
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from dataclasses import dataclass
from typing import IO

from hpt_orchestrator.backends.kubernetes.pods import seconds
from hpt_orchestrator.model.errors import UnavailableError
from hpt_orchestrator.model.nested_data import Manifest, dig

# Requests wait this long for a run. It may then go on, since someone may be logging in by browser.
_WAIT_SECONDS = 30.0
_RUN_SECONDS = 180.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0
_QUOTED_BYTES = 600
LOG_IN = "Log in again, so that `kubectl get pods` works"


class LoginError(UnavailableError):
    """There are no credentials to send."""


@dataclass(frozen=True)
class Credential:
    token: str | None
    certificate: str | None
    key: str | None
    expiry: float


class _Run:
    """Output goes to files, since a browser that the plugin opens would hold a pipe open."""

    def __init__(self, spec: Manifest, cluster: Manifest, folder: str, interactive: bool) -> None:
        request: Manifest = {"interactive": interactive}
        if spec.get("provideClusterInfo"):
            extensions = {one["name"]: one["extension"] for one in cluster.get("extensions") or ()}
            config = extensions.get("client.authentication.k8s.io/exec")
            request["cluster"] = {**cluster, "config": config}
        info = {"apiVersion": spec.get("apiVersion"), "kind": "ExecCredential", "spec": request}
        env = {one["name"]: str(one["value"]) for one in spec.get("env") or ()}
        self.output, self.errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        self.start_time, self.interactive = time.monotonic(), interactive
        self.process = subprocess.Popen(
            [spec["command"], *map(str, spec.get("args") or ())],
            cwd=folder,
            env={**os.environ, **env, "KUBERNETES_EXEC_INFO": json.dumps(info, default=str)},
            stdin=None if interactive else subprocess.DEVNULL,
            stdout=self.output,
            stderr=None if interactive else self.errors,
            start_new_session=not interactive,  # So it has no terminal to prompt on.
        )
        self.end = weakref.finalize(self, _end, self.process, interactive, self.output, self.errors)

    def wait(self) -> int | None:
        """Return its exit code, or None if it still runs."""
        limit = _RUN_SECONDS if self.interactive else _WAIT_SECONDS
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(max(self.start_time + limit - time.monotonic(), 0))
        return self.process.poll()

    def last_words(self) -> str:
        """Only from its standard error: the rest may hold a secret."""
        text = _contents(self.errors)[-_QUOTED_BYTES:].decode(errors="replace")
        return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _contents(file: IO[bytes]) -> bytes:
    return os.pread(file.fileno(), 1 << 20, 0)  # A seek would move the plugin's position too.


def _end(process: "subprocess.Popen[bytes]", interactive: bool, *files: IO[bytes]) -> None:
    if process.poll() is None:
        with contextlib.suppress(OSError):
            (os.kill if interactive else os.killpg)(process.pid, signal.SIGKILL)
            process.wait()
    for file in files:
        file.close()


def _has_terminal() -> bool:
    try:
        return sys.stderr.isatty() and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def _credential(output: bytes) -> Credential | None:
    try:
        status = json.loads(output)["status"]
        expiry = seconds(dig(status, "expirationTimestamp")) or 0
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    texts = (dig(status, key) for key in ("token", "clientCertificateData", "clientKeyData"))
    token, certificate, key = (text if isinstance(text, str) else None for text in texts)
    if not (certificate and key):
        certificate = key = None
    # If it seems to have expired already, a clock is wrong. Then the server's 401 ends its use.
    expiry = expiry if expiry > time.time() else math.inf
    return Credential(token, certificate, key, expiry) if token or certificate else None


class ExecPlugin:
    """Calls of `credential` must not overlap."""

    def __init__(self) -> None:
        self._run: _Run | None = None
        self._result: Credential | str | None = None
        """What the last run gave, or why it gave nothing."""
        self._next_time = 0.0
        self._pause = _SHORTEST_PAUSE

    def credential(self, spec: Manifest, cluster: Manifest, folder: str) -> Credential:
        """Run the plugin, unless it ran a moment ago. Then repeat that run's result."""
        if time.monotonic() >= self._next_time:
            self._result = self._advance(spec, cluster, folder)
            if self._run is None:
                self._next_time = time.monotonic() + self._pause
                self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        if isinstance(self._result, Credential):
            return self._result
        raise LoginError(f"The kubeconfig's exec plugin, {spec.get('command')}, {self._result}.")

    def note_accepted(self) -> None:
        """Pauses between runs grow until the cluster takes what the plugin gives."""
        self._pause, self._next_time = _SHORTEST_PAUSE, min(self._next_time, time.monotonic() + 1)

    def _advance(self, spec: Manifest, cluster: Manifest, folder: str) -> Credential | str:
        if self._run is None:
            # Later, nobody may be at the terminal, and a study's progress is drawn on it.
            may_prompt = self._result is None and spec.get("interactiveMode") != "Never"
            try:
                self._run = _Run(spec, cluster, folder, may_prompt and _has_terminal())
            except OSError as error:
                hint = " ".join(str(spec.get("installHint") or "Install it").split()).rstrip(".")
                return f"cannot be run: {error.strerror}. {hint}"
        run = self._run
        code, said = run.wait(), run.last_words()
        advice = f'. It said: "{said}". {LOG_IN}' if said else f". {LOG_IN}"
        if code is None and time.monotonic() < run.start_time + _RUN_SECONDS:
            return f"has not finished, and may be waiting for you{advice}"
        found = _credential(_contents(run.output)) if code == 0 else None
        run.end()
        self._run = None
        if code is None:
            return f"did not finish in {_RUN_SECONDS:.0f} s{advice}"
        if code:
            return f"failed with exit code {code}{advice}"
        return found or f"gave no token or client certificate{advice}"
