"""A STAND-IN for the TrainJob controller and webhooks of Kubeflow Trainer 2.3; not the real ones.

It follows a reading of that release's source, and was never compared with a running controller.
Leaves out: every ML policy but torch and the plain one, torchtune, envInjection, gang scheduling,
the progress server, and the webhook that checks runtimes.
"""

import copy
import json
import math
import re

import job_set
from controller import (
    CONFIG_MAP,
    Kind,
    Refusal,
    age,
    child_metadata,
    condition,
    controller_of,
    dig,
    holds,
    mark,
    now,
    path_of,
    status_of,
)
from kubernetes.utils import parse_quantity
from webhooks import Webhook, refuse

GROUP = "trainer.kubeflow.org"
KIND = Kind(f"{GROUP}/v1alpha1", "TrainJob")
OWNS = (job_set.KIND,)
MANAGER = f"{GROUP}/trainjob-controller"
RESERVED = {
    f"PET_{n}" for n in ("NNODES", "NPROC_PER_NODE", "NODE_RANK", "MASTER_ADDR", "MASTER_PORT")
}
PORT = 29500
POD_SPEC = "template.spec.template.spec"
# A patch replaces any other list whole, tolerations included.
MERGE_KEYS = {
    "volumeMounts": "mountPath",
    **dict.fromkeys(("replicatedJobs", "containers", "initContainers", "env"), "name"),
    **dict.fromkeys(("volumes", "imagePullSecrets", "schedulingGates"), "name"),
}


def merged(base, patch, field=None):
    """Return the result of a strategic merge patch, which puts a list's new items first."""
    if isinstance(base, dict) and isinstance(patch, dict):
        given = {key: value for key, value in patch.items() if value not in (None, [])}
        return base | {key: merged(base.get(key), value, key) for key, value in given.items()}
    if isinstance(base, list) and (key := MERGE_KEYS.get(field)):
        patches = {item[key]: item for item in patch}
        kept = [merged(item, patches.pop(item[key], {})) for item in base]
        return [*patches.values(), *kept]
    return patch


def patches_of(job):
    return dig(job, "spec.runtimePatches", [])


def find_runtime(api, job):
    ref = job["spec"]["runtimeRef"]
    group, kind = ref.get("apiGroup", GROUP), ref.get("kind", "ClusterTrainingRuntime")
    if group != GROUP or kind not in ("TrainingRuntime", "ClusterTrainingRuntime"):
        raise Refusal(f"unsupported runtime: {kind}.{group}")
    namespace = job["metadata"]["namespace"] if kind == "TrainingRuntime" else None
    if runtime := api("GET", Kind(KIND.api_version, kind).path(namespace, ref["name"])):
        return runtime
    raise Refusal(
        f"spec.{'r' if namespace else 'R'}untimeRef: Invalid value: {json.dumps(ref)}: "
        f'{kind}.{GROUP} "{ref["name"]}" not found: specified {kind[0].lower()}{kind[1:]} '
        "must be created before the TrainJob is created"
    )


def find_job_set(api, job):
    return api("GET", job_set.KIND.path(job["metadata"]["namespace"], job["metadata"]["name"]))


def stamp_patches(api, new, old):
    before = {patch["manager"]: patch for patch in patches_of(old)}
    for patch in patches_of(new):
        if earlier := before.get(patch["manager"]):
            same = {**earlier, "time": None} == {**patch, "time": None}
            patch["time"] = earlier["time"] if same else now()
        patch.setdefault("time", now())


def validate(api, new, old):
    runtime = find_runtime(api, new)["spec"]
    refuse([*spec_problems(new, runtime), *(update_problems(api, new, old) if old else ())])


def spec_problems(job, runtime):
    containers = {}
    for role in runtime["template"]["spec"]["replicatedJobs"]:
        containers[role["name"]] = {c["name"]: c for c in containers_of(role)}
    reserved = sorted(RESERVED & {entry["name"] for entry in dig(job, "spec.trainer.env", [])})
    if reserved and dig(runtime, "mlPolicy.torch") is not None:
        yield (
            f"spec.trainer.env: Invalid value: {json.dumps(job['spec']['trainer']['env'])}: "
            f"must not have reserved envs, invalid envs configured: [{' '.join(reserved)}]"
        )
    for what in dig(job, "spec.initializer", {}):
        name = f"{what}-initializer"
        mounts = dig(containers, f"{name}.{name}.volumeMounts", [])
        if not any(mount["name"] == "initializer" for mount in mounts):
            yield f"spec.runtimeRef: Invalid value: must have a {name} job, container and mount"
    place = f"spec.runtimePatches: Invalid value: {json.dumps(patches_of(job))}: must not have"
    for patch in patches_of(job):
        if not re.fullmatch(
            r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-\w/.~%!$&'()*+,;=:]+", patch["manager"]
        ):
            yield (
                f'spec.runtimePatches.manager: Invalid value: "{patch["manager"]}": '
                "must be a domain-prefixed path"
            )
        for role in dig(patch, "trainingRuntimeSpec.template.spec.replicatedJobs", []):
            if role["name"] not in containers:
                yield f"{place} replicated job that doesn't exist in the runtime job template"
                continue
            for container in containers_of(role):
                name = container["name"]
                if name not in containers[role["name"]]:
                    yield f"{place} container that doesn't exist in the runtime job {role['name']}"
                elif container.get("env") and re.fullmatch(
                    "node|(dataset|model)-initializer", name
                ):
                    yield f"{place} envs for the {name} container"


def containers_of(role):
    pod = dig(role, POD_SPEC, {})
    return pod.get("initContainers", []) + pod.get("containers", [])


def update_problems(api, new, old):
    if job_set.without_empties(patches_of(new)) == job_set.without_empties(patches_of(old)):
        return
    place = "spec.runtimePatches: Forbidden: RuntimePatches"
    if not new["spec"].get("suspend") and not old["spec"].get("suspend"):
        yield f"{place} can only be modified when the TrainJob is suspended"
        return
    for count in dig(find_job_set(api, new), "status.replicatedJobsStatus", []):
        if count["active"]:
            yield f"{place} cannot be modified while ReplicatedJob {count['name']} is still active"


WEBHOOKS = (
    Webhook(f"defaulter.trainjob.{GROUP}", KIND, stamp_patches, mutates=True),
    Webhook(f"validator.trainjob.{GROUP}", KIND, validate),
)


def set_env(container, entries):
    by_name = {entry["name"]: entry for entry in [*container.get("env", []), *entries]}
    if by_name:
        container["env"] = list(by_name.values())


def processes_per_node(trainer, container):
    if "numProcPerNode" in trainer:
        return trainer["numProcPerNode"]
    resources = trainer.get("resourcesPerNode", container.get("resources", {}))
    amounts = [
        (name, math.ceil(parse_quantity(amount)))
        for part in ("requests", "limits")
        for name, amount in resources.get(part, {}).items()
    ]
    if any("gpu" in name.lower() and amount for name, amount in amounts):
        return "auto"
    return next((amount for name, amount in amounts if name == "cpu" and amount), 1)


def torch_env(name, nodes, processes):
    index = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
    return [
        {"name": "PET_NNODES", "value": str(nodes)},
        {"name": "PET_NPROC_PER_NODE", "value": str(processes)},
        {"name": "PET_NODE_RANK", "valueFrom": {"fieldRef": {"fieldPath": index}}},
        {"name": "PET_MASTER_ADDR", "value": f"{name}-node-0-0.{name}"},
        {"name": "PET_MASTER_PORT", "value": str(PORT)},
    ]


def set_trainer(container, job, policy, nodes):
    trainer = job["spec"]["trainer"]
    container.update({key: trainer[key] for key in ("image", "command", "args") if key in trainer})
    set_env(container, trainer.get("env", []))
    if dig(policy, "torch") is not None:
        processes = processes_per_node(trainer, container)
        set_env(container, torch_env(job["metadata"]["name"], nodes, processes))
        others = [port for port in container.get("ports", []) if port["containerPort"] != PORT]
        container["ports"] = [*others, {"containerPort": PORT}]
    if policy is not None and "resourcesPerNode" in trainer:
        both = merged(container.get("resources", {}), trainer["resourcesPerNode"])
        container["resources"] = {key: both[key] for key in ("requests", "limits") if key in both}


def set_initializer(container, settings):
    uri = (
        [{"name": "STORAGE_URI", "value": settings["storageUri"]}]
        if "storageUri" in settings
        else []
    )
    set_env(container, uri + settings.get("env", []))
    if "secretRef" in settings:
        container.setdefault("envFrom", []).append({"secretRef": settings["secretRef"]})


def build_job_set(job, runtime):
    """The TrainJob's own labels and annotations reach nothing below it."""
    template, policy = runtime["template"], runtime.get("mlPolicy")
    for patch in patches_of(job):
        template = merged(template, dig(patch, "trainingRuntimeSpec.template", {}))
    spec = {**copy.deepcopy(template["spec"]), "suspend": job["spec"].get("suspend", False)}
    for role in spec["replicatedJobs"]:
        step = dig(role, "template.metadata.labels", {}).get(f"{GROUP}/trainjob-ancestor-step", "")
        containers = {container["name"]: container for container in containers_of(role)}
        pods = dig(role, "template.spec.parallelism", 1)
        if step == "trainer":
            pods = pods if policy is None else policy.get("numNodes", 1)
            pods = dig(job, "spec.trainer.numNodes", pods)
            if "node" in containers and "trainer" in job["spec"]:
                set_trainer(containers["node"], job, policy, pods)
        elif step in containers:
            what = step.removesuffix("-initializer")
            set_initializer(containers[step], dig(job, f"spec.initializer.{what}", {}))
        if step:
            role["replicas"] = 1
        role["template"]["spec"].update(parallelism=pods, completions=pods)
    marks = {key: dig(template, f"metadata.{key}", {}) for key in ("labels", "annotations")}
    return job_set.KIND.new(child_metadata(job, job["metadata"]["name"], **marks), spec=spec)


def runtime_snapshot(api, job):
    """Return the runtime as it was when the job was first seen."""
    snapshot = CONFIG_MAP.new(child_metadata(job, job["metadata"]["name"] + "-runtime-snapshot"))
    stored = api("GET", path_of(snapshot))
    if stored is None:
        data = {"runtime": json.dumps(find_runtime(api, job))}
        stored = api.apply({**snapshot, "data": data}, "trainer")
    if controller_of(stored).get("uid") != job["metadata"]["uid"]:
        raise Refusal("invalid runtime snapshot: its ConfigMap is owned by another object")
    return json.loads(stored["data"]["runtime"])["spec"]


def reconcile(api, job):
    spec, status, failure = job["spec"], status_of(job), None
    if spec.get("managedBy", MANAGER) != MANAGER:
        return None
    child = find_job_set(api, job)
    timed_out = condition(status, "Failed").get("reason") == "DeadlineExceeded"
    if not timed_out and holds(status, "Failed"):  # So without its JobSet, a failed job runs again.
        status["conditions"].remove(condition(status, "Failed"))
    if not timed_out and not holds(status, "Complete"):
        try:
            runtime = runtime_snapshot(api, job)
            if not child or spec.get("suspend") or child["spec"].get("suspend"):
                child = api.apply(build_job_set(job, runtime), "trainer")
        except Refusal as refusal:
            failure = refusal
            message = f"TrainJob resources reconciliation failed: {str(refusal)[:950]}"
            api.warn(job, "TrainJobResourcesCreationFailed", message)
    if spec.get("suspend"):
        mark(status, "Suspended", "Suspended", "TrainJob is suspended")
    else:
        mark(status, "Suspended", "Resumed", "TrainJob is resumed", "False")
    if child:
        copy_status(child.get("status", {}), status, timed_out)
    wait = enforce_deadline(api, job, status, child)
    api.save_status(job, {key: value for key, value in status.items() if value})
    if failure:
        raise failure
    return wait


def copy_status(source, status, timed_out):
    for theirs, ours in (("Completed", "Complete"), ("Failed", "Failed")):
        if holds(source, theirs) and not (timed_out and ours == "Failed"):
            found = condition(source, theirs)
            mark(status, ours, found["reason"], found["message"], since=found["lastTransitionTime"])
    status["jobsStatus"] = source.get("replicatedJobsStatus", [])


def enforce_deadline(api, job, status, child):
    """Return the seconds left, which start again at each resume."""
    limit = job["spec"].get("activeDeadlineSeconds")
    if not limit or any(holds(status, type_) for type_ in ("Complete", "Failed", "Suspended")):
        return None
    resumed = condition(status, "Suspended").get("lastTransitionTime")
    if (left := limit - age(resumed or job["metadata"]["creationTimestamp"])) > 0:
        return left
    mark(status, "Failed", "DeadlineExceeded", "TrainJob exceeded its active deadline")
    if child:
        api.delete(child)
    return None
