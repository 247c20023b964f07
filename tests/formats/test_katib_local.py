"""A Katib Experiment means the same here as in a cluster."""

import subprocess

import hypertune
import pytest

from hpt_orchestrator.engine.reports.collection import check_paths
from hpt_orchestrator.engine.reports.sources.text import TextSource
from tests.support import katib
from tests.support.katib import RATE
from tests.support.sources import drain, values
from tests.support.studies import argv


def experiment(container, collector=None, path=None, **file):
    pod = {"spec": {"containers": [{"name": "main", "image": "train:1", **container}]}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": pod}}
    return katib.experiment(
        job, collector=collector and katib.collector_spec(collector, path, **file)
    )


@pytest.mark.parametrize("flags", [{"backend": "local"}, {"settings": ["backend=local"]}])
def test_variables_are_filled_in_as_kubernetes_does(check, tmp_path, flags):
    env = [
        {"name": "LR", "value": RATE},
        {"name": "TAG", "value": "$(P_DATA)-$(LR)-$(LATER)"},
        {"name": "LATER"},
        {"name": "SET", "valueFrom": {"configMapKeyRef": {"name": "c", "key": "DATA"}}},
        {"name": "WHERE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
        {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
    ]
    container = {
        "command": ["train", "$(TAG)", "$$(LR)"],
        "args": ["$(SET)/$(WHERE)/$(KATIB_TRIAL_NAME)"],
        "env": env,
        "envFrom": [{"prefix": "P_", "configMapRef": {"name": "c"}}],
        "workingDir": str(tmp_path.parent),
    }
    config_map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {DATA: mnist}}"
    study = check(f"{experiment(container)}\n---\n{config_map}", to_run=True, **flags)
    assert argv(study, {"lr": 2}) == ["train", "mnist-2-$(LATER)", "$(LR)", "mnist/default/e-3"]
    assert (study.env["LATER"], study.workdir) == ("", str(tmp_path.parent))
    assert any("only a cluster has KEY" in note for note in study.notes)


@pytest.mark.parametrize(
    "command",
    [
        [f"echo --lr {RATE}"],
        ["echo", f"--lr {RATE}$UNSET"],
        ["true", "-c", "conf", "&&", "echo", "--lr", RATE],
        ["echo", "--lr", RATE, "|", "cat"],
        ["sh", "-c", "echo", "--lr", RATE],
    ],
)
@pytest.mark.parametrize("backend", ["local", None])
def test_command_that_relies_on_katibs_shell_gets_one(check, command, backend):
    study = check(experiment({"command": command}), backend=backend)
    assert subprocess.check_output(argv(study, {"lr": 2})) == b"--lr 2\n"


@pytest.mark.parametrize(
    ("command", "collector"),
    [
        (["train", "--lr 1", "&&", "$HOME"], "Push"),
        (["train", "--prompt", "costs $USD now"], None),
        (["train", "dir=${now:%H}", "b=${a}"], None),
        (["train", "--out=$HOME", '{"a": 1}'], None),
        (["train", "--extra", "--fast 1", "--sep", "|", "--op", ">"], None),
        (["bash", "-ec", "train --out $HOME"], None),
        (["sh", "-c", 'train "$0"', "a b"], None),
    ],
)
def test_arguments_that_a_shell_would_spoil_arrive_whole(check, command, collector):
    study = check(experiment({"command": command}, collector), backend="local")
    assert argv(study, {"lr": 2}) == command


def test_variable_is_filled_in_if_the_pod_has_it_and_gets_a_note_if_not(check):
    container = {"command": ["echo", f"$DATA/{RATE}"]}
    study = check(experiment({**container, "env": [{"name": "DATA", "value": "/d"}]}))
    assert subprocess.check_output(argv(study, {"lr": 2}), env={"DATA": "/d"}) == b"/d/2\n"
    assert any("passed as it stands" in note for note in check(experiment(container)).notes)


def test_typed_command_stands_for_the_images_entrypoint(check):
    study = check(experiment({"args": [f"--lr={RATE}"]}), backend="local", command=["train"])
    assert argv(study, {"lr": 2}) == ["train", "--lr=2"]


@pytest.mark.parametrize(
    ("collector", "path", "given", "passed", "read"),
    [
        ("File", "/katib/m.log", "--log=/katib/m.log", "--log=/runs/3/m.log", "/m.log"),
        ("File", "/katib/m.log", "--dir=/katib/", "--dir=/runs/3/", "/m.log"),
        ("TensorFlowEvent", "/tb-logs/", "/tb-logs", "/runs/3", ""),
        ("TensorFlowEvent", "/tb-logs/test", "/tb-logs", "/runs/3", "/test"),
    ],
)
def test_each_trial_has_a_metrics_path_of_its_own(check, collector, path, given, passed, read):
    text = experiment({"command": ["/katib/train", given]}, collector, path)
    study = check(text, backend="local")
    assert argv(study, {}) == ["/katib/train", passed]
    assert study.collectors[0].path == "{{trial.checkpoint_dir}}" + read
    assert (study.parallel, check_paths(study, 3)) == (3, [])


def test_trials_take_turns_at_a_path_that_only_the_script_knows(check):
    study = check(experiment({"command": ["train"]}, "File", "/katib/m.log"), backend="local")
    assert (study.parallel, study.collectors[0].path) == (1, "/katib/m.log")


@pytest.mark.parametrize("backend", ["local", None])
def test_json_file_from_hypertune_gives_each_report_once(check, tmp_path, monkeypatch, backend):
    text = experiment({"command": ["train", "/katib/m"]}, "File", "/katib/m", format="JSON")
    collectors = check(text, backend=backend).collectors
    file, log = tmp_path / "m", tmp_path / "log"
    monkeypatch.setenv("CLOUD_ML_HP_METRIC_FILE", str(file))
    sources = [TextSource(file if one.path else log, [one], "acc") for one in collectors]
    tuner, records = hypertune.HyperTune(), []
    for step in range(1, 106):  # The file holds the last 100.
        tuner.report_hyperparameter_tuning_metric("acc", step / 2, step)
        with log.open("ab") as stream:  # In a Pod the file is a link to the log.
            stream.write(file.read_bytes())
        records += [record for source in sources for record in drain(source, ended=False)]
    assert values(records) == [("acc", step, step / 2) for step in range(1, 106)]
    assert len({record[:2] for record in records}) == 105


def test_experiment_is_no_plain_process_on_kubernetes_however_that_is_spelt(check):
    text = experiment({"command": ["train", "/katib/m"]}, "File", "/katib/m")
    assert check(text, backend="Kubernetes").long_form == check(text).long_form
