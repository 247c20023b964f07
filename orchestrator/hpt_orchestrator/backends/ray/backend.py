"""The Ray back end."""

from hpt_orchestrator.backends.interface import Backend, Context
from hpt_orchestrator.model.study import Study


def RayBackend(study: Study, context: Context) -> Backend:
    raise NotImplementedError
