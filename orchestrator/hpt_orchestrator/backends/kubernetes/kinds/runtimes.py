"""Kubeflow Trainer's runtimes: naming one, and patching its Pods."""

from hpt_orchestrator.model.nested_data import Manifest

API_VERSION = "trainer.kubeflow.org/v1alpha1"
MANAGER = "hpt.tuning/trial"
NODE = "node"
"""What Trainer calls both the job of the nodes and the container that trains."""
USUAL_GRACE = 30
"""The seconds that a Pod has to end, unless it states otherwise."""
_DEFAULT = "torch-distributed"
KINDS = ("ClusterTrainingRuntime", "TrainingRuntime")


def reference(stated: str | None) -> Manifest | None:
    """Return the runtimeRef for `kubernetes.runtime`, or None if that is malformed."""
    word, _, name = (stated or _DEFAULT).rpartition("/")
    kind = next((kind for kind in KINDS if word.lower() in ("", kind.lower())), None)
    return {"name": name, "kind": kind} if kind and name else None


def patch(pods: dict[str, Manifest]) -> Manifest:
    """Return an entry of runtimePatches, from a patch of the Pod of each replicated job."""
    jobs = [{"name": name, "template": {"spec": {"template": pod}}} for name, pod in pods.items()]
    template = {"spec": {"replicatedJobs": jobs}}
    return {"manager": MANAGER, "trainingRuntimeSpec": {"template": template}}
