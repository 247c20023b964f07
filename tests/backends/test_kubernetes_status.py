"""How a job stands, from its object, its Pods and their events: a row for each rule and reason."""

import copy
from dataclasses import dataclass, field, replace

import pytest

from hpt_orchestrator.backends.interface import Phase
from hpt_orchestrator.backends.kubernetes import diagnosis
from hpt_orchestrator.backends.kubernetes.api import ApiError, MissingNamespaceError, RightsError
from hpt_orchestrator.backends.kubernetes.history import History
from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.backends.kubernetes.kinds.outlook import BY_CONDITION
from hpt_orchestrator.backends.kubernetes.pods import Pod, seconds
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.backends.kubernetes.status import QUIET_SECONDS, SETTLE_SECONDS, assess
from hpt_orchestrator.model.nested_data import dig
from hpt_orchestrator.model.study import Resources
from tests.support.pods import (
    FINISHED,
    RUNNING,
    STARTED,
    event,
    exited,
    stored_pod,
    unschedulable,
    waiting,
)

PATIENCE, QUEUE_TIMEOUT = 30.0, 600.0
LATER = "2026-01-01T00:00:30Z"


def holds(kind, message=""):
    return {"conditions": [{"type": kind, "status": "True", "message": message}]}


def ray(stage, state="", message=""):
    return {"jobDeploymentStatus": stage, "jobStatus": state, "message": message}


# What each kind's controller writes: a job's statuses, and the marks of its first Pods.
ACTIVE = {
    "Job": {"active": 1},
    "TrainJob": {"jobsStatus": [{"active": 1}]},
    "PyTorchJob": holds("Running"),
    "RayJob": ray("Running"),
}
SUCCEEDED = {
    "Job": holds("Complete"),
    "TrainJob": holds("Complete"),
    "PyTorchJob": holds("Succeeded"),
    "RayJob": ray("Complete", "SUCCEEDED"),
}
MARKS = {
    "TrainJob": [{"batch.kubernetes.io/job-completion-index": index} for index in "01"],
    "Job": [{"batch.kubernetes.io/job-completion-index": index} for index in "01"],
    "PyTorchJob": [{"training.kubeflow.org/replica-type": role} for role in ("master", "worker")],
    "RayJob": [{"ray.io/node-type": "head"}, {"ray.io/node-type": "worker"}],
}
TRAINING_IN_PODS = ("Job", "PyTorchJob")


def failed(message):
    condition = holds("Failed", message)
    return {
        **dict.fromkeys(("Job", "TrainJob", "PyTorchJob"), condition),
        "RayJob": ray("Failed", "", message),
    }


def pod(state=None, *, gone=False, first=None, was=None, **more):
    """`first` says whether its container was seen to end first, or the Pod to be taken away.

    `was` is the same Pod as seen earlier.
    """
    manifest = stored_pod("pod", "main", state, **more)
    return {"manifest": manifest, "gone": gone, "first": first, "was": was}


def init_container(code, restarts, name="fetch", **more):
    state = {"state": exited(code), "restartCount": restarts}
    return pod(initContainerStatuses=[{"name": name, **state}], **more)


@dataclass
class Case:
    """A job of `nodes` nodes. A RayJob's first Pods are its cluster."""

    pods: list = field(default_factory=list)
    submitter: dict | None = None
    nodes: int = 1
    status: dict = field(default_factory=lambda: ACTIVE)
    policy: dict = field(default_factory=dict)
    restarts: bool = False
    events: list = field(default_factory=list)
    deleted: bool = False
    settings: dict = field(default_factory=dict)
    history: History = field(default_factory=History)
    workload: dict | None = None
    outlook: dict = field(default_factory=dict)

    def assess(self, name):
        kind = KINDS[name]
        settings = KubernetesSettings(name, patience=PATIENCE, **self.settings)
        spec = kind.build(settings, Resources(nodes=self.nodes))
        job = {"kind": name, "metadata": {"name": "job"}, "spec": spec}
        if self.restarts:
            for role in spec.get("pytorchReplicaSpecs", {}).values() or [spec["template"]["spec"]]:
                role["restartPolicy"] = "OnFailure"
        kind.prepare(job, built=True)
        dig(job, *kind.policy_path).update(self.policy)
        outlook = kind.outlook({**job, "status": self.status.get(name)})
        marks = MARKS[name]
        if outlook.deciding_role == "worker":
            marks = [{**marks[1], "training.kubeflow.org/replica-index": index} for index in "012"]
        if name == "TrainJob":  # As with hpt's own command, which is not run again in place.
            outlook = replace(outlook, crashes_allowed=0)
        outlook = replace(outlook, **self.outlook)
        marked = [
            *zip(self.pods, marks, strict=False),
            *[(self.submitter, {})][: bool(self.submitter)],
        ]
        pods = []
        for clock, (one, labels) in enumerate(marked):
            manifest = copy.deepcopy(one["manifest"])
            manifest["metadata"] |= {"labels": labels, "annotations": labels}
            seen = Pod(manifest, *kind.replica(manifest), "main")
            if one["was"]:
                seen = seen.updated(one["was"]["manifest"], False, -1)
            if one["first"] == "ended":
                seen = seen.updated(manifest, False, clock - 0.5)
            pods.append(seen.updated(manifest, one["gone"], clock))
        return assess(
            settings, outlook, self.deleted, pods, self.events, self.history, self.workload
        )


def runs():
    return {"phase": Phase.RUNNING}


def waits(code=None, words=""):
    """It waits for as long as it takes."""
    return {"phase": Phase.WAITING, "code": code, "words": words}


def ends(code=None, words="", exit_code=None, after=0.0):
    return {"phase": Phase.ENDED, "code": code, "words": words, "exit": exit_code, "after": after}


def gives_up(code, words):
    return ends(code, words, after=SETTLE_SECONDS)


def loses_patience(code, words):
    return {**ends(code, words, after=PATIENCE), "quiet": QUIET_SECONDS}


def no_room(message):
    return pod(conditions=unschedulable(message))


def quota(used):
    return f"exceeded quota: q, requested: cpu=4, used: cpu={used}, limited: cpu=3"


def not_mounted(message, about="pod"):
    return [event("FailedMount", message, about)]


CREATING = waiting("ContainerCreating")
TIMED = {"queue_timeout": QUEUE_TIMEOUT}
EVICTED = holds("DisruptionTarget", "Preempted by a higher priority")
BACKING_OFF = waiting("CrashLoopBackOff")

OF_EVERY_KIND = {
    "no Pod yet": (Case(), waits()),
    "no controller": (Case(status={}), loses_patience("launch_rejected", "Nothing has acted")),
    "a Pod shows a controller": (Case([pod(CREATING)], nodes=2, status={}), waits()),
    "container is being created": (Case([pod(CREATING)]), waits()),
    "only some replicas run": (Case([pod(RUNNING), pod(CREATING)], nodes=2), waits()),
    "deleted": (Case([pod(RUNNING)], deleted=True), ends("stopped", "was deleted")),
    "queued": (
        Case(policy={"suspend": True}),
        {**waits("queued", "waiting in a queue"), "quiet": QUIET_SECONDS},
    ),
    "queued too long": (
        Case(policy={"suspend": True}, settings=TIMED),
        {**ends("queued", "queue_timeout", after=QUEUE_TIMEOUT), "quiet": QUIET_SECONDS},
    ),
    "deadline": (
        Case([pod(RUNNING)], status=failed("Job was active longer than specified deadline")),
        ends("timeout", "deadline. Raise activeDeadlineSeconds"),
    ),
    "a call of the controller's timed out": (
        Case(status=failed("Get job info: context deadline exceeded")),
        gives_up("launch_rejected", "gave up: Get job info"),
    ),
    "queue_timeout is not for a job that has trained": (
        Case(policy={"suspend": True}, settings=TIMED, history=History(started=True)),
        waits("preempted", "readmitted"),
    ),
    **{
        f"nor for its wait for a node: {name}": (
            Case([no_room("1 had taints")], settings=TIMED, history=History(**{name: True})),
            waits("unschedulable"),
        )
        for name in ("started", "resumes")
    },
    "runs that ended for a late node count towards queue_timeout": (
        Case([no_room("1 had taints")], settings=TIMED, history=History(late_seconds=200)),
        ends("unschedulable", "queue_timeout", after=QUEUE_TIMEOUT - 200),
    ),
    "controller gave up": (
        Case(status=failed("bad spec")),
        gives_up("launch_rejected", "bad spec"),
    ),
    "controller gave up on an obstacle": (
        Case([pod(waiting("ErrImagePull"))], status=failed("too slow")),
        gives_up("image_pull", "cannot be pulled"),
    ),
    "controller removed a Pod that never started": (
        Case([pod(CREATING, gone=True)], status=failed("too slow")),
        gives_up("launch_rejected", "too slow"),
    ),
    "Pod deleted": (Case([pod(RUNNING, gone=True)]), gives_up("preempted", "it was deleted")),
    "Pod preempted": (Case([pod(RUNNING, **EVICTED)]), gives_up("preempted", "higher priority")),
    "Pod left with 0 as it was taken away": (
        Case([pod(exited(0), **EVICTED)]),
        gives_up("preempted", "taken away"),
    ),
    "node ran short": (
        Case([pod(exited(137), reason="Evicted", message="The node was low on memory.")]),
        gives_up("preempted", "low on memory"),
    ),
    "Pod outgrew its own limit": (
        Case([pod(exited(137), reason="Evicted", message="Usage exceeds the limit 1Gi.")]),
        gives_up("launch_rejected", "Raise that limit"),
    ),
    "out of memory": (
        Case([pod(exited(137, "OOMKilled"))]),
        ends("out_of_memory", "at its limit of 1Gi", 137),
    ),
    "no such command": (
        Case([pod(exited(128, "StartError", message="unable to start process: no python"))]),
        ends("launch_rejected", "could not be started: no python.", 128),
    ),
    "crash": (Case([pod(exited(3))]), ends(exit_code=3)),
    "no GPU free": (
        Case([no_room("1 Insufficient nvidia.com/gpu. preemption: none")]),
        waits("unschedulable", "Too few GPUs are free: 1 Insufficient nvidia.com/gpu. It starts"),
    ),
    "no node": (Case([no_room("1 had taints")]), waits("unschedulable", "No node can take it")),
    "no node for too long": (
        Case([no_room("1 had taints")], settings=TIMED),
        ends("unschedulable", "queue_timeout. No node", after=QUEUE_TIMEOUT),
    ),
    "no claim": (
        Case([no_room('persistentvolumeclaim "data" not found')]),
        loses_patience("unschedulable", "Create the claim"),
    ),
    "pull may yet work": (
        Case([pod(waiting("ImagePullBackOff", "i/o timeout"))]),
        loses_patience("image_pull", "train:1 cannot be pulled"),
    ),
    **{
        f"pull cannot work: {fault} {said}": (
            Case([pod(waiting(fault, said))]),
            gives_up("image_pull", "Check its name and tag"),
        )
        for fault, said in (
            *(("ErrImagePull", s) for s in ("not found", "unauthorized", "denied")),
            ("ErrImagePull", "manifest unknown"),
            ("InvalidImageName", ""),
            ("ErrImageNeverPull", ""),
        )
    },
    **{
        fault: (
            Case([pod(waiting(fault, "no secret"))]),
            loses_patience("launch_rejected", "main cannot be created: no secret"),
        )
        for fault in ("CreateContainerConfigError", "CreateContainerError")
    },
    "init container is done": (Case([init_container(0, 1)]), waits()),
    "init container failed": (Case([init_container(2, 1)]), waits("launch_rejected", "code 2")),
    "init container loops": (Case([init_container(2, 3)]), gives_up("launch_rejected", "fetch")),
    "init container failed its Pod": (
        Case([init_container(2, 0, phase="Failed")]),
        gives_up("launch_rejected", "code 2"),
    ),
    "volume is slow": (
        Case([pod(CREATING)], events=not_mounted("timed out")),
        waits("launch_rejected", "cannot be mounted: timed out"),
    ),
    "volume is missing": (
        Case([pod(CREATING)], events=not_mounted('secret "a" not found')),
        loses_patience("launch_rejected", "cannot be mounted"),
    ),
    "another Pod's volume": (Case([pod(CREATING)], events=not_mounted("slow", "other")), waits()),
    "mounted since": (Case([pod(CREATING, podIP="a")], events=not_mounted("slow")), waits()),
    "sandbox made since": (
        Case([pod(CREATING, **holds("PodReadyToStartContainers"))], events=not_mounted("slow")),
        waits(),
    ),
    "Pods refused": (
        Case(events=[event("FailedCreate", "no account", "job")]),
        loses_patience("launch_rejected", "refuses its Pods: no account"),
    ),
    **{
        reason: (
            Case(events=[event(reason, "no such volume", "job")]),
            loses_patience("launch_rejected", "what its Pods come from: no such volume"),
        )
        for reason in ("TrainJobResourcesCreationFailed", "JobCreationFailed")
    },
    **{
        f"Pod Security: {advice}": (
            Case(events=[event("FailedCreate", f"forbidden: violates PodSecurity {said}", "job")]),
            gives_up("launch_rejected", advice),
        )
        for said, advice in (
            ('"restricted:latest": runAsNonRoot != true', "{securityContext: {runAsUser: 1000}}"),
            ('"baseline:latest": hostPath volumes (volume "data")', "Remove what it names"),
            (
                '"restricted:latest": allowPrivilegeEscalation != false (container "init-pytorch" '
                "must set securityContext.allowPrivilegeEscalation=false)",
                "Make the Master one more Worker",
            ),
        )
    },
    "quota in use": (
        Case(events=[event("FailedToCreateHeadPod", quota(2), "job")]),
        waits("quota", "starts when others end"),
    ),
    "quota too small": (
        Case(events=[event("FailedCreate", quota(0), "job")]),
        gives_up("quota", "Ask for less"),
    ),
    "latest refusal counts": (
        Case(events=[event("FailedCreate", quota(used), "job") for used in (0, 2)]),
        waits("quota"),
    ),
    "worst obstacle counts": (
        Case([no_room("1 had taints"), pod(waiting("InvalidImageName"))], nodes=2),
        gives_up("image_pull", "cannot be pulled"),
    ),
}

OF_TRAINING_IN_PODS = {
    "running": (Case([pod(RUNNING)] * 2, nodes=2), runs()),
    "success before the controller's word": (Case([pod(exited(0))]), ends(exit_code=0)),
    "success before deletion": (
        Case([pod(exited(0), gone=True, first="ended")], deleted=True),
        ends(exit_code=0),
    ),
    "only the second replica is done": (Case([pod(RUNNING), pod(exited(0))], nodes=2), runs()),
    "only the controller tells of success": (
        Case([pod(RUNNING, gone=True)], status=SUCCEEDED),
        ends(exit_code=0, after=SETTLE_SECONDS),
    ),
    "suspended as it ran": (
        Case([pod(RUNNING, gone=True)], policy={"suspend": True}),
        waits("preempted", "readmitted"),
    ),
    "first crash is to blame": (
        Case([pod(exited(1, at=LATER)), pod(exited(3))], nodes=2),
        ends(exit_code=3, after=SETTLE_SECONDS),
    ),
    "out of memory is to blame": (
        Case([pod(exited(1)), pod(exited(137, "OOMKilled", LATER))], nodes=2),
        ends("out_of_memory", "OOMKilled", 137, SETTLE_SECONDS),
    ),
    "crash, then a Pod is removed": (
        Case([pod(exited(3)), pod(RUNNING, gone=True)], nodes=2),
        ends(exit_code=3, after=SETTLE_SECONDS),
    ),
    "a Pod is removed, then a crash": (
        Case([pod(RUNNING, gone=True), pod(exited(3))], nodes=2),
        gives_up("preempted", "it was deleted"),
    ),
    "restarts that are allowed": (
        Case([pod(RUNNING, restarts=2, last=exited(3))], restarts=True),
        runs(),
    ),
    "one crash too many": (
        Case([pod(BACKING_OFF, restarts=2, last=exited(3))], restarts=True),
        ends("crash_loop", "3 times", 3),
    ),
    "controller removed a Pod that looped": (
        Case([pod(RUNNING, restarts=2, last=exited(3), gone=True)], status=failed("limit")),
        ends("crash_loop", "2 times", 3),
    ),
    "the signal that removed it is not its exit code": (
        Case(
            [pod(exited(143), restarts=2, gone=True, was=pod(RUNNING, restarts=2, last=exited(3)))],
            status=failed("limit"),
        ),
        ends("crash_loop", "times", 3),
    ),
}

CRASHED, AT_ONCE = pod(exited(1)), pod(exited(1, at=STARTED))
TIMED_OUT = pod(exited(1, at="2026-01-01T00:15:10Z"))
KILLED = exited(137, "ContainerStatusUnknown", startedAt=None)
FULL = no_room("1 Insufficient cpu")


def two(*pods, late_runs=0, **more):
    return Case(list(pods), nodes=2, history=History(late_runs=late_runs), **more)


def crashes(code=1):
    return ends(exit_code=code, after=SETTLE_SECONDS)


def again(words=""):
    return gives_up("late_node", words)


OF_LATE_NODES = {
    "one ends while the other pulls": (two(CRASHED, pod(CREATING)), again("slow to pull")),
    "the other started afterwards": (two(CRASHED, pod({"running": {"startedAt": LATER}})), again()),
    "a crash at once waited for nothing": (two(AT_ONCE, pod(CREATING)), crashes()),
    "unless the other has no room": (two(AT_ONCE, FULL), again("No node can take it")),
    "or no quota": (two(AT_ONCE, events=[event("FailedCreate", quota(2), "job")]), again("quota")),
    "a Pod that is only missing proves nothing": (two(TIMED_OUT), crashes()),
    "the third crash is the script's own": (two(CRASHED, FULL, late_runs=2), crashes()),
    "a wait for room has no limit": (two(TIMED_OUT, FULL, late_runs=99), again()),
    "a slow pull has longer": (two(TIMED_OUT, pod(CREATING), late_runs=8), again()),
    "but not for ever": (
        two(TIMED_OUT, pod(CREATING), late_runs=9),
        gives_up("launch_rejected", "in 10 runs in a row"),
    ),
    "a pull that keeps failing is the reason": (
        two(TIMED_OUT, pod(waiting("ImagePullBackOff", "i/o timeout")), late_runs=2),
        gives_up("image_pull", "cannot be pulled"),
    ),
    "a hopeless one is so at once, though its Pod was cleared away": (
        two(TIMED_OUT, pod(KILLED, gone=True, was=pod(waiting("InvalidImageName")))),
        gives_up("image_pull", "cannot be pulled"),
    ),
    "running out of memory is no wait": (
        two(pod(exited(137, "OOMKilled")), FULL),
        ends("out_of_memory", "OOMKilled", 137, SETTLE_SECONDS),
    ),
    "a broken init container is no preemption of the Pod that ran": (
        two(pod(RUNNING, gone=True), init_container(2, 0, phase="Failed"), status=failed("lost")),
        gives_up("launch_rejected", "Init container fetch"),
    ),
}

GAVE_UP = init_container(1, 0, "init-pytorch", phase="Failed")
STILL_LOOKING = pod(initContainerStatuses=[{"name": "init-pytorch", "state": RUNNING}])
REPLICA_FAILED = failed("PyTorchJob job is failed because 1 Worker replica(s) failed.")
LOST = pod(exited(1), gone=True)
LEFT_WITH_0 = Pod(stored_pod("old", "main", exited(0)), "master", 0, "main", gone=True)


def elastic(*pods, least=1, **more):
    return Case(list(pods), nodes=3, settings={"min_nodes": least}, **more)


OF_THE_OPERATOR = {
    "Worker gave up on a slow Master": (
        two(pod(CREATING, gone=True), GAVE_UP, status=REPLICA_FAILED),
        again("worker-0 gave up waiting for master-0"),
    ),
    "Worker cannot find a Master that runs": (
        two(pod(RUNNING, gone=True), GAVE_UP, status=REPLICA_FAILED, late_runs=2),
        gives_up("launch_rejected", "check the cluster's DNS"),
    ),
    "Worker that looks again leaves the reason to the Master": (
        two(FULL, init_container(1, 5, "init-pytorch"), restarts=True),
        waits("unschedulable"),
    ),
    "Master crashed as the Worker looked for it": (two(CRASHED, STILL_LOOKING), crashes()),
    "old Pods failed a readmitted job": (
        Case(status=REPLICA_FAILED, history=History(dismissed=[LEFT_WITH_0])),
        gives_up("preempted", "before its old Pods had gone"),
    ),
    "old Pods are no success of a readmitted job": (
        Case(status=SUCCEEDED, history=History(dismissed=[LEFT_WITH_0])),
        gives_up("preempted", "before its old Pods had gone"),
    ),
    "nor is a deleted Pod": (
        Case([pod(exited(0), gone=True)], status=SUCCEEDED),
        gives_up("preempted", "it was deleted"),
    ),
    "the failed Pod went unseen": (Case(status=REPLICA_FAILED), gives_up("preempted", "taken")),
    "elastic, on its minimum": (elastic(pod(RUNNING), FULL, FULL), runs()),
    "elastic, below it": (elastic(pod(RUNNING), FULL, FULL, least=2), waits("unschedulable")),
    "elastic, with nowhere to meet": (elastic(FULL, pod(RUNNING), FULL), waits("unschedulable")),
    "elastic, a Worker is lost": (elastic(pod(RUNNING), LOST, pod(RUNNING), least=2), runs()),
    "elastic, too many are": (
        elastic(pod(RUNNING), LOST, LOST, least=2),
        gives_up("preempted", "worker-1"),
    ),
    "elastic, the one where they meet is": (
        elastic(LOST, pod(RUNNING), pod(RUNNING)),
        gives_up("preempted", "worker-0"),
    ),
    "elastic, the loss was too much": (
        elastic(CRASHED, LOST, pod(RUNNING, **EVICTED)),
        gives_up("preempted", "taken away"),
    ),
    "elastic, a crash is not tried again": (
        elastic(pod(RUNNING, restarts=1, last=exited(3)), FULL, FULL),
        crashes(3),
    ),
}

BY_CONDITIONS = {"outlook": {"successes_needed": BY_CONDITION}}
UNKNOWN_KIND = {
    "outlook": {
        "successes_needed": BY_CONDITION,
        "awaited": "it has Finished",
        "crashes_allowed": 2,
    }
}
EXITED_ON_SIGTERM = pod(exited(0), gone=True, was=pod(RUNNING))
OF_OTHER_KINDS = {
    "its leader was deleted and exited 0": (
        Case([EXITED_ON_SIGTERM], status=SUCCEEDED, **BY_CONDITIONS),
        gives_up("preempted", "it was deleted"),
    ),
    "its leader was cleared away after its success": (
        Case(
            [EXITED_ON_SIGTERM],
            status=SUCCEEDED,
            history=History(seen_success=-0.5),
            **BY_CONDITIONS,
        ),
        ends(exit_code=0, after=SETTLE_SECONDS),
    ),
    "a deleted Pod used up its restarts": (
        Case(
            [pod(RUNNING, gone=True)],
            status=failed("reaching max number of restarts"),
            **BY_CONDITIONS,
        ),
        gives_up("preempted", "it was deleted"),
    ),
    "it ended under a condition that we do not wait for": (
        two(pod(exited(0), phase="Succeeded"), pod(RUNNING, gone=True), **UNKNOWN_KIND),
        ends("launch_rejected", "it has Finished. Correct", after=PATIENCE),
    ),
    "it crashed under a condition that we do not wait for": (
        Case([pod(exited(3), phase="Failed")], **UNKNOWN_KIND),
        ends(exit_code=3, after=PATIENCE),
    ),
    "its next stage waits for quota": (
        Case(
            [pod(exited(0), phase="Succeeded")],
            events=[event("FailedCreate", quota(2), "job")],
            **UNKNOWN_KIND,
        ),
        waits("quota", "when others end"),
    ),
    "its operator gave up and cleared away": (
        two(*[pod(RUNNING, gone=True)] * 2, status=failed("bad spec"), **BY_CONDITIONS),
        gives_up("launch_rejected", "bad spec"),
    ),
    "a deleted Pod failed it": (
        two(pod(RUNNING, gone=True), pod(RUNNING), status=REPLICA_FAILED, **BY_CONDITIONS),
        gives_up("preempted", "it was deleted"),
    ),
    "the rest are cleared away before the condition is written": (
        two(pod(exited(0)), pod(RUNNING, gone=True), **BY_CONDITIONS),
        runs(),
    ),
}

LEADER_DONE = [pod(exited(0)), pod(RUNNING)]
CLUSTER, SUBMITTED = [pod(RUNNING)] * 2, {"nodes": 2, "submitter": pod(RUNNING)}
EXITED = "Job entrypoint command failed with exit code -9, last available logs: deadline"


def ray_says(*words, pods=CLUSTER):
    return Case(pods, status={"RayJob": ray(*words)}, **SUBMITTED)


OF_ONE_KIND = {
    "TrainJob": {
        **OF_LATE_NODES,
        **{name: OF_TRAINING_IN_PODS[name] for name in ("running", "suspended as it ran")},
        "every node must succeed": (Case(LEADER_DONE, nodes=2), runs()),
    },
    "Job": {
        **OF_LATE_NODES,
        "every index must succeed": (Case(LEADER_DONE, nodes=2), runs()),
        "every index succeeded": (Case([pod(exited(0))] * 2, nodes=2), ends(exit_code=0)),
        "a new Pod may follow a crash": (
            Case([pod(exited(3))], policy={"backoffLimit": 1}),
            runs(),
        ),
    },
    "PyTorchJob": {
        **OF_LATE_NODES,
        **OF_THE_OPERATOR,
        **OF_OTHER_KINDS,
        "the Master decides": (Case(LEADER_DONE, nodes=2), ends(exit_code=0)),
        "with none, every Worker": (Case(LEADER_DONE, nodes=2, settings={"master": False}), runs()),
        "if elastic, any Worker": (
            Case(LEADER_DONE, nodes=2, settings={"min_nodes": 1}),
            ends(exit_code=0),
        ),
    },
    "RayJob": {
        "a cluster is no training": (Case(CLUSTER, nodes=2), waits()),
        "submitted": (Case(CLUSTER, **SUBMITTED), runs()),
        "worker lost": (Case([pod(RUNNING), pod(exited(1), gone=True)], **SUBMITTED), runs()),
        "worker is added": (Case([pod(RUNNING), no_room("none")], **SUBMITTED), runs()),
        "submitter is done": (Case(CLUSTER, pod(exited(0)), nodes=2), runs()),
        "Ray is done, but not KubeRay": (ray_says("Running", "SUCCEEDED"), runs()),
        "success": (ray_says("Complete", "SUCCEEDED"), ends(exit_code=0)),
        "stopped": (ray_says("Complete", "STOPPED"), ends("stopped", "was stopped")),
        "exit code": (ray_says("Failed", "FAILED", EXITED), ends(exit_code=-9)),
        "invalid": (ray_says("ValidationFailed", "", "bad"), gives_up("launch_rejected", "bad")),
        "cluster removed after a failure": (
            ray_says("Failed", "FAILED", "no pip", pods=[pod(RUNNING, gone=True)]),
            gives_up("launch_rejected", "no pip"),
        ),
        "suspended as it ran": (
            Case(CLUSTER, policy={"suspend": True}, **SUBMITTED),
            waits("preempted", "readmitted"),
        ),
    },
}


def rows():
    for kind in OF_ONE_KIND:
        shared = OF_TRAINING_IN_PODS if kind in TRAINING_IN_PODS else {}
        for name, row in {**OF_EVERY_KIND, **shared, **OF_ONE_KIND[kind]}.items():
            yield pytest.param(kind, *row, id=f"{kind}: {name}")


@pytest.mark.parametrize(("kind", "case", "expected"), list(rows()))
def test_job_is_judged_by_its_object_its_pods_and_their_events(kind, case, expected):
    seen = case.assess(kind)
    status, reason = seen.end or seen.now, (seen.end or seen.now).reason
    assert seen.now.phase is not Phase.ENDED
    assert (status.phase, reason and reason.code) == (expected["phase"], expected.get("code"))
    assert expected.get("words", "") in (reason.message if reason else "")
    assert status.exit_code == expected.get("exit")
    assert (seen.after, seen.quiet) == (expected.get("after", 0), expected.get("quiet", 0))


@pytest.mark.parametrize("kind", TRAINING_IN_PODS)
def test_job_lasts_from_its_last_start_to_its_last_end(kind):
    late = exited(0, at=LATER, startedAt=FINISHED)
    end = Case([pod(exited(0)), pod(late)], nodes=2).assess(kind).end
    assert (end.start_time, end.end_time, end.place) == (
        seconds(FINISHED),
        seconds(LATER),
        "node-1",
    )
    assert Case([pod(RUNNING)]).assess(kind).now.start_time == seconds(STARTED)


@pytest.mark.parametrize(
    ("error", "kind", "code", "words", "hopeless"),
    [
        *((ApiError(n, "no"), "Job", "queued", "keeps trying", False) for n in (0, 401, 429, 503)),
        (ApiError(403, quota(2)), "Secret", "quota", "when others end", False),
        (ApiError(403, quota(0)), "Job", "quota", "Ask for less", True),
        (ApiError(404, "no"), "PyTorchJob", "launch_rejected", "Kubeflow's Training", True),
        (ApiError(404, "no"), "RayJob", "launch_rejected", "know RayJobs: KubeRay", True),
        (MissingNamespaceError(404, "no"), "RayJob", "launch_rejected", "Create it", True),
        (RightsError(403, "no"), "Secret", "launch_rejected", "RBAC forbids it", True),
        (ApiError(422, "no"), "Job", "launch_rejected", "refused its Job: no.", True),
    ],
)
def test_refusal_of_an_object_is_explained(error, kind, code, words, hopeless):
    obstacle = diagnosis.refusal(error, {"kind": kind})
    assert (obstacle.reason.code, obstacle.hopeless) == (code, hopeless)
    assert words in obstacle.reason.message


def workload(message=None, *others, active=True):
    """The conditions here are as Kueue 0.19.2 wrote them, but for names and amounts."""
    reserved = [("QuotaReserved", "False", "Pending", message)] if message else []
    keys = ("type", "status", "reason", "message")
    return {
        "metadata": {"name": "job-a1b2c", "namespace": "ml"},
        "spec": {"active": active, "queueName": "team"},
        "status": {"conditions": [dict(zip(keys, c, strict=True)) for c in (*reserved, *others)]},
    }


def unassigned(*causes):
    return workload(f"couldn't assign flavors to pod set main: {', '.join(causes)}")


def in_use(flavor):
    return f"insufficient unused quota for memory in flavor {flavor}, 100Mi more needed"


def too_small(flavor):
    return (
        f"insufficient quota for memory in flavor {flavor}, previously considered podsets "
        "requests (0) + current podset request (400Mi) > maximum capacity (300Mi)"
    )


def deactivated(reason, message):
    return workload(None, ("Evicted", "True", reason, message), active=False)


MISSPELT = workload("LocalQueue taem doesn't exist")
PREEMPTED = ("Preempted", "True", "InClusterQueue", "Preempted to accommodate a workload")
OVERTIME = "The workload is deactivated due to exceeding the maximum execution time"


@pytest.mark.parametrize(
    ("found", "code", "words", "after"),
    [
        (workload(), "queued", "waiting in a queue", QUEUE_TIMEOUT),
        (unassigned(in_use("a")), "queued", "100Mi more needed", QUEUE_TIMEOUT),
        (unassigned(too_small("a"), in_use("b")), "queued", "more needed", QUEUE_TIMEOUT),
        (unassigned(too_small("a"), too_small("b")), "quota", "Ask for less", PATIENCE),
        (MISSPELT, "launch_rejected", "kubectl -n ml get localqueues", PATIENCE),
        (workload("LocalQueue team is inactive"), "held", "localqueue team", QUEUE_TIMEOUT),
        (workload("The LocalQueue is stopped"), "held", "admits nothing", QUEUE_TIMEOUT),
        (workload("ClusterQueue  doesn't exist"), "held", "admits nothing", QUEUE_TIMEOUT),
        (deactivated("Deactivated", "The workload is deactivated"), "held", "a1b2c", QUEUE_TIMEOUT),
        (
            deactivated("DeactivatedDueToMaximumExecutionTimeExceeded", OVERTIME),
            "timeout",
            "max-exec-time-seconds",
            SETTLE_SECONDS,
        ),
        (workload(PREEMPTED[-1], PREEMPTED), "preempted", "to accommodate", None),
        # These two are from its source.
        (unassigned("resource gpu unavailable in ClusterQueue"), "quota", "Ask for", PATIENCE),
        (
            deactivated("DeactivatedDueToAdmissionCheck", "Rejected"),
            "launch_rejected",
            "given up on it: Rejected",
            SETTLE_SECONDS,
        ),
    ],
)
def test_suspended_job_has_the_cause_that_its_workload_gives(found, code, words, after):
    seen = Case(policy={"suspend": True}, settings=TIMED, workload=found).assess("TrainJob")
    assert (seen.now.phase, seen.now.reason.code) == (Phase.WAITING, code)
    assert words in seen.now.reason.message
    assert (seen.end and seen.after) == after


def test_gated_pod_has_the_cause_that_its_own_workload_gives():
    gated = pod()
    gated["manifest"]["spec"]["schedulingGates"] = [{"name": "kueue.x-k8s.io/admission"}]
    seen = Case([gated], workload=MISSPELT).assess("PyTorchJob")
    assert (seen.end.reason.code, seen.after) == ("launch_rejected", PATIENCE)


def test_job_that_has_trained_waits_for_a_queue_that_has_since_been_changed():
    case = Case(policy={"suspend": True}, workload=MISSPELT, history=History(started=True))
    assert case.assess("Job").end is None
