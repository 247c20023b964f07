"""Advice ends a result, and its command does what it says when pasted into a shell."""

import json
import re
import shlex
import subprocess
from dataclasses import fields, replace

import pytest
from typer.testing import CliRunner

from hpt_orchestrator.cli.advice import reach
from hpt_orchestrator.cli.app import app
from hpt_orchestrator.cli.commands import run
from hpt_orchestrator.client import revision_steps
from hpt_orchestrator.client.advice import advise
from hpt_orchestrator.client.study import Study
from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.formats.study_reader import read_file, read_flags
from hpt_orchestrator.model.records import Version
from hpt_orchestrator.model.space import Range
from hpt_orchestrator.model.study import Lineage
from tests.support.project import OBJECTIVE
from tests.support.studies import make_study
from tests.web.stores import MadeUp

LR = {"min": 1e-4, "max": 0.01, "log": True}
WIDER = Range("float", 1e-4, 0.1, log=True)
ODD = """it's "$(touch x)" \\ é"""
SWEEP = """\
program: train.py
method: random
metric: {name: score, goal: maximize}
run_cap: 12
parameters:
  lr: {min: 0.0001, max: 0.01, distribution: log_uniform_values}
"""


def paste(project, printed):
    (line,) = re.findall(r"^  ((?:cd .* && )?hpt .*--revise.*)$", printed, re.M)
    done = subprocess.run(
        line, shell=True, cwd=project.folder, env=project.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_pasted_command_widens_the_search_until_the_best_is_inside(project):
    project.study(
        'hpt.report_metric("score", -abs(hpt.params()["width"] - 250))',
        parameters={"width": [32, 64, 128]},
        parallel=3,
    )
    printed = project.run("--name", ODD).stdout
    assert "Make the change in study.yaml too" in printed
    assert printed.endswith("--revise --set 'parameters.width=[32,64,128,256]' --trials 4\n")
    (advice,) = project.json("best")["advice"]
    assert printed.endswith(f"  {advice['command']}\n")
    assert "edge" not in paste(project, paste(project, printed))
    assert [t.params["width"] for t in project.trials(ODD)[3:]] == [256, 512]
    shown = project.hpt("show").stdout
    assert "Version 3, from trial 4 on\n  width: was one of 32, 64, 128, 256; now" in shown
    assert "edge" not in shown


@pytest.fixture
def finished(project, monkeypatch):
    """Stores a study whose score rises with each parameter, and returns its advice."""
    monkeypatch.chdir(project.folder)

    def write(study, top=1.0, **record):
        made = MadeUp(study)
        made.record = replace(made.record, **record)
        for at in range(12):
            share = top * (at / 11) ** 0.5
            params = {p.name: p.domain.min * 100**share for p in study.space.parameters}
            made.add({name: min(value, 0.05) * 0.999 for name, value in params.items()}, [at])
        project.store(made)
        return Study(project.client, study.name).advice

    return write


class _Reached(Exception):
    pass


def read_by(line, monkeypatch):
    """Return the study that `hpt run` would revise, given that line."""

    def stop(study, *_, revise, **__):
        assert revise
        raise _Reached(study)

    monkeypatch.setattr(run, "run_here", stop)
    monkeypatch.setattr("sys.argv", shlex.split(line))
    with pytest.raises(_Reached) as reached:
        CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    return reached.value.args[0]


def native(parameters, **keys):
    return json.dumps(
        {"command": "true", "objective": OBJECTIVE, "trials": 12, "parameters": parameters, **keys}
    )


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (native({"lr": LR}), {"settings": [f"env.A={ODD}", "trials=12"], "parallel": 3}),
        (native({"lr": LR}), {"command": ["echo", ODD, "--trials"], "pruner": "median"}),
        (native({"lr": {**LR, "max": 1e-3}}), {"settings": ["parameters.lr.max=0.01"]}),
        (native({"lr": 1}), {"parameters": ["lr=1e-4..0.01:log"], "trials": 12, "gpus": 0.5}),
        (native({"lr": LR}, local={"preload": True}), {"preload": False}),
        (native({"optim.lr": LR, "a/b-c": LR}), {}),
        (native({"optim": {"parameters": {"lr": LR}}}), {}),
        (native({"lr": LR, "lr.max": LR}), {}),
        (SWEEP, {}),
        (
            None,
            {
                "parameters": ["lr=1e-4..0.01:log"],
                "maximize": ["score"],
                "trials": 12,
                "command": ["echo {{lr}}"],
            },
        ),
    ],
    ids=[
        "--set",
        "--",
        "again",
        "-p",
        "--no-preload",
        "dotted",
        "nested",
        "lr.max",
        "W&B",
        "no file",
    ],
)
def test_command_changes_the_range_and_the_trials_and_nothing_else(
    project, finished, monkeypatch, text, flags
):
    (file := project.folder / "-my study.yaml").write_text(text or "")
    before = read_file(file, Overrides(**flags)) if text else read_flags(Overrides(**flags))
    (advice,) = finished(before)
    after = read_by(advice.command, monkeypatch)
    assert [one.domain for one in after.space.parameters] == [WIDER] * len(advice.parameters)
    assert after.space.names == before.space.names
    assert after == replace(
        before, space=after.space, trials=22, long_form=after.long_form, warnings=after.warnings
    )


def test_every_flag_that_a_study_records_can_be_typed_again():
    recorded = {field.name: "x" for field in fields(Overrides)}
    flags = set(revision_steps._flags(recorded)) - {"x", "--typed-in", "--command"}
    for command in ("run", "submit"):
        described = CliRunner().invoke(app, [command, "--help"]).stdout
        assert flags <= set(re.findall(r"-[\w-]+", described))


def test_served_study_is_revised_by_submit_from_its_own_folder(project, finished, monkeypatch):
    project.study(parameters={"lr": LR}, trials=12)
    finished(read_file(project.folder / "study.yaml"), served=True)
    client = project.client
    monkeypatch.chdir("/")
    (advice,) = advise(client, client.study("s"), reach={"--server": "127.0.0.1:1", "--db": "x"})
    assert advice.command == (
        f"cd {project.folder} && hpt submit study.yaml --revise --set parameters.lr.max=0.1 "
        "--trials 22 --server 127.0.0.1:1"
    )


def test_store_is_named_again_but_not_its_password():
    typed = ["best", "--db=postgresql://me:s3cret@127.0.0.1/x", "--", "--server", "y"]
    assert reach(typed) == {"--db": "postgresql://me:***@127.0.0.1/x"}


@pytest.mark.parametrize("has_file", [False, True], ids=["a dict", "a file and a function"])
def test_study_from_python_is_told_what_to_set(project, finished, has_file):
    project.study(parameters={"lr": LR}, trials=12, command=["python", "-m", "hpt._function", "f"])
    made = make_study(parameters={"lr": LR}, trials=12)
    (advice,) = finished(read_file(project.folder / "study.yaml") if has_file else made)
    assert advice.command is None
    assert "Set parameters.lr.max to 0.1 and trials to 22" in advice.action


@pytest.mark.parametrize("top", [0.6, 1.2], ids=["inside", "beyond"])
def test_best_away_from_the_edge_gets_no_advice(finished, top):
    assert finished(make_study(parameters={"lr": LR}, trials=12), top) == []


@pytest.mark.parametrize(("first_trial", "advised"), [(12, False), (5, True)])
def test_end_that_was_moved_since_the_best_ran_is_not_advised_again(project, first_trial, advised):
    old, new = (
        make_study(parameters={"x": {"min": 0.5, "max": m}}, trials=12) for m in (0.99, 0.995)
    )
    made = MadeUp(new)
    made.record = replace(made.record, lineage=Lineage(version=2))
    made.changes.versions += [
        Version(1, old.long_form, 0),
        Version(2, new.long_form, 1, first_trial),
    ]
    for at in range(12):
        made.add({"x": 0.55 + 0.04 * at}, [at])
    project.store(made)
    assert bool(Study(project.client, "s").advice) == advised


@pytest.mark.parametrize(
    ("keys", "command"),
    [
        ({"parameters": {"x": [1, 2]}}, "hpt confirm 'my study'"),
        ({"points": [{"x": 1}, {"x": 2}]}, None),
    ],
)
def test_tie_is_sent_to_confirm_unless_it_is_a_confirmation(project, keys, command):
    made = MadeUp(make_study(name="my study", repeats={"seed": [0, 1]}, **keys))
    for x, scores in ((1, [0.5, 0.7]), (2, [0.6, 0.55])):
        for seed, score in enumerate(scores):
            made.add({"x": x, "seed": seed}, [score], repeat=seed)
    project.store(made)
    (advice,) = Study(project.client, "my study").advice
    assert (advice.kind, advice.command) == ("noise", command)
    assert command or "more seeds" in advice.action
