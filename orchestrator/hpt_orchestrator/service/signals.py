"""What signals mean to `hpt run` and `hpt serve`."""

import contextlib
import os
import signal
from types import FrameType

from hpt_orchestrator.engine.orchestrator import Orchestrator
from hpt_orchestrator.engine.study_loop import Leave


class Signals:
    """Ctrl-C stops the trials, and a second kills them. SIGTERM and SIGHUP leave them running."""

    def __init__(self, orchestrator: Orchestrator) -> None:
        self.leave = Leave.NO
        self._orchestrator = orchestrator
        signal.signal(signal.SIGINT, self._handle)
        signal.signal(signal.SIGTERM, self._handle)
        # Under nohup, SIGHUP stays ignored.
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            signal.signal(signal.SIGHUP, self._handle)

    def _handle(self, number: int, _frame: FrameType | None) -> None:
        how = Leave.DETACH
        if number == signal.SIGINT:
            how = Leave.KILL if self.leave >= Leave.INTERRUPT else Leave.INTERRUPT
        if how is Leave.INTERRUPT:
            # A handler may run in the middle of a print, so it goes around Python's buffers.
            with contextlib.suppress(OSError):
                os.write(2, b"\rStopping the trials. Press Ctrl-C again to kill them now.\n")
        self.leave = max(self.leave, how)
        self._orchestrator.leave(self.leave)
