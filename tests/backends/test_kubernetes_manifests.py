"""What the Kubernetes back end does without a cluster. tests/clusters has the rest."""

import json
import os
import shlex
import subprocess
import sys
from types import SimpleNamespace

import pytest

from hpt_orchestrator.backends.kubernetes import removal
from hpt_orchestrator.backends.kubernetes.log_cursor import LogCursor
from hpt_orchestrator.formats.annotated import read_annotated
from hpt_orchestrator.model.errors import InputError
from tests.support.kube import pod, pytorch_job, ray_job
from tests.support.studies import make_study


def test_built_job_has_everything_that_the_study_asks_for(dry_run):
    settings = {
        "namespace": "ml",
        "image": "train:1",
        "queue": "team",
        "labels": {"size": 1},
        "annotations": {"lr": "{{lr}}"},
        "service_account": "trainer",
        "pull_secrets": ["pull"],
        "env_from": [{"secret": "keys"}],
    }
    (job,) = dry_run(
        command="python train.py {{args}}",
        parameters={"lr": 1e-5, "word": "y"},
        env={"LR": "{{lr}}", "WORD": "{{word}}"},
        resources={"gpus": 2, "cpus": 0.5, "memory": "8Gi", "nodes": 3},
        kubernetes=settings,
    )
    metadata, roles = job["metadata"], job["spec"]["pytorchReplicaSpecs"]
    assert (metadata["namespace"], metadata["annotations"]["lr"]) == ("ml", "1e-05")
    assert metadata["labels"].items() >= {"size": "1", "kueue.x-k8s.io/queue-name": "team"}.items()
    assert {role: spec["replicas"] for role, spec in roles.items()} == {"Master": 1, "Worker": 2}
    for role in roles.values():
        spec = role["template"]["spec"]
        (container,) = spec["containers"]
        assert (spec["serviceAccountName"], spec["imagePullSecrets"]) == (
            "trainer",
            [{"name": "pull"}],
        )
        assert container["command"] == ["/bin/sh", "-c", "exec python train.py --lr=1e-05 --word=y"]
        assert container["env"][:2] == [
            {"name": "LR", "value": "1e-05"},
            {"name": "WORD", "value": "y"},
        ]
        assert container["envFrom"] == [{"secretRef": {"name": "keys"}}]
        assert container["resources"]["requests"] == {
            "nvidia.com/gpu": "2",
            "memory": "8Gi",
            "cpu": "0.5",
        }


def test_template_keeps_what_is_the_users_and_loses_what_is_the_originals(dry_run):
    template = pod(["train"], image="train:{{n}}")
    template["spec"]["tolerations"] = [{"key": "gpu", "operator": "Exists"}]
    metadata = {
        "name": "old",
        "uid": "1",
        "labels": {"team": "a", "argocd.argoproj.io/instance": "x"},
    }
    policy = {"runPolicy": {"suspend": True, "ttlSecondsAfterFinished": 0, "backoffLimit": 0}}
    original = pytorch_job(metadata, policy, Worker={"replicas": "{{n}}", "template": template})
    (job,) = dry_run(command=None, parameters={"n": 2}, kubernetes={"template": original})
    worker = job["spec"]["pytorchReplicaSpecs"]["Worker"]
    spec = worker["template"]["spec"]
    assert (worker["replicas"], spec["containers"][0]["image"]) == (2, "train:2")
    assert spec["tolerations"] == template["spec"]["tolerations"]
    assert job["spec"]["runPolicy"] == {"cleanPodPolicy": "Running"}
    assert "uid" not in job["metadata"]
    assert [label for label in job["metadata"]["labels"] if not label.startswith("hpt/")] == [
        "team"
    ]


def test_fraction_of_a_gpu_is_refused_unless_the_study_names_the_resource(dry_run):
    with pytest.raises(InputError, match="MIG or time-slicing"):
        dry_run(resources={"gpus": 0.25}, kubernetes={"image": "a"})
    (job,) = dry_run(resources={"gpus": 0.25}, kubernetes={"image": "a", "gpu_resource": "a/slice"})
    assert '"limits": {"a/slice": "1"}' in json.dumps(job)


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ({"kind": "TFJob"}, "is 'TFJob', but a template holds one job"),
        (pytorch_job(Chief={"template": pod([])}), "must have a Master, a Worker or both"),
        (pytorch_job(Worker={"template": pod([], name="main")}), "needs a container named pytorch"),
        (pytorch_job(Worker={"template": pod(["{{rat}}"])}), "Did you mean rate"),
        (pytorch_job(Worker={"template": pod("train")}), "command: must be a list"),
        (pytorch_job(Worker={"template": pod([], env=[{"name": []}])}), "name: must be text"),
        (ray_job(None), "its head needs a container"),
        (ray_job(pod([]), clusterSelector={"ray.io/cluster": "a"}), "use backend: ray"),
        (ray_job(pod([]), submitterPodTemplate=pod(["sh"])), "with no command"),
        (ray_job(pod([]), runtimeEnvYAML="env_vars: {A: {{rate}}}"), "needs quotes here"),
        (ray_job(pod([]), runtimeEnvYAML='pip: ["a=={{rate}}"]'), "only in env_vars"),
        (ray_job(pod([]), entrypoint="echo `{{rate}}`"), "backticks"),
    ],
)
def test_bad_template_is_refused_with_its_place(template, words):
    with pytest.raises(InputError, match=words):
        make_study(parameters={"rate": 1}, kubernetes={"template": template})


@pytest.mark.parametrize("join", [shlex.join, subprocess.list2cmdline])
def test_ray_jobs_command_survives_the_submitter_and_either_ray_client(dry_run, join):
    word = "a $(HOME) $$ `id` '\" ;"
    (job,) = dry_run(
        command="echo {{word}}",
        parameters={"word": word},
        resources={"gpus": 1, "nodes": 3},
        kubernetes={"kind": "RayJob", "image": "ray:1"},
    )
    cluster = job["spec"]["rayClusterSpec"]
    (head,) = cluster["headGroupSpec"]["template"]["spec"]["containers"]
    assert (cluster["workerGroupSpecs"][0]["replicas"], head.get("command")) == (2, None)
    variables = {one["name"]: one["value"].replace("$$", "$") for one in head["env"]}
    assert not set("$`") & set(job["spec"]["entrypoint"])
    path = f"{os.path.dirname(sys.executable)}:{os.defpath}"
    line = join(shlex.split(job["spec"]["entrypoint"]))
    printed = subprocess.check_output(line, shell=True, env={**variables, "PATH": path}, text=True)
    assert printed == f"{word}\n"


@pytest.mark.parametrize("key", ["succeeded", "failed", "primary"])
def test_ray_job_says_that_it_ignores_the_keys_of_other_kinds(key):
    settings = {"kind": "RayJob", "image": "ray:1", "failed": "Failed"}
    assert not make_study(backend="kubernetes", kubernetes=settings).notes
    (note,) = make_study(backend="kubernetes", kubernetes={**settings, key: "Other"}).notes
    assert f"kubernetes.{key}: has no effect" in note


def test_ray_job_template_cannot_leak_its_cluster(dry_run):
    template = ray_job(
        pod(None, image="ray:1"),
        entrypoint="train",
        runtimeEnvYAML="pip: [a]\nenv_vars: {RATE: 1e-05, LR: '{{lr}}', MODE: old}",
        jobId="old",
        submissionMode="HTTPMode",
        ttlSecondsAfterFinished=600,
        deletionStrategy={"onFailure": {"policy": "DeleteNone"}},
    )
    keys = {"parameters": {"lr": 0.5}, "env": {"MODE": "new"}}
    (job,) = dry_run(command=None, kubernetes={"template": template}, **keys)
    spec = job["spec"]
    assert (spec["shutdownAfterJobFinishes"], spec["submissionMode"]) == (True, "K8sJobMode")
    assert not spec.keys() & {"jobId", "ttlSecondsAfterFinished", "deletionStrategy"}
    assert json.loads(spec["runtimeEnvYAML"]) == {"pip": ["a"], "env_vars": {"RATE": "1e-05"}}
    (head,) = spec["rayClusterSpec"]["headGroupSpec"]["template"]["spec"]["containers"]
    variables = {one["name"]: one["value"] for one in head["env"]}
    assert (variables["LR"], variables["MODE"]) == ("0.5", "new")


def test_label_stays_text_whatever_it_is_called(dry_run):
    settings = {"image": "a", "labels": {"replicas": "{{n}}"}}
    (job,) = dry_run(parameters={"n": 2}, kubernetes=settings)
    assert job["metadata"]["labels"]["replicas"] == "2"


@pytest.mark.parametrize("source", [{"nfs": {"path": "/"}}, {"emptyDir": {}}])
def test_checkpoints_are_removed_through_the_templates_own_volume_if_it_lasts(source):
    mount = {"name": "data", "mountPath": "/data"}
    template = pod(["train"], image="a", volumeMounts=[mount], resources={"limits": {"a/gpu": 1}})
    template["spec"]["volumes"] = [{"name": "data", **source}]
    settings = {"template": pytorch_job(Worker={"template": template})}
    study = make_study(backend="kubernetes", kubernetes=settings, checkpoints={"dir": "/data/$x"})
    sent = []
    api = SimpleNamespace(request=lambda method, path, job: sent.append(job))
    removal.start(api, "ml", study, "s-1", None, ["/data/$x/s-1/trial-2"])
    assert len(sent) == ("nfs" in source)
    for job in sent:
        (container,) = job["spec"]["template"]["spec"]["containers"]
        assert container["command"] == ["rm", "-rf", "--", "/data/$$x/s-1/trial-2"]
        assert container["volumeMounts"] == [mount]
        assert "gpu" not in json.dumps(job)


def annotated(key, text):
    metadata = {"name": "job", "namespace": "ml", "uid": "12345678", "annotations": {key: text}}
    return read_annotated(pytorch_job(metadata, Worker={"template": pod(["train"], image="a")}))


def test_zenith_annotation_keeps_its_own_meaning(dry_run):
    config = {
        "variables": [
            {"name": "lr", "type": "float", "range": [1, 2], "step": 0.5},
            {"name": "size", "type": "int", "range": [8, 8], "log": True, "target_env": "N"},
        ],
        "objective": {"name": "loss", "regex": r"Loss: (\S+)", "selector": "max"},
        "custom_patches": {"spec": {"nprocPerNode": "4"}},
    }
    study = annotated("zenith-tune/optimization-config", json.dumps(config))
    assert [str(p.domain) for p in study.space.parameters] == [
        "float from 1.0 to 2.0",
        "int from 8 to 8",
    ]
    assert (study.trials, str(study.objective), study.settings.keep_jobs) == (
        10,
        "minimize loss (max)",
        True,
    )
    (job,) = dry_run(study)
    variables = job["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0][
        "env"
    ]
    values = {variable["name"]: variable.get("value") for variable in variables}
    assert values["ZENITH_TUNE_PARAMS_LABEL"] == f"lr={values['LR']},size={values['N']}"
    assert job["spec"]["nprocPerNode"] == "4"
    assert "zenith" not in json.dumps(job["metadata"])


@pytest.mark.parametrize(
    "text", ["backend: local", "kubernetes: {namespace: other}", "kubernetes: {context: other}"]
)
def test_annotation_cannot_leave_its_jobs_namespace(text):
    with pytest.raises(InputError, match=r"^hpt/study:1: .* Remove"):
        annotated("hpt/study", text)


@pytest.mark.parametrize("cut", range(7))
def test_log_that_is_read_again_gives_each_line_once(cut):
    # Out of order, as stdout and stderr can be, and with one stamp on several lines.
    stamps = (1, 3, 2, 2, 2, 4)
    lines = [b"2026-01-02T03:04:05.00000000%dZ %d\n" % (stamp, n) for n, stamp in enumerate(stamps)]
    cursor = LogCursor()
    taken = [cursor.take(line) for line in lines[:cut]]
    if cut:
        cursor = LogCursor.from_bytes(cursor.to_bytes())
        assert cursor.rewind() == "2026-01-02T03:04:03Z"
    taken += filter(None, map(cursor.take, lines))
    assert taken == [b"%d\n" % n for n in range(6)]
