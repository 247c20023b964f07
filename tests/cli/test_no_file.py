import json
import sys
from pathlib import Path

import pytest

from hpt_orchestrator.cli.study_flags import StudyFlags
from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.formats.study_reader import read_again, read_file, read_flags
from hpt_orchestrator.model.errors import InputError

COMMAND = ("python", "./train.py", "{{args}}")


def read(*parameters, **flags):
    return read_flags(Overrides(**{"command": COMMAND, "parameters": parameters, **flags}))


@pytest.mark.parametrize(
    ("typed", "understood"),
    [
        ("0,1,2", "one of 0, 1, 2"),
        ("1e-4,1", "one of 0.0001, 1.0"),
        ("relu, cuda:0,*.csv,../a,no", 'one of "relu", "cuda:0", "*.csv", "../a", "no"'),
        ("true,False,null", "one of true, false, null"),
        ("'a,b',\"1.10\"", 'one of "a,b", "1.10"'),
        ("[64,64],[128]", "one of [64, 64], [128]"),
        ("27", "constant 27"),
        ("1..5", "int from 1 to 5"),
        ("-0.5..0.5", "float from -0.5 to 0.5"),
        ("1e-4..1e-1:log", "float from 0.0001 to 0.1, log scale"),
        ("16..128:16", "int from 16 to 128 in steps of 16"),
        ("{min: 0.9, max: 0.99, log: reverse}", "float from 0.9 to 0.99, reverse log scale"),
    ],
)
def test_values_and_ranges_keep_their_types(typed, understood):
    assert read(f"x={typed}", minimize=["loss"], trials=3).space.describe() == {"x": understood}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ({"parameters": ["lr"]}, "-p lr: must be NAME=VALUES"),
        ({"parameters": ["lr=1,,2"]}, "-p lr: 1,,2 has an empty value"),
        ({"parameters": ["lr=0..1"]}, "-p lr=0..1: write 0,1 for two values"),
        ({"parameters": ["lr=1e-4:1e-1"]}, "-p lr=1e-4:1e-1: a range reads"),
        ({"parameters": ["lr=1..2:ln"]}, "-p lr=1..2:ln: a range reads"),
        ({"parameters": ["lr=loguniform(1,2)"]}, "a range reads"),
        ({"parameters": ["lr=0..2:log"]}, "-p lr: .* needs a min above 0"),
        ({"parameters": ["lr=[1,2"]}, "-p lr.* not valid YAML"),
        ({"parameters": ["lr=1", "lr=2"]}, "lr is given twice"),
        ({"parameters": ["lr=0.1..0.2"]}, "-p lr: .*--maximize NAME"),
        ({"parameters": ["lr=0.1..0.2"], "minimize": ["a"]}, "pass --trials"),
        ({"repeats": ["seed=0,0"]}, "--repeat seed: .* listed twice"),
        ({"repeats": ["seed=[0,1]"]}, "--repeat seed=.*: write the values as 0,1,2"),
        ({"repeats": ["seed=0..99999999999"]}, "--repeat seed: .* the limit is"),
        ({"pruner": "asha"}, "--pruner: .*--maximize NAME"),
        ({"pruner": "ahsa", "minimize": ["a"]}, "--pruner: .* Did you mean asha"),
        ({"gpus": 1.5}, "--gpus: .* a whole number, or a share"),
        ({"gpus": float("nan")}, "--gpus: .* a finite number"),
        ({"maximize": ["a"], "minimize": ["a"]}, "--maximize and --minimize: .* listed twice"),
    ],
)
def test_errors_name_the_flag(flags, said):
    with pytest.raises(InputError, match=said):
        read(**flags)


def test_only_a_line_that_tries_the_same_things_gets_the_same_name():
    name = read("a=1,2", "b=3").name
    assert name.startswith("train-")
    assert read("b=3", "a=1, 2", trials=1, parallel=2, gpus=0.5).name == name
    others = [
        read("a=1,3", "b=3"),
        read("a=1,2", "b=3", minimize=["loss"]),
        read("a=1,2", "b=3", repeats=["seed=0..2"]),
        read("a=1,2", "b=3", command=[*COMMAND, "--fast"]),
        read("a=1,2", "b=3", typed_in="/elsewhere"),
    ]
    assert len({name, *(study.name for study in others)}) == 6
    assert read(command=["python -m pkg.fit {{args}}"]).name.startswith("pkg.fit-")
    assert read(name="mine").name == "mine"


def test_line_with_another_config_resumes_and_puts_the_best_in_doubt(project):
    for name in "ab":
        (project.folder / f"{name}.yaml").write_text(f"model: {name}\nx: 0\n")
        flags = ("--set", f"config={name}.yaml", "-p", "x=1", "--maximize", "x", "--collect=pairs")
        said = project.hpt("run", *flags, "--", "echo", "x=1", "{{trial.config}}").stdout
    assert "Nothing is left to run" in said
    assert "config changed after 1 trial" in project.json("best")["warnings"][0]


def test_flags_override_a_file_and_are_applied_again_by_retry(tmp_path):
    file = tmp_path / "study.yaml"
    stated = {
        "command": "python train.py {{args}}",
        "parameters": {"lr": {"min": 0.1, "max": 0.9, "arg": "-l"}, "seed": 7, "width": [1, 2]},
        "objective": {"metric": "loss", "goal": "minimize"},
        "local": {"resources": {"gpus": 1}},
    }
    file.write_text(json.dumps(stated))
    flags = Overrides(
        parameters=["lr=1,2"], repeats=["seed=0..1"], maximize=["f1"], pruner="asha", gpus=0.5
    )
    study = read_file(file, flags)
    assert study.space.describe() == {"lr": "one of 1, 2", "width": "one of 1, 2"}
    assert study.space.arg_shapes == {"lr": "-l"}
    assert study.space.repeats == ({"seed": 0}, {"seed": 1})
    assert (str(study.objective), study.pruner.name) == ("maximize f1", "asha")
    assert study.resources.gpus == 0.5
    assert read_again(study, study.source) == study


@pytest.mark.parametrize(
    ("line", "file", "command"),
    [
        ("s.yaml", Path("s.yaml"), []),
        ("-- s.yaml", Path("s.yaml"), []),
        ("s.yaml -- sh a -- b", Path("s.yaml"), ["sh", "a", "--", "b"]),
        ("-- ./train.sh a", None, ["./train.sh", "a"]),
    ],
)
def test_the_first_word_after_the_dashes_is_no_file(monkeypatch, line, file, command):
    words = line.split()
    monkeypatch.setattr(sys, "argv", ["hpt", "run", *words])
    if "--" in words:
        words.remove("--")
    assert StudyFlags(Path(words[0]), words[1:]).file_and_command() == (file, command)


def test_three_runs_share_a_card_and_the_same_line_resumes(project):
    project.script("""
        kind = int(sys.argv[1].removeprefix("--model_type="))
        note(kind, os.environ["CUDA_VISIBLE_DEVICES"])
        while len(open("notes").readlines()) < 3:  # Only if all three run at once.
            time.sleep(0.02)
        hpt.report_metric("accuracy", 0.125 + kind)
    """)
    line = ["run", "-p", "model_type=0,1,2", "--gpus", "0.25", "--", *COMMAND]
    project.env["CUDA_VISIBLE_DEVICES"] = "5"
    printed = project.hpt(*line).stdout
    assert sorted(project.notes()) == ["0 5", "1 5", "2 5"]
    assert all(value in printed for value in ("accuracy", "0.125", "1.125", "2.125"))

    assert "Nothing is left to run" in project.hpt(*line).stdout
    assert len(project.notes()) == 3
    assert len(project.client.studies()) == 1


def test_objective_flags_are_not_suggested_for_an_error_that_only_quotes_the_words():
    with pytest.raises(InputError, match="is not known") as refused:
        read_flags(Overrides(parameters=["x=1,2"], command=["true"], backend="an objective"))
    assert "--maximize" not in str(refused.value)
