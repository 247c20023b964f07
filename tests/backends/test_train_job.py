"""TrainJob trials, without a cluster. tests/clusters has the rest."""

import contextlib
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from hpt_orchestrator.backends.kubernetes import preflight, removal
from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.kinds import KINDS, run_once
from hpt_orchestrator.backends.kubernetes.kinds.outlook import BY_CONDITION
from hpt_orchestrator.model.errors import InputError
from tests.support.kube import job_set, pod, runtime_patch, train_job
from tests.support.studies import make_study

BUILT = {"kind": "TrainJob", "image": "train:1"}


def pods_of(job):
    ours = job["spec"]["runtimePatches"][-1]["trainingRuntimeSpec"]["template"]["spec"]
    return {one["name"]: one["template"]["spec"]["template"] for one in ours["replicatedJobs"]}


def mounts_of(node):
    sources = {volume["name"]: volume for volume in node["spec"]["volumes"]}
    mounts = node["spec"]["containers"][0]["volumeMounts"]
    return {mount["mountPath"]: sources[mount["name"]] for mount in mounts}


def test_built_job_has_everything_that_the_study_asks_for(dry_run):
    settings = {
        **BUILT,
        "queue": "team",
        "labels": {"size": 1},
        "service_account": "trainer",
        "pull_secrets": ["pull"],
        "checkpoint_claim": "runs",
    }
    (job,) = dry_run(
        command=["torchrun", "train.py", "{{word}}"],
        parameters={"word": "$(HOME)"},
        resources={"gpus": 2, "nodes": 3},
        kubernetes=settings,
    )
    trainer, pod = job["spec"]["trainer"], pods_of(job)["node"]
    assert job["spec"]["runtimeRef"]["name"] == "torch-distributed"
    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "team"
    assert (trainer["image"], trainer["numNodes"], trainer["numProcPerNode"]) == ("train:1", 3, 2)
    assert trainer["args"] == ["torchrun", "train.py", "$$(HOME)"]
    assert trainer["resourcesPerNode"]["limits"] == {"nvidia.com/gpu": "2"}
    names = [variable["name"] for variable in trainer["env"]]
    assert {"HPT_TRIAL", "RANK", "WORLD_SIZE", "MASTER_ADDR"} <= set(names)
    assert not [name for name in names if name.startswith("PET_")]  # Trainer refuses those.
    assert pod["metadata"]["labels"].items() >= {"size": "1", "hpt/trial": "0"}.items()
    assert pod["spec"]["serviceAccountName"] == "trainer"
    assert pod["spec"]["imagePullSecrets"] == [{"name": "pull"}]
    mounts = mounts_of(pod)
    assert mounts["/dev/shm"]["emptyDir"] == {"medium": "Memory"}
    assert [m for m in mounts.values() if m.get("persistentVolumeClaim") == {"claimName": "runs"}]


@pytest.mark.parametrize(
    ("runtime", "expected"),
    [("mine", "ClusterTrainingRuntime"), ("trainingruntime/mine", "TrainingRuntime")],
)
def test_runtime_alone_makes_it_a_train_job_with_the_runtimes_image(dry_run, runtime, expected):
    (job,) = dry_run(kubernetes={"runtime": runtime})
    assert (job["kind"], job["spec"]["runtimeRef"]) == (
        "TrainJob",
        {"name": "mine", "kind": expected},
    )
    assert "image" not in job["spec"]["trainer"]


@pytest.mark.parametrize(("grace", "expected"), [("30s", None), ("2m", 120)])
def test_field_that_trainer_2_2_0_lacks_is_sent_only_if_it_is_needed(dry_run, grace, expected):
    (job,) = dry_run(kubernetes=BUILT, stop_grace=grace)
    assert pods_of(job)["node"]["spec"].get("terminationGracePeriodSeconds") == expected


def test_template_keeps_its_own_patches_and_loses_kueues(dry_run):
    own = runtime_patch(
        "team.example/data",
        tolerations=[{"key": "gpu"}],
        volumes=[
            {"name": "data", "persistentVolumeClaim": {"claimName": "runs"}},
            {"name": "shm", "emptyDir": {"sizeLimit": "1Gi"}},
        ],
        containers=[{"name": "node", "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}]}],
    )
    admitted = runtime_patch("kueue.x-k8s.io/manager", nodeSelector={"flavor": "spot"})
    template = train_job(
        spec={"suspend": True, "runtimePatches": [own, admitted]},
        command=["train", "{{word}}"],
        numNodes="{{n}}",
    )
    settings = {
        "template": template,
        "checkpoint_claim": "runs",
        "pod": {"tolerations": [{"key": "spot"}]},
    }
    (job,) = dry_run(command=None, parameters={"n": 2, "word": "$$"}, kubernetes=settings)
    spec, pod = job["spec"], pods_of(job)["node"]
    assert (spec["trainer"]["command"], spec["trainer"]["numNodes"]) == (["train", "$$$$"], 2)
    assert spec["runtimePatches"][:-1] == [own]
    assert "suspend" not in spec
    assert pod["spec"]["tolerations"] == [{"key": "gpu"}, {"key": "spot"}]
    assert [volume["name"] for volume in mounts_of(pod).values()] == ["data"]


def test_named_checkpoint_folder_is_not_hidden_by_a_volume_of_ours(dry_run):
    (job,) = dry_run(kubernetes=BUILT, checkpoints={"dir": "/workspace/runs"})
    assert not [path for path in mounts_of(pods_of(job)["node"]) if path.startswith("/workspace")]


def test_launcher_of_an_mpi_runtime_leads_and_gets_no_rank_from_us(dry_run):
    (job,) = dry_run(kubernetes={**BUILT, "primary": "launcher"}, resources={"nodes": 2})
    assert list(pods_of(job)) == ["launcher", "node"]
    assert "RANK" not in [variable["name"] for variable in job["spec"]["trainer"]["env"]]


def test_job_whose_runtime_sets_the_number_of_nodes_is_not_judged_by_its_quickest_node():
    assert KINDS["TrainJob"].outlook(train_job()).successes_needed == BY_CONDITION
    assert KINDS["TrainJob"].outlook(train_job(numNodes=2)).successes_needed == 2


def test_checkpoints_are_removed_as_the_user_who_wrote_them():
    pod = {"securityContext": {"runAsUser": 1000}}
    settings = {**BUILT, "checkpoint_claim": "runs", "pod": pod}
    study, sent = make_study(backend="kubernetes", kubernetes=settings), []
    api = SimpleNamespace(request=lambda method, path, job: sent.append(job))
    removal.start(api, "ml", study, "s-1", None, ["/hpt/checkpoints/s-1/trial-2"])
    spec = sent[0]["spec"]["template"]["spec"]
    (container,) = spec["containers"]
    assert (container["image"], container["volumeMounts"][0]["subPath"]) == ("train:1", "s-1")
    assert spec["securityContext"]["runAsUser"] == 1000
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({**BUILT, "env_from": [{"secret": "a"}]}, "env_from: a TrainJob has no field"),
        ({**BUILT, "image_pull_policy": "Never"}, "image_pull_policy: a TrainJob has no field"),
        ({**BUILT, "pod": {"priorityClassName": "a"}}, "priorityClassName: a TrainJob has no"),
        ({**BUILT, "container": "main"}, "trains in the container node"),
        ({**BUILT, "min_nodes": 1}, "shapes a PyTorchJob"),
        ({**BUILT, "succeeded": "Done"}, "knows how to read a TrainJob"),
        ({**BUILT, "runtime": "a/b"}, "must be NAME, or TrainingRuntime/NAME"),
        ({"kind": "Job", "image": "a", "runtime": "a"}, "shapes a TrainJob"),
        ({"template": train_job(spec={"runtimeRef": {}})}, "needs spec.runtimeRef.name"),
        ({"template": train_job(spec={"podTemplateOverrides": []})}, "before Trainer 2.2"),
    ],
)
def test_what_a_train_job_cannot_do_is_refused_with_the_fix(settings, words):
    with pytest.raises(InputError, match=words):
        make_study(backend="kubernetes", kubernetes=settings)


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        ('strict decoding error: unknown field "spec.runtimePatches"', "older than 2.2"),
        ('unknown field "spec.runtimePatches[0].terminationGracePeriodSeconds"', "stop_grace: 30s"),
        ("", "no ClusterTrainingRuntime called torch-distributed"),
    ],
)
def test_trainer_that_cannot_run_the_study_is_named(api_server, refusal, words):
    api_server.refusals["POST", "trainjobs"] = {"code": 400, "message": refusal}
    with pytest.raises(InputError, match=words):
        preflight.check(Api(None), "ml", make_study(backend="kubernetes", kubernetes=BUILT))


@pytest.mark.parametrize(
    ("folder", "words"),
    [("/runs/a", None), ("/scratch", "mounts no volume"), ("/other", "mounts no")],
)
def test_stated_checkpoint_folder_must_be_on_a_lasting_volume_of_the_runtime(
    api_server, folder, words
):
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("runs", "scratch")]
    template = pod(None, "node", volumeMounts=mounts)
    template["spec"]["volumes"] = [{"name": "runs", "nfs": {}}, {"name": "scratch", "emptyDir": {}}]
    spec = job_set(node=template)["spec"]
    step = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
    spec["replicatedJobs"][0]["template"]["metadata"] = {"labels": step}
    runtime = {"metadata": {"name": "mine"}, "spec": {"template": {"spec": spec}}}
    api_server.put("trainingruntimes", runtime)
    settings = {"runtime": "TrainingRuntime/mine"}
    study = make_study(backend="kubernetes", kubernetes=settings, checkpoints={"dir": folder})
    with pytest.raises(InputError, match=words) if words else contextlib.nullcontext():
        assert preflight.check(Api(None), "ml", study) == []


def test_config_map_that_varies_is_refused_if_only_a_runtime_could_read_it(api_server):
    varying = {"kind": "ConfigMap", "metadata": {"name": "script"}, "data": {"run": "{{x}}"}}
    settings = {"template": [train_job(command=["a"]), varying]}
    study = make_study(backend="kubernetes", parameters={"x": [1, 2]}, kubernetes=settings)
    with pytest.raises(InputError, match="ConfigMap script holds a placeholder"):
        preflight.check(Api(None), "ml", study)


def test_cluster_without_pytorch_jobs_says_what_it_has(api_server):
    api_server.refusals["GET", "pytorchjobs"] = {"code": 404}
    api_server.served = {"batch/v1": ["jobs"], "trainer.kubeflow.org/v1alpha1": ["trainjobs"]}
    study = make_study(backend="kubernetes", kubernetes={"image": "train:1"})
    with pytest.raises(
        InputError, match=r"It has TrainJobs and Jobs. Set kubernetes.kind: TrainJob"
    ):
        preflight.check(Api(None), "ml", study)


@pytest.fixture
def container(tmp_path):
    """Start a wrapped command as the kubelet would, with the same volume each time."""
    started = []

    def start(*command, workdir=None):
        trainer = {"command": list(command)}
        run_once.wrap(trainer, workdir, once=True)
        words = [word.replace("$$", "$") for word in (*trainer["command"], *trainer["args"])]
        words[2] = words[2].replace(run_once.VOLUME.path, str(tmp_path))
        started.append(subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.stdout.close()


def test_restarted_container_keeps_the_exit_code_and_does_not_train_again(container, tmp_path):
    (tmp_path / "a b's").mkdir()
    (tmp_path / "held").touch()
    runs = [container("sh", "-c", "pwd; exit 3", workdir=f"{tmp_path}/a b's")]
    assert runs[0].wait() == 3
    runs.append(container("sh", "-c", "pwd; exit 4"))
    assert runs[1].wait() == 3
    assert [run.stdout.read() for run in runs] == [f"{tmp_path}/a b's\n", ""]


def test_sigterm_reaches_the_command_and_its_own_exit_code_counts(container):
    script = (
        "import signal, sys, time\n"
        "signal.signal(signal.SIGTERM, lambda *_: (time.sleep(0.1), sys.exit(7)))\n"
        "print('ready', flush=True); time.sleep(60)"
    )
    run = container(sys.executable, "-c", script)
    assert run.stdout.readline() == "ready\n"
    run.send_signal(signal.SIGTERM)
    assert run.wait() == 7
