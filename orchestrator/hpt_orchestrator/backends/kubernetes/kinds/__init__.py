"""The table of the kinds of job. Each has a module here, and `other` takes any kind not listed.

Every study that is read imports these, so they import nothing heavy.
"""

from hpt_orchestrator.backends.kubernetes.kinds.interface import Kind
from hpt_orchestrator.backends.kubernetes.kinds.job import Job
from hpt_orchestrator.backends.kubernetes.kinds.pytorch_job import PyTorchJob
from hpt_orchestrator.backends.kubernetes.kinds.ray_job import RayJob
from hpt_orchestrator.backends.kubernetes.kinds.train_job import TrainJob

DEFAULT = PyTorchJob()
KINDS: dict[str, Kind] = {kind.name: kind for kind in (DEFAULT, TrainJob(), Job(), RayJob())}
ANNOTATED = (DEFAULT, KINDS[TrainJob.name])
"""The kinds whose jobs may ask to be tuned, by an annotation."""
