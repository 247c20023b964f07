"""Builds the back end that a study names."""

from hpt_orchestrator.backends.interface import Backend, Context
from hpt_orchestrator.backends.local.gpus import GpuLedger
from hpt_orchestrator.model.study import Study


class Backends:
    """Holds what the studies of one orchestrator share."""

    def __init__(self) -> None:
        self._gpus = GpuLedger()

    def build(self, study: Study, context: Context) -> Backend:
        from hpt_orchestrator.backends.local.backend import LocalBackend

        return LocalBackend(study, context, self._gpus)
