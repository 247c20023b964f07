"""Strips from a user's manifest what a copy of it must not inherit."""

from hpt_orchestrator.model.nested_data import Manifest, dig

# A copy with these would be tuned in turn, pruned by a deployment tool, or tied to another
# job's place in a queue.
_NOT_INHERITED = (
    "zenith-tune/",
    "kubectl.kubernetes.io/last-applied-configuration",
    "argocd.argoproj.io/",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "kustomize.toolkit.fluxcd.io/",
    "helm.toolkit.fluxcd.io/",
    "meta.helm.sh/",
    "helm.sh/",
    "kueue.x-k8s.io/prebuilt-workload-name",
    "kueue.x-k8s.io/multikueue-origin",
    "hpt/",
)
KUEUE = "kueue.x-k8s.io/"
_FROM_ADMISSION = [
    KUEUE + name for name in ("podset", "local-queue-name", "cluster-queue-name", "workload")
]


def _inherited(marks: dict[str, str] | None) -> dict[str, str]:
    return {
        key: value for key, value in (marks or {}).items() if not key.startswith(_NOT_INHERITED)
    }


def clean(manifest: Manifest) -> Manifest:
    """Return the manifest with no identity and no status. It shares the rest with the original."""
    metadata = {
        key: _inherited(dig(manifest, "metadata", key)) for key in ("labels", "annotations")
    }
    rest = {key: value for key, value in manifest.items() if key not in ("metadata", "status")}
    return {"apiVersion": "v1", "kind": manifest["kind"], "metadata": metadata, **rest}


def undo_admission(policy: Manifest) -> None:
    """Remove a managedBy that names Kueue's controller. `policy` is the mapping that holds it."""
    if str(policy.get("managedBy")).startswith(KUEUE):
        del policy["managedBy"]


def undo_pod_admission(pod: Manifest) -> None:
    """Remove the marks that Kueue leaves on a Pod template of a job that it has admitted."""
    for kind in ("labels", "annotations"):
        for key in _FROM_ADMISSION:
            (dig(pod, "metadata", kind) or {}).pop(key, None)
    if gates := pod["spec"].get("schedulingGates"):
        gates[:] = [gate for gate in gates if not str(dig(gate, "name")).startswith(KUEUE)]
