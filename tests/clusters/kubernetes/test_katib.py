"""Katib experiments, run by `hpt run` with no Katib in the cluster."""

import json

from hpt_orchestrator.spec import yaml_loader
from tests.support import corpus, katib
from tests.support.kube import BARE_IMAGE, IMAGE, train_job

PRINTS_LOSS = """
import sys
values = dict(flag.split("=") for flag in sys.argv[1:])
for extra in (1, 0, 2):
    print(f"epoch done, loss={float(values['--lr']) + float(values['--momentum']) + extra}")
"""
WRITES_JSON = """
import json, sys
values = dict(flag.split("=") for flag in sys.argv[1:])
with open(values["--log-path"], "a") as log:
    print(json.dumps({"accuracy": values["--lr"]}), file=log)
"""


def run(project, namespace, experiment, pods, script):
    for pod in pods:
        container = pod["template"]["spec"]["containers"][0]
        container["image"] = IMAGE
        container["command"][:2] = ["python", "-c", script]
    (project.folder / "study.yaml").write_text(json.dumps(experiment))
    project.run("--trials", 2, "--set", f"kubernetes.namespace={namespace.name}")
    trials = project.trials(experiment["metadata"]["name"])
    assert [trial.state for trial in trials] == ["succeeded"] * 2
    return trials


@corpus.needs_corpus
def test_pytorch_job_runs_with_only_its_image_and_command_changed(project, namespace):
    experiment = yaml_loader.load_mapping(corpus.text("katib/pytorchjob.yaml"), "").data
    replicas = experiment["spec"]["trialTemplate"]["trialSpec"]["spec"]["pytorchReplicaSpecs"]
    for trial in run(project, namespace, experiment, replicas.values(), PRINTS_LOSS):
        assert trial.value == trial.params["lr"] + trial.params["momentum"]
        assert trial.last_step == 3
    namespace.assert_nothing_left()


@corpus.needs_corpus
def test_metrics_file_in_a_pod_is_read_through_its_log(project, namespace):
    experiment = yaml_loader.load_mapping(corpus.text("katib/medianstop-json-file.yaml"), "").data
    job = experiment["spec"]["trialTemplate"]["trialSpec"]["spec"]
    for trial in run(project, namespace, experiment, [job], WRITES_JSON):
        assert trial.value == trial.params["lr"]


def scores(project, namespace, text):
    (project.folder / "study.yaml").write_text(text)
    project.run("--set", f"kubernetes.namespace={namespace.name}")
    return sorted((trial.params["lr"], trial.value) for trial in project.trials("e"))


def test_train_job_is_scored_by_the_file_of_its_first_node(project, namespace):
    script = f"echo acc={katib.RATE}$PET_NODE_RANK >/var/log/katib/metrics.log"
    job = train_job(image=BARE_IMAGE, numNodes=2, command=["sh", "-c", script])
    text = katib.experiment(job, file="/var/log/katib/metrics.log", primaryContainerName="node")
    assert scores(project, namespace, text) == [(1, 10), (2, 20)]


def test_tf_job_is_scored_by_its_worker_and_its_parameter_server_is_ended(project, namespace):
    serves = "trap exit TERM; echo acc=99; sleep 999 & wait"
    job = katib.tf_job(BARE_IMAGE, PS=["sh", "-c", serves], Worker=["echo", f"acc={katib.RATE}"])
    labels = {"training.kubeflow.org/replica-type": "worker"}
    text = katib.experiment(job, primaryContainerName="tensorflow", primaryPodLabels=labels)
    assert scores(project, namespace, text) == [(1, 1), (2, 2)]
    namespace.assert_nothing_left()
