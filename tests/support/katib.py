"""Katib Experiments around each kind of job."""

import json

RATE = "${trialParameters.rate}"


def collector_spec(kind, path, **file):
    return {"collector": {"kind": kind}, "source": {"fileSystemPath": {"path": path, **file}}}


def experiment(job, file=None, collector=None, **template):
    spec = {
        "objective": {"type": "maximize", "objectiveMetricName": "acc"},
        "algorithm": {"algorithmName": "grid"},
        "parameters": [
            {"name": "lr", "parameterType": "discrete", "feasibleSpace": {"list": ["1", "2"]}}
        ],
        "trialTemplate": {
            "trialParameters": [{"name": "rate", "reference": "lr"}],
            "trialSpec": job,
            **template,
        },
    }
    if file or collector:
        spec["metricsCollectorSpec"] = collector or collector_spec("File", file)
    start = {"apiVersion": "kubeflow.org/v1beta1", "kind": "Experiment", "metadata": {"name": "e"}}
    return json.dumps({**start, "spec": spec}, indent=1)


def _role(name, container, command, image="train:1"):
    spec = {"containers": [{"name": container, "image": image, "command": command}]}
    return {"template": {"metadata": {"labels": {"part": name}}, "spec": spec}}


def tf_job(image="train:1", **commands):
    roles = {name: _role(name, "tensorflow", words, image) for name, words in commands.items()}
    return {"apiVersion": "kubeflow.org/v1", "kind": "TFJob", "spec": {"tfReplicaSpecs": roles}}


def mpi_job(command):
    roles = {
        "Worker": _role("Worker", "mpi-worker", ["/usr/sbin/sshd", "-De"]),
        "Launcher": _role("Launcher", "mpi-launcher", command),
    }
    spec = {"mpiReplicaSpecs": roles}
    return {"apiVersion": "kubeflow.org/v2beta1", "kind": "MPIJob", "spec": spec}
