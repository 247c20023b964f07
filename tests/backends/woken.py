"""A job that is looked at only when its back end says that something has changed."""

import threading
from dataclasses import replace

from tests.backends.contract import Bench


class WokenBench(Bench):
    def __init__(self, folder, keys, backends):
        """Benches with the same `backends` are studies of one orchestrator."""
        self.woken, self._shared = threading.Event(), backends
        super().__init__(folder, keys, "true", {})

    def _build(self):
        context = replace(self._home.context(self._record), wake=self.woken.set)
        return self._shared.build(self._study, context)

    def launch(self):
        self.backend.launch(self.job)
        self.backend.status(self.job)

    def look_until(self, condition):
        """Return the first status that meets the condition."""
        while True:
            assert self.woken.wait(20), "The back end did not wake the engine."
            self.woken.clear()
            status = self.backend.status(self.job)
            if status is not None and condition(status):
                return status

    def look_until_phase(self, phase):
        return self.look_until(lambda status: status.phase is phase)
