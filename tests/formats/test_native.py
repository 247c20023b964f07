import json

import pytest

from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.formats.study_reader import read_file, read_submitted
from hpt_orchestrator.model.errors import InputError
from tests.support.studies import make_study

HEAD = "command: python train.py {{args}}\nobjective: {metric: loss, goal: minimize}\ntrials: 5\n"
FULL = """\
name: café
command: [python, train.py, --version, 1.10, "{{args}}"]
env: {DEBUG: true, LR: "{{lr}}"}
parameters:
  momentum: {min: 0.0, max: 0.99, when: {optimizer: sgd}}
  lr: {min: 1e-4, max: 1e-1, log: true}
  batch_size: {min: 16, max: 128, step: 16}
  optimizer: [sgd, no, "1e-3", null]
  decay: [0, 1e-3]
  epochs: 27
  milestones: {value: [30, 60]}
  day: 2026-01-02
points: [{lr: 0.01, decay: 0}]
objective: {metric: accuracy, goal: Max}
trials: 40
pruner: {name: asha, min_step: 1}
stop_grace: 1m30s
local: {devices: [2, 3], resources: {gpus: 0.25}, env: {DEBUG: "no"}, parallel: 3}
"""


@pytest.fixture
def read(tmp_path):
    def read(text, overrides=None):
        file = tmp_path / "study.yaml"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_file(file, overrides)

    return read


def test_long_form_states_every_inferred_type(read):
    study = read(FULL)
    form = json.loads(study.long_form)
    plain = {"log": False, "step": None}
    assert json.dumps(form["parameters"]) == json.dumps(
        {
            "optimizer": {"type": "categorical", "choices": ["sgd", "no", "1e-3", None]},
            "momentum": {
                "type": "float",
                "min": 0.0,
                "max": 0.99,
                **plain,
                "when": {"optimizer": ["sgd"]},
            },
            "lr": {"type": "float", "min": 0.0001, "max": 0.1, "log": True, "step": None},
            "batch_size": {"type": "int", "min": 16, "max": 128, "log": False, "step": 16},
            "decay": {"type": "categorical", "choices": [0.0, 0.001]},
            "epochs": {"type": "constant", "value": 27},
            "milestones": {"type": "constant", "value": [30, 60]},
            "day": {"type": "constant", "value": "2026-01-02"},
        }
    )
    assert form["objective"] == [{"metric": "accuracy", "goal": "maximize", "use": "last"}]
    assert study.command[3] == "1.10"
    assert (study.stop_grace, study.parallel, study.resources.gpus) == (90, 3, 0.25)
    assert study.env == {"DEBUG": "no", "LR": "{{lr}}"}


def test_long_form_reads_back_as_the_same_study(read):
    study = read(FULL.replace("[0, 1e-3]", "[0, .inf, 😀]"))
    assert read_stored(study.long_form, study.dir) == study
    assert read_submitted(study.long_form, study.dir) == study


@pytest.mark.parametrize(
    "saved",
    [
        FULL.encode("utf-8-sig"),
        FULL.encode("utf-16"),
        FULL.encode("utf-16-le"),
        FULL.encode("cp1252"),
        FULL.replace("\n", "\r\n").encode(),
        f"---\n{FULL}---\n".encode(),
        FULL.replace("\n  ", "\n\t").replace(": ", ":\t").encode(),
        f"{FULL}trials: 40\n".encode(),
        FULL.replace("min: 16", 'min: "16"').replace("trials: 40", "trials: '40'").encode(),
    ],
)
def test_file_reads_the_same_however_it_was_saved(read, saved):
    assert read(saved) == read(FULL)


@pytest.mark.parametrize(
    ("rest", "line", "message"),
    [
        ("paralel: 2", 4, "paralel: unknown key. Did you mean parallel?"),
        ("scheduler: asha", 4, "Did you mean pruner?"),
        ("parallel: 0", 4, "greater than or equal to 1, but it is 0"),
        ("parallel: two", 4, "must be a whole number, but it is 'two'"),
        ("parallel: true", 4, "must be a number"),
        ("trials: 6", 4, "given twice, first on line 3"),
        ("stop_grace: soon", 4, "such as 90s"),
        ("backend: locl", 4, "Did you mean local?"),
        ("sampler: tep", 4, "Did you mean tpe?"),
        ("sampler: {name: tpe, n_startup: 3}", 4, "Did you mean n_startup_trials?"),
        ("pruner: threshold", 4, "needs lower or upper"),
        ("pruner:\n  name: asha\n  min_step: 0", 6, "must be 1 or more"),
        ("resources: {gpus: 1.5}", 4, "whole number, or a share"),
        ("local: {devices: [0, 0]}", 4, "each GPU once"),
        ("env:\n  LR: {{lr}}", 5, "Quote the whole value"),
        ("env:\n  LR: {{lr}}x", 5, "Quote the whole value"),
        ("env: {LR: --lr={{lr}}}", 4, "Quote the whole value"),
        ("local:\n    env:\n\tparallel: 2", 6, "Use spaces"),
        ("env: {A: b\nseed: 1", 5, "opens on line 4"),
        ("env: !!python/object/apply:os.system [ls]", 4, "is not supported"),
        ("parameters: {lr: 1}\nenv: {A: '{{rl}}'}", 5, "{{rl}} is not a parameter"),
        ("parameters:\n  lr: {min: 0, max: 0.1, log: true}", 5, "but min is 0. Try min: 1e-6."),
        ("parameters:\n  p: {min: 0, max: 1}", 5, "Add type: float or type: int"),
        ("parameters:\n  p: {min: 5, max: 1}", 5, "Swap them"),
        ("parameters:\n  p: {min: 1}", 5, "needs min and max"),
        ("parameters:\n  p: {min: .nan, max: 1}", 5, "finite number"),
        ("parameters:\n  p:\n    low: 1", 6, "Did you mean min?"),
        ("parameters:\n  p: {min: 1.5, max: 4, type: int}", 5, "Use type: float"),
        ("parameters:\n  p: {min: 1, max: 9, log: true, step: 2}", 5, "exclude each other"),
        ("parameters:\n  p: {min: 1, max: 9, step: 20}", 5, "does not fit"),
        ("parameters:\n  p: {choices: [1], min: 1}", 5, "does not go with choices"),
        ("parameters:\n  p: []", 5, "has no choices"),
        ("parameters:\n  p: [1, 1.0]", 5, "listed twice"),
        ("parameters:\n  args: 1", 5, "kept for a placeholder"),
        ("parameters:\n  a: [x]\n  b: {value: 1, when: {a: y}}", 6, "not a value of a"),
        ("parameters:\n  a: {value: 1, when: {a: 1}}", 5, "in a circle"),
        ("parameters: {lr: [1, 2]}\npoints:\n- {lr: a}", 6, "'a' is not a value of lr"),
        ("parameters: {rate: [1, 2]}\npoints:\n- {rat: 1}", 6, "Did you mean rate?"),
        ("points:\n- {a: 1}\n- {a: 1}", 6, "repeats an earlier point"),
        ("sampler: grid\nparameters:\n  p: {min: 0.0, max: 1.0}", 6, "Give it a step"),
        ("---\nseed: 1", 5, "a second document"),
    ],
)
def test_mistake_gets_file_line_and_fix(read, rest, line, message):
    with pytest.raises(InputError) as raised:
        read(HEAD + rest + "\n")
    assert f"study.yaml:{line}: " in str(raised.value)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("keys", "sampler", "trials"),
    [
        ({"parameters": {"a": [1, 2], "b": {"min": 1, "max": 50}}}, "grid", 100),
        ({"parameters": {"a": [1, 2, 3]}, "trials": 2}, "auto", 2),
        ({"parameters": {"a": [1, 2, 3]}, "trials": 8}, "grid", 3),
        ({"parameters": {"a": {"min": 1, "max": 101}}, "trials": 500}, "auto", 101),
        ({"parameters": {"a": {"min": 1, "max": 101}}, "sampler": "grid"}, "grid", 101),
        ({"parameters": {"a": [1, 2]}, "objective": None}, "grid", 2),
        ({"points": [{"a": 1}, {"b": 2}], "parameters": {"c": 3}}, "grid", 2),
        ({}, "grid", 1),
    ],
)
def test_sampler_and_trials_default_from_the_space(keys, sampler, trials):
    study = make_study(**keys)
    assert (study.sampler.name, study.planned_trials) == (sampler, trials)
    assert study.pruner is None


def test_large_space_needs_trials():
    with pytest.raises(InputError, match="trials: is missing, and the space has 101 points"):
        make_study(parameters={"a": {"min": 1, "max": 101}})


def test_command_line_overrides_the_file(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    settings = [
        "pruner.max_step=9",
        "parameters.optim.lr.max=2",
        "env.V=1.10",
        "env.A={{optim.lr}}",
    ]
    study = read(
        HEAD + "pruner: asha\nparameters: {optim.lr: {min: 0.1, max: 1.0}}",
        Overrides("other", None, 7, settings, ["echo", "{{args}}"]),
    )
    assert (study.name, study.trials, study.pruner.max_step) == ("other", 7, 9)
    assert study.space.parameters[0].domain.max == 2
    assert study.env == {"V": "1.10", "A": "{{optim.lr}}"}
    assert (study.command, study.workdir) == (("echo", "{{args}}"), str(tmp_path.parent))


def test_mistake_in_a_flag_names_the_flag(read):
    with pytest.raises(InputError, match=r"^--set paralel: .*Did you mean parallel"):
        read(HEAD, Overrides(settings=["paralel=2"]))


def test_placeholder_of_a_conditional_parameter_gets_a_warning():
    parameters = {"a": [1, 2], "b": {"choices": [1, 2], "when": {"a": 1}}}
    (warning,) = make_study(command="train --b {{b}}", parameters=parameters).warnings
    assert "{{b}} is empty in trials that have no b" in warning


@pytest.mark.parametrize("backend", ["slurm", "Slurm"])
def test_flags_win_over_the_back_ends_block_however_its_name_is_spelt(check, backend):
    text = f"command: train\nbackend: {backend}\nslurm: {{parallel: 8, resources: {{gpus: 4}}}}"
    study = check(text, parallel=2, gpus=1)
    assert (study.parallel, study.resources.gpus) == (2, 1)
