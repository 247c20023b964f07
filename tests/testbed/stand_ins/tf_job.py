"""A STAND-IN for the TFJob controller and webhook of Training Operator 1.8.1; not the real ones.

It follows a reading of that release's source, and was never compared with a running operator.
Leaves out: backoffLimit, activeDeadlineSeconds, TTL, dynamic Workers, gang scheduling, and the
replacing of failed Pods (restartPolicy ExitCode acts as Never).
"""

import copy
import json

from controller import (
    POD,
    SERVICE,
    Kind,
    Refusal,
    child_metadata,
    dig,
    holds,
    mark,
    now,
    status_of,
)
from webhooks import Webhook, refuse

KIND = Kind("kubeflow.org/v1", "TFJob")
OWNS = (POD, SERVICE)
LABEL = "training.kubeflow.org/"
CHIEFS = ("Chief", "Master")
PORT = {"name": "tfjob-port", "containerPort": 2222}


def main_container(template):
    containers = dig(template, "spec.containers", [])
    return next((c for c in containers if c["name"] == "tensorflow"), None)


def problems(roles):
    if not roles:
        yield "spec.tfReplicaSpecs: Required value"
    for name, role in roles.items():
        place = f"spec.tfReplicaSpecs[{name}].template.spec.containers: Required value"
        if not main_container(role.get("template")):
            yield f"{place}: must have at least one container with name tensorflow"
        if not all(c.get("image") for c in dig(role, "template.spec.containers", [])):
            yield f"{place}: each needs an image"
    if all(name in roles for name in CHIEFS):
        yield "spec.tfReplicaSpecs: Forbidden: must not have more than 1 Chief or Master role"


def validate(api, new, old):
    refuse(problems(dig(new, "spec.tfReplicaSpecs", {})))


WEBHOOKS = (Webhook("validator.tfjob.training-operator.kubeflow.org", KIND, validate),)


def reconcile(api, job):
    this = Pass(api, job)
    this.run()
    api.save_status(job, this.status)


class Pass:
    """One reconciliation of one job. Defaults are filled in memory only, as by the operator."""

    def __init__(self, api, job):
        self.api, self.job, self.status = api, job, status_of(job)
        self.name, self.namespace = job["metadata"]["name"], job["metadata"]["namespace"]
        self.roles = dict(sorted(copy.deepcopy(job["spec"]["tfReplicaSpecs"]).items()))
        self.leader = next((name for name in CHIEFS if name in self.roles), "Worker")
        self.ports = {}
        for name, role in self.roles.items():
            role.setdefault("replicas", 1)
            ports = main_container(role["template"]).setdefault("ports", [])
            if not any(port.get("name") == PORT["name"] for port in ports):
                ports.append(PORT)
            self.ports[name] = {port.get("name", ""): port["containerPort"] for port in ports}
        self.pods, self.services = (
            {item["metadata"]["name"]: item for item in api.children(job, kind, LABEL + "job-name")}
            for kind in OWNS
        )

    def mark(self, type_, text, value="True", reason=None):
        message = f"TFJob {self.namespace}/{self.name} {text}."
        mark(self.status, type_, "TFJob" + (reason or type_), message, value)

    def finish(self, type_, text):
        self.status.setdefault("completionTime", now())
        self.mark("Running", "is running", "False")
        self.mark(type_, text)

    def run(self):
        self.mark("Created", "is created")
        policy = self.job["spec"].get("runPolicy", {})
        if holds(self.status, "Succeeded") or holds(self.status, "Failed"):
            self.remove(policy.get("cleanPodPolicy", "None"))
        elif policy.get("suspend"):
            self.remove("All")
            self.mark("Running", "is suspended", "False", "Suspended")
            self.mark("Suspended", "is suspended")
        else:
            self.mark("Suspended", "is resumed", "False", "Resumed")
            self.status.setdefault("startTime", now())
            for name, role in self.roles.items():
                self.judge(name, [self.replica(name, index) for index in range(role["replicas"])])

    def remove(self, which):
        for name, pod in self.pods.items():
            unfinished = pod["status"]["phase"] in ("Pending", "Running")
            if which == "All" or (which == "Running" and unfinished):
                self.api.delete(pod)
                self.api("DELETE", SERVICE.path(self.namespace, name))

    def judge(self, role, phases):
        words = {"active": "Running", "succeeded": "Succeeded", "failed": "Failed"}
        counts = {word: phases.count(phase) for word, phase in words.items() if phase in phases}
        self.status.setdefault("replicaStatuses", {})[role] = counts
        if holds(self.status, "Failed"):
            return
        if role == self.leader:
            needs_all = role in CHIEFS or self.job["spec"].get("successPolicy") == "AllWorkers"
            if all(phase == "Succeeded" for phase in (phases if needs_all else phases[:1])):
                self.finish("Succeeded", "successfully completed")
            elif "active" in counts:
                self.mark("Running", "is running")
        if "failed" in counts:  # Even in the pass in which it has succeeded.
            self.finish("Failed", f"has failed because {counts['failed']} {role} replica(s) failed")

    def replica(self, role, index):
        """Create what one replica lacks, and return its phase."""
        name = f"{self.name}-{role.lower()}-{index}"
        labels = {
            LABEL + "operator-name": "tfjob-controller",
            LABEL + "job-name": self.name,
            LABEL + "replica-type": role.lower(),
            LABEL + "replica-index": str(index),
        }
        if name not in self.pods:
            self.create(self.build_pod(name, role, index, labels))
        if name not in self.services:
            ports = [{"name": key, "port": port} for key, port in self.ports[role].items()]
            spec = {"clusterIP": "None", "selector": labels, "ports": ports}
            self.create(SERVICE.new(child_metadata(self.job, name, labels=labels), spec=spec))
        phase = dig(self.pods.get(name), "status.phase")
        deleted = phase == "Running" and "deletionTimestamp" in self.pods[name]["metadata"]
        return "Failed" if deleted else phase

    def create(self, item):
        try:
            self.api.create(item)
        except Refusal as refusal:
            self.api.warn(self.job, "FailedCreate" + item["kind"], f"Error creating: {refusal}")
            raise

    def build_pod(self, name, role, index, labels):
        pod = copy.deepcopy(self.roles[role]["template"])
        restart = self.roles[role].get("restartPolicy", "Never")
        pod["spec"]["restartPolicy"] = "Never" if restart == "ExitCode" else restart
        if sum(each["replicas"] for each in self.roles.values()) > 1:
            config = {"name": "TF_CONFIG", "value": self.tf_config(role, index)}
            main_container(pod).setdefault("env", []).append(config)
        labels = dig(pod, "metadata.labels", {}) | labels
        if role == self.leader and (index == 0 or role in CHIEFS):
            labels[LABEL + "job-role"] = "master"
        annotations = dig(pod, "metadata.annotations", {})
        metadata = child_metadata(self.job, name, labels=labels, annotations=annotations)
        return POD.new(metadata, spec=pod["spec"])

    def tf_config(self, own_role, own_index):
        def address(role, index):
            host = f"{self.name}-{role.lower()}-{index}.{self.namespace}.svc"
            return f"{host}:{self.ports[role][PORT['name']]}"

        cluster = {
            name.lower(): [address(name, index) for index in range(role["replicas"])]
            for name, role in self.roles.items()
        }
        task = {"type": own_role.lower(), "index": own_index}
        return json.dumps({"cluster": cluster, "task": task, "environment": "cloud"})
