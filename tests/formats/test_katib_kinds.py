"""A Katib Experiment whose trials are TrainJobs, TFJobs, MPIJobs or JobSets."""

import json
import subprocess

import pytest

from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.formats.study_writer import native_text
from hpt_orchestrator.model.errors import InputError
from tests.support.katib import RATE, experiment, mpi_job, tf_job
from tests.support.kube import job_set, pod, train_job
from tests.support.studies import argv
from tests.support.waiting import wait_for

ECHO = ["echo", f"--lr {RATE}"]
JOBS = {
    "TrainJob": train_job(command=ECHO, numNodes=2),
    "TFJob": tf_job(PS=["serve"], Worker=ECHO),
    "MPIJob": mpi_job(ECHO),
    "JobSet": job_set(
        loader=pod(["load"], "main", "train:1"), workers=pod(ECHO, "main", "train:1")
    ),
}
KUBEFLOW, JOB_SET = "training.kubeflow.org/", "jobset.sigs.k8s.io/"


def holds(name):
    return f'status.conditions.#(type=="{name}")#|#(status=="True")#'


@pytest.mark.parametrize("kind", JOBS)
@pytest.mark.parametrize("backend", ["local", None])
def test_leading_container_is_the_command_and_gets_katibs_shell(check, kind, backend):
    study = check(experiment(JOBS[kind]), to_run=True, backend=backend)
    assert subprocess.check_output(argv(study, {"lr": 2})) == b"--lr 2\n"
    assert check(native_text(study), to_run=True).long_form == study.long_form


@pytest.mark.parametrize(
    "text",
    [
        holds("Done"),
        'status.conditions.#(status == "True")#|#(type == "Done")',
        holds("Done") + "\n",
    ],
)
def test_conditions_become_their_types(check, text):
    keys = {"successCondition": text, "failureCondition": holds("Broken")}
    settings = KubernetesSettings.of(check(experiment(JOBS["JobSet"], **keys), to_run=True))
    assert (settings.succeeded, settings.failed) == ("Done", "Broken")


@pytest.mark.parametrize(
    "text",
    [
        'status.[@this].#(phase=="Failed")#',
        'status.conditions.#(type=="Succeeded")#|#(status=="False")#',
        'status.conditions.#(type=="Failed")#',
    ],
)
def test_condition_that_is_no_type_is_refused_unless_it_is_not_needed(check, text):
    file = experiment(JOBS["TFJob"], failureCondition=text)
    with pytest.raises(InputError, match=r"failureCondition: .*--set kubernetes.failed=TYPE"):
        check(file)
    assert KubernetesSettings.of(check(file, settings=["kubernetes.failed=Bad"])).failed == "Bad"
    assert check(file, to_run=True, backend="local")


@pytest.mark.parametrize("name", ["Failed", "Suspended"])
def test_train_job_cannot_be_given_another_success(check, name):
    assert check(experiment(JOBS["TrainJob"], successCondition=holds("Complete")), to_run=True)
    with pytest.raises(InputError, match="successCondition: hpt goes by the job's own"):
        check(experiment(JOBS["TrainJob"], successCondition=holds(name)))


@pytest.mark.parametrize(
    ("job", "labels", "primary", "noted"),
    [
        (tf_job(Chief=ECHO, Worker=ECHO), {KUBEFLOW + "job-role": "master"}, None, False),
        (tf_job(Chief=ECHO, Worker=ECHO), {KUBEFLOW + "replica-type": "worker"}, "worker", True),
        (tf_job(Chief=ECHO, Evaluator=ECHO), {"tf-replica-type": "evaluator"}, "evaluator", True),
        (tf_job(Chief=ECHO, PS=ECHO), {"part": "PS", KUBEFLOW + "replica-index": 0}, "ps", False),
        (JOBS["MPIJob"], {"mpi-job-role": "launcher"}, None, False),
        (JOBS["JobSet"], {JOB_SET + "replicatedjob-name": "loader"}, "loader", True),
        (JOBS["TrainJob"], {JOB_SET + "replicatedjob-name": "launcher"}, "launcher", False),
        (JOBS["TrainJob"], {"batch.kubernetes.io/job-completion-index": "0"}, None, False),
    ],
)
def test_primary_pod_labels_name_the_leading_role(check, job, labels, primary, noted):
    study = check(experiment(job, primaryPodLabels=labels), to_run=True)
    assert KubernetesSettings.of(study).primary == primary
    assert any("Pod alone" in note for note in study.notes) == noted


@pytest.mark.parametrize(
    "labels",
    [{"app": "x"}, {KUBEFLOW + "replica-index": "1"}, {KUBEFLOW + "replica-type": "chief"}],
)
def test_labels_of_no_roles_first_pod_are_refused(check, labels):
    file = experiment(JOBS["TFJob"], primaryPodLabels=labels)
    with pytest.raises(InputError, match=r"primaryPodLabels: .*--set kubernetes.primary=ROLE"):
        check(file)
    assert check(file, to_run=True, settings=["kubernetes.primary=PS"])
    assert check(file, to_run=True, backend="local")


def test_train_job_runs_here_as_one_node(check):
    env = [{"name": "LR", "value": RATE}]
    job = train_job(command=["torchrun"], args=["$(LR)"], env=env, numProcPerNode=2)
    study = check(experiment(job), to_run=True, backend="local")
    assert argv(study, {"lr": 2}) == ["torchrun", "2"]
    assert (study.env["PET_NNODES"], study.env["PET_NPROC_PER_NODE"]) == ("1", "2")


@pytest.mark.parametrize("typed", [False, True])
def test_train_jobs_metrics_file_leads_to_its_log_and_values_stay_data(check, tmp_path, typed):
    path = tmp_path / "metrics.log"
    script = f"echo {RATE} >{path}"
    job = train_job(command=["false"] if typed else ["sh", "-c", script])
    study = check(experiment(job, file=str(path)), to_run=True, command=[script] * typed)
    assert subprocess.check_output(argv(study, {"lr": "a;  b'"})) == b"a;  b'\n"
    assert f'"mountPath": "{tmp_path}"' in json.dumps(KubernetesSettings.of(study).template)


def test_number_of_nodes_may_be_tuned(check):
    job = train_job(command=ECHO, numNodes=RATE)
    labels = {JOB_SET + "replicatedjob-name": "node"}
    assert check(experiment(job, primaryPodLabels=labels), to_run=True)


def test_service_takes_a_local_study_whose_unused_template_it_could_not_launch(project):
    job = tf_job(Worker=ECHO)
    project.serve()
    for name, text in {
        "pods": experiment(job),
        "none": experiment(job).replace("containers", "steps"),
    }.items():
        (project.folder / "study.yaml").write_text(text)
        flags = ("--name", name, "--backend", "local")
        project.hpt("submit", "study.yaml", *flags, "--", "echo", f"acc={RATE}")
    wait_for(lambda: project.states("pods") + project.states("none") == ["succeeded"] * 4)
