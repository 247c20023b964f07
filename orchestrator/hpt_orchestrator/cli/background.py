"""Moves a run to the background.

The fork comes before any thread or connection exists. The child keeps the terminal until its study
has started, so bad input is printed there and sets the exit code, as it does without --detach.
"""

import contextlib
import os
import signal
import sys
from pathlib import Path

from hpt_orchestrator.cli import output


class Background:
    def __init__(self) -> None:
        """Only the child returns. The parent exits when the child leaves the terminal, or ends."""
        _flush()
        heard, self._told = os.pipe()
        child = os.fork()
        if child:
            os.close(self._told)
            os._exit(_wait_for(child, heard))
        os.close(heard)
        os.setsid()

    def leave_terminal(self, log: Path) -> None:
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            written = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        except OSError as error:  # Trials are starting by now, and the store has all that matters.
            output.warning(f"Cannot write {log}: {error.strerror}. It runs without that log.")
            written = os.open(os.devnull, os.O_WRONLY)
        _flush()
        empty = os.open(os.devnull, os.O_RDONLY)
        for standard, opened in enumerate((empty, written, written)):
            os.dup2(opened, standard)
        output.console.cache_clear()
        with contextlib.suppress(BrokenPipeError):  # The parent ended when its terminal closed.
            os.write(self._told, b".")
        for opened in (empty, written, self._told):
            os.close(opened)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def _wait_for(child: int, heard: int) -> int:
    # The child has a session of its own, so the terminal's Ctrl-C does not reach it.
    interrupted = False

    def pass_on(number: int, _frame: object) -> None:
        nonlocal interrupted
        interrupted = True
        os.kill(child, number)

    signal.signal(signal.SIGINT, pass_on)
    if os.read(heard, 1) and not interrupted:
        return 0
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return code if code >= 0 else 128 - code
