"""Says what keeps a job's Pods from running, in words that tell the user what to do."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hpt_orchestrator.backends.interface import retrying
from hpt_orchestrator.backends.kubernetes.api import ApiError, MissingNamespaceError, RightsError
from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.backends.kubernetes.kinds.interface import Kind, condition
from hpt_orchestrator.backends.kubernetes.pods import Pod
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.reasons import Cause, Reason

_PULL_FAULTS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_START_FAULTS = ("CreateContainerConfigError", "CreateContainerError")
_HOPELESS_PULL = re.compile(
    r"not found|unauthorized|denied|manifest unknown|InvalidImageName|NeverPull"
)
_QUOTA = re.compile(r"exceeded quota: .*used: (.*), limited: ")
# The Events of the Job controller and the Training Operator, of KubeRay, and of Trainer and JobSet.
_CREATION_FAULT = re.compile(r"^FailedCreate|^FailedToCreate|CreationFailed$")


@dataclass(frozen=True)
class Obstacle:
    reason: Reason
    clears: bool = False
    """It clears when other jobs finish, so there is no limit on the wait."""
    hopeless: bool = False


def worst(obstacles: Iterable[Obstacle | None]) -> Obstacle | None:
    return min(filter(None, obstacles), key=lambda o: (not o.hopeless, o.clears), default=None)


def sentence(text: object) -> str:
    return str(text).strip().rstrip(".")


def missing_crd(kind: Kind) -> str:
    return f"The cluster does not know {kind.name}s: {kind.operator} and its CRD are not installed."


def quota(message: str) -> Obstacle | None:
    found = _QUOTA.search(message)
    if found is None:
        return None
    # If nothing uses the quota and the job still does not fit, it never will.
    alone = all(amount.endswith("=0") for amount in found[1].split(","))
    advice = "Ask for less, or have the quota raised." if alone else "It starts when others end."
    reason = Reason(
        Cause.QUOTA,
        f"The namespace's quota is too small: {sentence(found.string[found.start() :])}. {advice}",
    )
    return Obstacle(reason, clears=not alone, hopeless=alone)


def refusal(error: ApiError, manifest: Manifest) -> Obstacle:
    """Explain why the API server did not create an object."""
    said, kind = sentence(error), manifest["kind"]
    if error.passing:
        return Obstacle(retrying(said), clears=True)
    if obstacle := quota(said):
        return obstacle
    if isinstance(error, MissingNamespaceError):
        message = f"The cluster says: {said}. Create it, or change kubernetes.namespace."
    elif error.status == 404 and kind in KINDS and KINDS[kind].operator:
        advice = "Install it, or set kubernetes.kind: Job, which needs no operator."
        message = f"{missing_crd(KINDS[kind])} {advice}"
    elif isinstance(error, RightsError):
        message = f"RBAC forbids it: {said}. docs/deployment.md lists the rights that hpt needs."
    else:
        message = (
            f"The cluster refused its {kind}: {said}. `hpt run --dry-run` prints the manifest."
        )
    return Obstacle(Reason(Cause.LAUNCH_REJECTED, message), hopeless=True)


def refused_pods(events: Sequence[Manifest]) -> Obstacle | None:
    """Explain the latest refusal of a Pod, or of an object between the job and its Pods."""
    for event in reversed(events):
        if _CREATION_FAULT.search(str(event.get("reason"))):
            said = sentence(event.get("message"))
            what = "its Pods" if event["reason"].startswith("Failed") else "what its Pods come from"
            message = (
                f"The cluster refuses {what}: {said}. `hpt run --dry-run` prints the manifest."
            )
            refused = Obstacle(Reason(Cause.LAUNCH_REJECTED, message))
            return quota(said) or _pod_security(said) or refused
    return None


def _pod_security(said: str) -> Obstacle | None:
    if (start := said.find("violates PodSecurity")) < 0:
        return None
    if re.search(r'\(container "init-pytorch" must set securityContext.allowPriv', said):
        advice = (
            "The operator adds init-pytorch to the Workers of a job that has a Master. "
            "Make the Master one more Worker."
        )
    elif '"restricted:' in said and re.search(r"allowPrivilegeEsc|runAs|seccompProfile", said):
        advice = (
            "Set kubernetes.pod: {securityContext: {runAsUser: 1000}}, and hpt adds the rest to "
            "the container that trains."
        )
    else:
        advice = "Remove what it names from its Pods, or use another namespace."
    message = f"The namespace refuses its Pods. {advice} A Pod {said[start:]}."
    return Obstacle(Reason(Cause.LAUNCH_REJECTED, message), hopeless=True)


def missing_pods(kind: str, noticed: bool, events: Sequence[Manifest]) -> Obstacle | None:
    """Explain why a job has fewer Pods than it should."""
    if (refused := refused_pods(events)) or noticed:
        return refused
    message = (
        f"Nothing has acted on its {kind}. Either no operator runs for this namespace, or the "
        "operator cannot create Pods and its log says why, such as a quota. "
        "kubernetes.kind: Job needs no operator."
    )
    return Obstacle(Reason(Cause.LAUNCH_REJECTED, message))


def stuck_pod(pod: Pod, events: Sequence[Manifest], waiter: str | None = None) -> Obstacle | None:
    """The init container `waiter` fails whenever another Pod is stuck, so it explains nothing."""
    for found in dig(pod.manifest, "status", "conditions") or ():
        if found["type"] == "PodScheduled" and found.get("reason") == "Unschedulable":
            return _unschedulable(sentence(found.get("message")))
        if found["type"] == "PodScheduled" and found.get("reason") == "SchedulingGated":
            gates = ", ".join(g["name"] for g in pod.manifest["spec"].get("schedulingGates", ()))
            message = f"Its {pod.replica} waits to be admitted, at the scheduling gate {gates}."
            return Obstacle(Reason(Cause.QUEUED, message), clears=True)
    for status in pod.statuses:
        waiting = dig(status, "state", "waiting") or {}
        fault, said = waiting.get("reason"), sentence(waiting.get("message", ""))
        if fault in _PULL_FAULTS:
            message = (
                f"The image {status['image']} cannot be pulled. Check its name and tag, and "
                f"kubernetes.pull_secrets. The node says: {said}."
            )
            return Obstacle(
                Reason(Cause.IMAGE_PULL, message),
                hopeless=bool(_HOPELESS_PULL.search(f"{fault} {said}")),
            )
        if fault in _START_FAULTS:
            return Obstacle(
                Reason(
                    Cause.LAUNCH_REJECTED, f"Container {status['name']} cannot be created: {said}."
                )
            )
        crash = dig(status, "lastState", "terminated") or dig(status, "state", "terminated") or {}
        is_init = status in (dig(pod.manifest, "status", "initContainerStatuses") or ())
        if (
            is_init
            and status["name"] != waiter
            and crash.get("exitCode")
            and dig(status, "state", "terminated", "exitCode") != 0
        ):
            message = (
                f"Init container {status['name']} of {pod.replica} exited with code "
                f"{crash['exitCode']}. Run it by itself to see why."
            )
            return Obstacle(
                Reason(Cause.LAUNCH_REJECTED, message),
                hopeless=not pod.active or status["restartCount"] > 2,
                clears=pod.active,
            )
    for event in reversed(events):
        about_pod = dig(event, "involvedObject", "uid") == pod.uid
        # Once the Pod has a sandbox, its volumes are mounted and the event is stale.
        if (
            about_pod
            and event.get("reason") == "FailedMount"
            and not dig(pod.manifest, "status", "podIP")
            and not condition(pod.manifest, "PodReadyToStartContainers")
        ):
            said = sentence(event.get("message"))
            return Obstacle(
                Reason(Cause.LAUNCH_REJECTED, f"A volume cannot be mounted: {said}."),
                clears="not found" not in said,
            )
    return None


def _unschedulable(said: str) -> Obstacle:
    said = sentence(re.split(r"\.? (no new claims to deallocate|preemption:)", said)[0])
    if re.search(r'persistentvolumeclaim ".*" not found', said):
        message = f"No node can take it: {said}. Create the claim, or correct its name."
        return Obstacle(Reason(Cause.UNSCHEDULABLE, message))
    lacking = (
        "Too few GPUs are free"
        if re.search(r"Insufficient \S*(gpu|mig)", said)
        else "No node can take it"
    )
    message = (
        f"{lacking}: {said}. It starts when a node has room; if none is large enough, ask for less."
    )
    return Obstacle(Reason(Cause.UNSCHEDULABLE, message), clears=True)


def crash(pod: Pod, crashes: int) -> Reason | None:
    """Return what the cluster knows of a crash beyond its exit code."""
    ending = pod.last_ending or {}
    if ending.get("reason") == "OOMKilled":
        containers = pod.manifest["spec"]["containers"]
        limit = next(
            dig(c, "resources", "limits", "memory")
            for c in containers
            if c["name"] == pod.container
        )
        return Reason(
            Cause.OUT_OF_MEMORY,
            f"Its {pod.replica} was OOMKilled{f' at its limit of {limit}' if limit else ''}. "
            "Raise resources.memory, or lower the batch size or the number of DataLoader workers.",
        )
    if ending.get("reason") in ("StartError", "ContainerCannotRun"):
        said = sentence(ending.get("message", "")).rpartition("process: ")[2]
        return Reason(
            Cause.LAUNCH_REJECTED,
            f"Its command could not be started: {said}. Check that the image has it.",
        )
    if crashes > 1:
        return Reason(Cause.CRASH_LOOP, f"It crashed {crashes} times and was restarted each time.")
    return None
