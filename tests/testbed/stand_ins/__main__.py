"""Installs and runs the STAND-INS for TrainJob, JobSet and TFJob, in one process.

Usage: python tests/testbed/stand_ins. Needs a throwaway cluster from `kube up`, whose exports it
reads, and HPT_TEST_BARE_IMAGE. Prints "ready"; stop with SIGTERM.
"""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import job_set
import tf_job
import train_job
import webhooks
from controller import Api, Controller, Kind, Refusal, holds

STAND_INS = (job_set, train_job, tf_job)
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition")
RUNTIME = Kind(train_job.KIND.api_version, "TrainingRuntime")
CLUSTER_RUNTIME = Kind(train_job.KIND.api_version, "ClusterTrainingRuntime")


def install_crd(api, kind):
    """Install the real CRD if HPT_TEST_CRDS has it, or else one that checks no field."""
    group, version = kind.api_version.split("/")
    name, folder = f"{kind.plural}.{group}", os.environ.get("HPT_TEST_CRDS")
    if folder and (real := Path(folder, f"{group}_{kind.plural}.yaml")).exists():
        subprocess.run(["kubectl", "apply", "--server-side", "-f", real], check=True)
    else:
        schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        served = {"name": version, "served": True, "storage": True, "subresources": {"status": {}}}
        spec = {
            "group": group,
            "scope": "Cluster" if kind == CLUSTER_RUNTIME else "Namespaced",
            "names": {"plural": kind.plural, "kind": kind.name},
            "versions": [{**served, "schema": {"openAPIV3Schema": schema}}],
        }
        api.apply(CRD.new({"name": name}, spec=spec), "testbed")
    while not holds(api("GET", CRD.path(name=name))["status"], "Established"):
        time.sleep(0.1)


def torch_runtime(image):
    """Like the stock one, it has no command and mounts no /dev/shm."""
    job = {
        "metadata": {"labels": {f"{train_job.GROUP}/trainjob-ancestor-step": "trainer"}},
        "spec": {"template": {"spec": {"containers": [{"name": "node", "image": image}]}}},
    }
    return CLUSTER_RUNTIME.new(
        {"name": "torch-distributed", "labels": {f"{train_job.GROUP}/framework": "torch"}},
        spec={
            "mlPolicy": {"numNodes": 1, "torch": {}},
            "template": {"spec": {"replicatedJobs": [{"name": "node", "template": job}]}},
        },
    )


def await_webhooks(api):
    """The API server takes a moment to start calling them."""
    probe = train_job.KIND.new({"name": "probe"}, spec={"runtimeRef": {"name": "absent"}})
    while True:
        try:
            api("POST", train_job.KIND.path("default") + "?dryRun=All", probe)
        except Refusal as refusal:
            if "denied the request" not in str(refusal):
                raise
            return
        time.sleep(0.1)


def main():
    if sys.argv[1:] or not {"KUBECONFIG", "HPT_TESTBED_HOST", "HPT_TEST_BARE_IMAGE"} <= {
        *os.environ
    }:
        sys.exit(__doc__)
    api = Api()
    for kind in (RUNTIME, CLUSTER_RUNTIME, *(each.KIND for each in STAND_INS)):
        install_crd(api, kind)
    api.apply(torch_runtime(os.environ["HPT_TEST_BARE_IMAGE"]), "testbed")
    hooks = [webhook for each in STAND_INS for webhook in each.WEBHOOKS]
    webhooks.serve(api, "stand-ins", hooks)
    await_webhooks(api)
    for each in STAND_INS:
        Controller(api, each.KIND, each.reconcile, each.OWNS).start()
    print("ready", flush=True)
    signal.pause()


main()
