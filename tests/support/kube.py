"""A namespace of a test's own, seen through the real kubectl."""

import functools
import json
import os
import subprocess
import uuid

import pytest

from tests.support import needs
from tests.support.waiting import wait_for

IMAGE = os.environ.get("HPT_TEST_IMAGE")
BARE_IMAGE = os.environ.get("HPT_TEST_BARE_IMAGE")
STOCK_IMAGE = os.environ.get("HPT_TEST_STOCK_IMAGE")
ON_TESTBED = "HPT_TESTBED_HOST" in os.environ
LOCKED_DOWN = {"securityContext": {"runAsUser": 1000, "readOnlyRootFilesystem": True}}

only_on_testbed = pytest.mark.skipif(not ON_TESTBED, reason="It changes the node or uses its disk.")


def kube(*arguments):
    command = [needs.ROOT / "tests/testbed/kube", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def _served():
    listed = subprocess.check_output(["kubectl", "api-resources", "-o", "name"], text=True)
    return {name.partition(".")[0] for name in listed.split()}


def _job_kinds():
    return ",".join(sorted(_served() & {"pytorchjobs", "trainjobs", "tfjobs", "jobsets", "jobs"}))


def pod(command, name="pytorch", image=IMAGE, **container):
    return {
        "spec": {"containers": [{"name": name, "image": image, "command": command, **container}]}
    }


def pytorch_job(metadata=None, spec=None, **roles):
    replicas = {
        role: {"replicas": 1, "restartPolicy": "Never", **fields} for role, fields in roles.items()
    }
    return {
        "apiVersion": "kubeflow.org/v1",
        "kind": "PyTorchJob",
        "metadata": metadata or {},
        "spec": {"pytorchReplicaSpecs": replicas, **(spec or {})},
    }


def ray_job(head, workers=None, **spec):
    cluster = {"headGroupSpec": {"template": head}}
    if workers:
        cluster["workerGroupSpecs"] = [{"groupName": "gpu", **workers}]
    return {
        "apiVersion": "ray.io/v1",
        "kind": "RayJob",
        "spec": {"rayClusterSpec": cluster, **spec},
    }


def train_job(metadata=None, spec=None, **trainer):
    return {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "TrainJob",
        "metadata": metadata or {},
        "spec": {"runtimeRef": {"name": "torch-distributed"}, "trainer": trainer, **(spec or {})},
    }


def runtime_patch(manager, **pod_spec):
    node = {"name": "node", "template": {"spec": {"template": {"spec": pod_spec}}}}
    template = {"spec": {"replicatedJobs": [node]}}
    return {"manager": manager, "trainingRuntimeSpec": {"template": template}}


def job_set(**pods):
    """Each role is a Pod template, or that and how many run at once."""
    jobs = []
    for name, given in pods.items():
        template, count = given if isinstance(given, tuple) else (given, 1)
        spec = {"parallelism": count, "completions": count, "template": template}
        jobs.append({"name": name, "replicas": 1, "template": {"spec": spec}})
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "spec": {"replicatedJobs": jobs},
    }


def replicated_job(kind, api_version="kubeflow.org/v1", **roles):
    """A job of one of Kubeflow's older kinds, such as a TFJob."""
    key = f"{kind.removesuffix('Job').lower()}ReplicaSpecs"
    return {"apiVersion": api_version, "kind": kind, "spec": {key: roles}}


def study_resource(name, script="echo score={{x}}", kubernetes=None, **spec):
    """Its trials are plain Jobs that run this shell script."""
    spec = {
        "command": script,
        "objective": {"metric": "score", "goal": "maximize"},
        "collect": "pairs",
        "parallel": 2,
        "stop_grace": 1,
        "kubernetes": {"kind": "Job", "image": BARE_IMAGE, **(kubernetes or {})},
        **spec,
    }
    metadata = {"name": name}
    return {
        "apiVersion": "hpt.tuning/v1alpha1",
        "kind": "Study",
        "metadata": metadata,
        "spec": spec,
    }


class Namespace:
    def __init__(self):
        self.name = f"hpt-test-{uuid.uuid4().hex[:8]}"
        self.kubectl("create", "namespace", self.name)
        wait_for(lambda: self.get("serviceaccounts"))

    def kubectl(self, *arguments, text=None):
        command = ["kubectl", "--namespace", self.name, *arguments]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def create(self, manifest):
        return json.loads(
            self.kubectl("create", "-f", "-", "-o", "json", text=json.dumps(manifest))
        )

    def apply(self, manifest):
        self.kubectl("apply", "-f", "-", text=json.dumps(manifest))

    def install_study_crd(self):
        crds = needs.ROOT / "deploy/chart/crds"
        self.kubectl("apply", "--server-side", "--force-conflicts", "-f", crds)
        wait_for(lambda: "studies" in self.kubectl("api-resources", "--api-group=hpt.tuning"))

    def wait_for_study(self, name, condition):
        """Return the status of a Study resource."""
        self.kubectl("wait", f"study/{name}", f"--for=condition={condition}", "--timeout=150s")
        return self.get("study", name)["status"]

    def annotations(self, kind, name):
        return self.get(kind, name)["metadata"]["annotations"]

    def wait_for_state(self, kind, name, state):
        """Return the annotations of an annotated job, once its study is in that state."""
        wait_for(lambda: self.annotations(kind, name).get("hpt/state") == state, 150, pause=1)
        return self.annotations(kind, name)

    def restrict(self):
        self.kubectl(
            "label", "namespace", self.name, "pod-security.kubernetes.io/enforce=restricted"
        )

    def database_secret(self, name, server):
        """Return the chart's setting for a new database."""
        url = f"--from-literal=url={server.new_database()}"
        self.kubectl("create", "secret", "generic", name, url)
        return f"database.existingSecret={name}"

    def get(self, kinds, *arguments):
        found = json.loads(self.kubectl("get", kinds, *arguments, "-o", "json"))
        return found.get("items", found)

    def ours(self, kinds=None):
        kinds = kinds or f"{_job_kinds()},pods,secrets,configmaps,services"
        return self.get(kinds, "--selector", "hpt/job")

    def patch(self, kind, name, patch):
        self.kubectl("patch", kind, name, "--type", "merge", "-p", json.dumps(patch))

    def assert_nothing_left(self):
        running = [p for p in self.ours("pods") if p["status"]["phase"] in ("Running", "Pending")]
        assert not running
        wait_for(lambda: not self.ours(), pause=0.5)

    def claim(self, name, folder=None):
        """Create a claim; on the kube, one that is bound to this folder."""
        spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        if ON_TESTBED:
            self.volume(name, folder)
        self.create(
            {
                "apiVersion": "v1",
                "kind": "PersistentVolumeClaim",
                "metadata": {"name": name},
                "spec": spec,
            }
        )

    def volume(self, claim, folder):
        folder.mkdir()
        folder.chmod(0o777)
        spec = {
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "10Gi"},
            "hostPath": {"path": str(folder)},
            "claimRef": {"namespace": self.name, "name": claim},
        }
        metadata = {"name": f"{self.name}-{claim}"}
        self.create(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec}
        )

    def close(self):
        self.kubectl("delete", f"{_job_kinds()},deployments,pods", "--all", "--wait=false")
        self.kubectl("delete", "namespace", self.name, "--wait=false")
