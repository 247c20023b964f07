"""One small adapter for each kind of job."""

from hpt_orchestrator.backends.kubernetes.kinds.interface import Kind
from hpt_orchestrator.backends.kubernetes.kinds.job import Job
from hpt_orchestrator.backends.kubernetes.kinds.pytorch_job import PyTorchJob
from hpt_orchestrator.backends.kubernetes.kinds.ray_job import RayJob

KINDS: dict[str, Kind] = {"PyTorchJob": PyTorchJob(), "Job": Job(), "RayJob": RayJob()}
