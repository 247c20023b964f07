"""The orchestrator's end of a parent."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from hpt._environment import TOKEN_VARIABLE, TRIAL_VARIABLE
from hpt_orchestrator.backends.local.preload.command import Program
from hpt_orchestrator.backends.local.preload.inside.protocol import MARKER, Request

_MAIN = str(Path(__file__).with_name("inside") / "__main__.py")
_ROOM_FOR_NAME = 128
_ROOM_FOR_ARGUMENTS = 512


class Parent:
    def __init__(self, program: Program, workdir: str, env: Mapping[str, str]) -> None:
        self.env = env
        self.program = program
        self.has_answered = False
        # It belongs to no job, and a package that copies its environment must not copy a token.
        own = {k: v for k, v in env.items() if k not in (TOKEN_VARIABLE, TRIAL_VARIABLE)}
        self._requests, theirs = socket.socketpair()
        self._requests.setblocking(False)
        with theirs:
            self._process = subprocess.Popen(
                [
                    program.python,
                    *program.flags,
                    _MAIN,
                    str(theirs.fileno()),
                    " " * _ROOM_FOR_ARGUMENTS,
                ],
                cwd=workdir,
                env={**own, "PWD": workdir, MARKER: " " * _ROOM_FOR_NAME},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def ask(self, request: Request, log: int, held: Sequence[int]) -> int:
        """Return the pipe of its answer, which is empty if the parent has died."""
        with tempfile.TemporaryFile("w+") as text:
            json.dump(request._asdict(), text)
            text.seek(0)
            answer, theirs = os.pipe()
            try:
                with contextlib.suppress(ConnectionError):
                    socket.send_fds(self._requests, [b"?"], [text.fileno(), theirs, log, *held])
            except OSError:
                os.close(answer)
                raise
            finally:
                os.close(theirs)
        return answer

    def close(self) -> str:
        """End it, and return its last words. Its forks go on."""
        self._requests.close()
        self._process.kill()
        with self._process as process:
            assert process.stdout is not None
            os.set_blocking(process.stdout.fileno(), False)
            lines = (process.stdout.read() or b"").decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"exit code {process.returncode}"
