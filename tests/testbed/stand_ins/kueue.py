"""A STAND-IN for Kueue 0.19.2 with its default integrations; not Kueue.

Usage: python tests/testbed/stand_ins/kueue.py NAMESPACE. Needs a throwaway cluster from `kube up`
and the CRDs of stand-in-workload-crd.yaml. Prints "ready"; stop with SIGTERM.

Does: the webhook that suspends Jobs and TrainJobs, and leaves PyTorchJobs alone; a Workload for
each; admission to a ClusterQueue with one flavour and a quota of memory; stopped and missing
queues, with eviction by HoldAndDrain; deactivation. Its conditions are worded as the real one's.

Leaves out: priorities and preemption, other kinds and resources, cohorts, what admission adds to
the Pods, queues of plain Pods, and time limits.
"""

import os
import signal
import sys
import time

import train_job
from controller import JOB, Api, Kind, Refusal, child_metadata, dig, holds, now, path_of
from kubernetes.utils import parse_quantity
from webhooks import Webhook, serve

GROUP = "kueue.x-k8s.io"
QUEUE, JOB_UID = f"{GROUP}/queue-name", f"{GROUP}/job-uid"
WORKLOAD, LOCAL, CLUSTER = (
    Kind(f"{GROUP}/v1beta2", name) for name in ("Workload", "LocalQueue", "ClusterQueue")
)
CONFIGURATION = Kind("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
KINDS = (JOB, train_job.KIND)
MERGE = "application/merge-patch+json"


def suspend_new_job(api, job, old):
    if old is None and QUEUE in job["metadata"].get("labels", {}):
        job["spec"]["suspend"] = True


def memory(job):
    """Return the job's request, in MiB."""
    spec = job["spec"]
    if job["kind"] == "Job":
        pods, asked = spec.get("parallelism", 1), spec["template"]["spec"]["containers"][0]
        amount = dig(asked, "resources.requests.memory", 0)
    else:
        pods = dig(spec, "trainer.numNodes", 1)
        amount = dig(spec, "trainer.resourcesPerNode.requests.memory", 0)
    return pods * int(parse_quantity(amount)) >> 20


class Pass:
    """One look at every queued job of the namespace, the oldest first."""

    def __init__(self, api, namespace):
        self.api, self.namespace, self.used = api, namespace, 0

    def listed(self, kind, label):
        found = self.api("GET", f"{kind.path(self.namespace)}?labelSelector={label}")["items"]
        return [{**item, **kind.new(item["metadata"])} for item in found]

    def run(self):
        workloads = {w["metadata"]["labels"][JOB_UID]: w for w in self.listed(WORKLOAD, JOB_UID)}
        pairs = [
            (job, workloads.get(job["metadata"]["uid"]) or self.create_workload(job))
            for kind in KINDS
            for job in self.listed(kind, QUEUE)
            if not any(holds(job.get("status", {}), end) for end in ("Complete", "Failed"))
        ]
        pairs.sort(key=lambda p: (not admitted(p[1]), p[0]["metadata"]["creationTimestamp"]))
        for job, workload in pairs:
            self.reconcile(job, workload)

    def create_workload(self, job):
        metadata = job["metadata"]
        name = f"{job['kind'].lower()}-{metadata['name']}-{metadata['uid'][:5]}"
        spec = {"queueName": metadata["labels"][QUEUE], "active": True}
        labels = {JOB_UID: metadata["uid"]}
        return self.api.create(WORKLOAD.new(child_metadata(job, name, labels=labels), spec=spec))

    def refusal(self, job, workload):
        """Return the reason and the message with which it is kept out or put out, if it is."""
        name = workload["spec"]["queueName"]
        if not workload["spec"]["active"]:
            return "Pending", "The workload is deactivated"
        if (local := self.api("GET", LOCAL.path(self.namespace, name))) is None:
            return "Inadmissible", f"LocalQueue {name} doesn't exist"
        cluster = self.api("GET", CLUSTER.path(name=local["spec"]["clusterQueue"]))
        for queue in (local, cluster):
            policy = queue["spec"].get("stopPolicy", "None")
            if policy == "HoldAndDrain" or (policy == "Hold" and not admitted(workload)):
                return "Inadmissible", f"{queue['kind']} {queue['metadata']['name']} is inactive"
        (flavor,) = cluster["spec"]["resourceGroups"][0]["flavors"]
        quota = int(parse_quantity(flavor["resources"][0]["nominalQuota"])) >> 20
        asked, where = memory(job), f"quota for memory in flavor {flavor['name']}"
        if admitted(workload) or self.used + asked <= quota:
            return None
        why = f"insufficient unused {where}, {self.used + asked - quota}Mi more needed"
        if asked > quota:
            why = (
                f"insufficient {where}, previously considered podsets requests (0) + current "
                f"podset request ({asked}Mi) > maximum capacity ({quota}Mi)"
            )
        return "Pending", f"couldn't assign flavors to pod set main: {why}"

    def reconcile(self, job, workload):
        refusal = self.refusal(job, workload)
        if refusal is None:
            self.used += memory(job)
            stated = [("QuotaReserved", "True", "QuotaReserved", "Quota reserved")]
        else:
            stated = [("QuotaReserved", "False", *refusal)]
        if not workload["spec"]["active"]:
            stated.append(("Evicted", "True", "Deactivated", "The workload is deactivated"))
        keys, old = ("type", "status", "reason", "message"), dig(workload, "status.conditions", [])
        if stated != [tuple(one[key] for key in keys) for one in old]:
            conditions = [dict(zip(keys, c, strict=True), lastTransitionTime=now()) for c in stated]
            self.api.save_status(workload, {"conditions": conditions})
        if job["spec"].get("suspend") != bool(refusal):
            self.api("PATCH", path_of(job), {"spec": {"suspend": bool(refusal)}}, MERGE)


def admitted(workload):
    return holds(workload.get("status", {}), "QuotaReserved")


def main():
    if len(sys.argv) != 2 or not {"KUBECONFIG", "HPT_TESTBED_HOST"} <= {*os.environ}:
        sys.exit(__doc__)
    stops = []  # An exception from a handler is lost if the signal comes during a finalizer.
    signal.signal(signal.SIGTERM, lambda number, _: stops.append(number))
    api, namespace = Api(), sys.argv[1]
    hooks = [Webhook(f"m{k.name.lower()}.kb.io", k, suspend_new_job, mutates=True) for k in KINDS]
    serve(api, f"kueue-for-{namespace}", hooks, namespace)
    try:
        await_webhook(api, namespace)
        print("ready", flush=True)
        while not stops:
            try:
                Pass(api, namespace).run()
            except Refusal as refusal:  # Something changed meanwhile, so look again.
                print(refusal, file=sys.stderr)
            time.sleep(0.3)
    finally:
        api("DELETE", CONFIGURATION.path(name=f"kueue-for-{namespace}"))


def await_webhook(api, namespace):
    pod = {"restartPolicy": "Never", "containers": [{"name": "probe", "image": "probe"}]}
    probe = JOB.new({"name": "probe", "labels": {QUEUE: "any"}}, spec={"template": {"spec": pod}})
    while not api("POST", JOB.path(namespace) + "?dryRun=All", probe)["spec"]["suspend"]:
        time.sleep(0.1)


main()
