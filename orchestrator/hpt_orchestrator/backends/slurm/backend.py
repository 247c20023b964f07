"""The Slurm back end."""

from hpt_orchestrator.backends.interface import Backend, Context
from hpt_orchestrator.model.study import Study


def SlurmBackend(study: Study, context: Context) -> Backend:
    raise NotImplementedError
