"""From Hydra's overrides and the plugins' settings to a study, in this process."""

import json
import sys
from types import SimpleNamespace

import hydra
import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from hpt.hydra import returned_metrics
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.multirun import spaces, studies
from hpt_orchestrator.multirun.commands import job_command
from hpt_orchestrator.multirun.settings import Settings


@pytest.fixture
def build(monkeypatch):
    monkeypatch.setattr(sys, "orig_argv", ["python", "train.py", "-m"])

    def built(*sweeps, launcher=(), sweeper=None):
        lines = ["hydra/launcher=hpt", "hydra/sweeper=hpt"]
        lines += [f"++hydra.launcher.{line}" for line in launcher]
        lines += [f"++hydra.sweeper.{line}" for line in sweeper or ()]
        with hydra.initialize(version_base="1.3", job_name="train"):
            config = hydra.compose(overrides=lines, return_hydra_config=True)
        blocks = [config.hydra.launcher, *([] if sweeper is None else [config.hydra.sweeper])]
        settings = Settings(*(OmegaConf.to_container(block, resolve=True) for block in blocks))
        overrides = OverridesParser.create().parse_overrides([*sweeps])
        sweep = spaces.of_arguments(overrides, settings["repeats"])
        return studies.build(config, settings, sweep, 0, {})

    return built


def test_submitits_settings_become_the_slurm_block(build):
    settings = "partition='a,b' timeout_min=90 gpus_per_node=2 cpus_per_task=4 mem_gb=16 nodes=2"
    settings += " tasks_per_node=2 qos=q mem_per_gpu=1G max_num_timeout=3 setup=[true_]"
    settings += " additional_parameters={mail_type:END,exclusive:true,account:lab}"
    study = build("x=1,2", launcher=[*settings.split(), "signal_delay_s=9", "name=fit"])
    spec = json.loads(study.long_form)
    assert (study.backend, study.parallel, study.name[:4]) == ("slurm", 256, "fit-")
    assert spec["resources"] == {"gpus": 2, "cpus": 4, "memory": "16Gi", "nodes": 2}
    assert spec["slurm"] == {
        "partition": "a,b",
        "time": "1:30:00",
        "qos": "q",
        "account": "lab",
        "setup": ["true_"],
        "resume_on_timeout": 3,
        "options": {
            "mem-per-gpu": "1G",
            "ntasks-per-node": "2",
            "mail-type": "END",
            "exclusive": True,
        },
    }


@pytest.mark.parametrize(
    ("settings", "backend"),
    [([], "local"), (["gres=gpu:1"], "slurm"), (["partition=a", "backend=local"], "local")],
)
def test_nothing_trains_on_a_login_node_unless_asked(build, settings, backend):
    assert build("x=1,2", launcher=settings).backend == backend


def test_sweep_expressions_become_a_space(build):
    study = build(
        "+a.lr=tag(log,interval(1e-5,1e-1))",
        "b=int(interval(1,8))",
        "c=range(0,10,3)",
        "d=range(1,0,-0.25)",
        "e=overridden",
        "e=choice(1,0.5,x,inf,[1,2])",
        "db@main=a,b",
        "seed=range(3)",
        sweeper=["repeats=[seed]", "direction=[minimize,maximize]", "study={retries:2}"],
    )
    assert {p.name: p.describe() for p in study.space.parameters} == {
        "a.lr": "float from 1e-05 to 0.1, log scale",
        "b": "int from 1 to 8",
        "c": "int from 0 to 9 in steps of 3",
        "d": "float from 0.25 to 1.0 in steps of 0.25",
        "e": 'one of 1, 0.5, "x", "inf", "[1,2]"',
        "db_main": 'one of "a", "b"',
    }
    assert {"+a.lr={{a.lr}}", "db@main={{db_main}}", "seed={{seed}}"} < set(study.command)
    assert [*map(str, study.objectives)] == ["minimize return_value.0", "maximize return_value.1"]
    assert (study.planned_trials, study.parallel, study.retries) == (60, 2, 2)


def test_a_launcher_runs_every_job_of_a_large_grid(build):
    study = build("a=range(20)", "b=range(20)", launcher=["metric=loss"])
    assert (study.sampler.name, study.planned_trials) == ("grid", 400)


@pytest.mark.parametrize("sampler", ["grid", "{name:grid}"])
def test_a_sweeper_runs_the_whole_grid_however_that_is_asked_for(build, sampler):
    assert build("a=range(20)", "b=range(20)", sweeper=[f"sampler={sampler}"]).planned_trials == 400


@pytest.mark.parametrize(
    ("sweep", "settings", "said"),
    [
        ("x=tag(log,interval(0,1))", {"sweeper": []}, "^x: .*log needs a min above 0"),
        ("x=range(3,1)", {"sweeper": []}, "this range is empty"),
        ("x=interval(0,1)", {"sweeper": ["repeats=x"]}, "a repeat takes a list"),
        ("x=1,2", {"sweeper": ["pruner=asha"]}, "comes too late to prune"),
        ("x=1,2", {"sweeper": ["sampler=tep"]}, "^hydra.sweeper.sampler: "),
        ("x=1,2", {"sweeper": ["direction=up"]}, "^hydra.sweeper.direction: "),
        ("x=1,2", {"sweeper": ["n_trials=0"]}, "^hydra.sweeper.n_trials: "),
        ("x=interval(0,1)", {"sweeper": ["n_trials=0", "max_failure_rate=0.5"]}, "n_trials: "),
        ("x=1,2", {"launcher": ["backend=slrum"]}, "^hydra.launcher.backend: .*mean slurm"),
        ("x=1,2", {"launcher": ["gpus_per_node=1.5"]}, "^hydra.launcher.gpus_per_node: "),
        ("x=1,2", {"launcher": ["tasks_per_node=2"]}, "only Slurm starts several tasks"),
        ("x=1,2", {"launcher": ["study={retrys:1}"]}, "^hydra.launcher.study: .*mean retries"),
        ("x=1,2", {"launcher": ["study={command:a}"]}, "comes from the sweep"),
    ],
)
def test_errors_name_the_setting(build, sweep, settings, said):
    with pytest.raises(InputError, match=said):
        build(sweep, **settings)


def test_jobs_that_are_no_grid_become_listed_points():
    jobs = [[f"seed={s}", f"a={a}", f"b={a * 2}", "c=x"] for s in (0, 1) for a in (1, 2)]
    sweep, _ = spaces.of_jobs(jobs, ["seed"])
    assert sweep.points == [{"a": 1, "b": 2}, {"a": 2, "b": 4}]
    assert (sweep.repeats, sweep.forms) == ({"seed": [0, 1]}, {"c": {"value": "x"}})
    with pytest.raises(InputError, match="max_batch_size"):
        spaces.of_jobs(jobs[:3], ["seed"])


@pytest.mark.parametrize(
    ("typed", "python", "start"),
    [
        ("-u -W ignore t.py -m -cn c", "/bin/py", "/bin/py -u -W ignore t.py -cn c x=1 hydra/la"),
        ("-m pkg.fit --multirun", "/bin/py", "/bin/py -m pkg.fit x=1 hydra/launcher=hpt hydra.v"),
        ("-m pkg.fit -m", None, "python -m pkg.fit x=1 hydra.verbose=true hydra.mode=RUN"),
        ("/venv/bin/fit -m", None, "fit x=1 hydra.verbose=true"),
    ],
)
def test_a_job_runs_the_typed_line_without_its_sweep(typed, python, start):
    settings = ["hydra/launcher=hpt", "hydra.sweeper.n_trials=3", "hydra.verbose=true"]
    settings.insert(1, "hydra.launcher.detach=true")
    command = job_command(
        [*typed.split(), "x=1,2", *settings], python, ["x=1,2"], settings, ["x=1"]
    )
    assert " ".join(command).startswith(start)


def test_only_an_unfinished_sweep_is_resumed():
    def name(**states):
        stored = {key.replace("_", "-"): SimpleNamespace(state=s) for key, s in states.items()}
        return studies.free_name("t", stored)

    assert name() == "t"
    assert name(t="succeeded", t_2="failed") == "t-3"
    assert name(t="succeeded", t_2="interrupted") == "t-2"


@pytest.mark.parametrize(
    ("value", "objectives", "metrics"),
    [
        (0.5, ["loss"], {"loss": 0.5}),
        (0.5, None, {"return_value": 0.5}),
        ((1, 2), ["a", "b"], {"a": 1, "b": 2}),
        ((1, object()), ["a"], {"return_value.0": 1}),
        ({"f1": 1, "path": "x"}, ["f1"], {"f1": 1}),
        ({"f1": 1}, None, {"return_value.f1": 1}),
        ("text", [], {}),
        (None, ["loss"], {}),
    ],
)
def test_returned_numbers_are_named(value, objectives, metrics):
    assert returned_metrics(value, objectives) == metrics
