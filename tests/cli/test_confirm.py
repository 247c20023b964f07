"""`hpt confirm` and `hpt compare`, with real processes."""

import signal

import pytest
from rich.console import Console

from hpt_orchestrator.cli import comparison, output
from hpt_orchestrator.client import InputError, compare_studies, load_study

SCRIPT = """
import random
p = hpt.params(x=0, epochs=2, seed=0)
trial = hpt.trial()
note(trial.study, p["x"], p["seed"], p["epochs"], os.listdir(trial.checkpoint_dir), sys.argv[1])
(trial.checkpoint_dir / "model").touch()
if p["seed"] == 7:
    hold()
for step in range(1, p["epochs"] + 1):
    hpt.report_metric("score", p["x"] + random.Random(str(p)).random() / 100, step=step)
"""
KEYS = {
    "command": "python train.py runs/{{trial.number}}",
    "parameters": {"x": [3, 2, 1], "epochs": 2},
    "checkpoints": {"dir": "saved"},
    "parallel": 3,
}


@pytest.fixture(scope="module")
def searched(module_project):
    made = module_project
    made.study(SCRIPT, **KEYS, pruner={"name": "threshold", "lower": 1.5, "max_step": 2})
    made.run()
    made.first = made.hpt("confirm", "--repeat", "seed=1..3").stdout
    return made


def runs_of(project, name):
    return [line.split()[1:] for line in project.notes() if line.split()[0] == name]


def test_answer_names_the_point_that_hpt_best_ships(searched):
    assert "has only 2 distinct finished points" in searched.first
    assert "Ship point 0 (the search's trial 0). Over 3 runs it beats point 1" in searched.first
    assert searched.first.endswith("hpt best s-confirm -o best\n")
    view = searched.client.study("s-confirm")
    assert (view.best.params["x"], view.best_warnings) == (3, ())


def test_every_trial_starts_from_nothing_in_a_folder_of_its_own(searched):
    runs = [*runs_of(searched, "s"), *runs_of(searched, "s-confirm")]
    assert {run[3] for run in runs} == {"[]"}
    assert len({run[4] for run in runs}) == len(runs) >= 9


def test_more_seeds_resume_after_an_interruption_and_repeat_no_run(searched):
    command = ("confirm", "s", "--repeat", "seed=1,2,3,7")
    noted, running = len(searched.notes()), searched.start(*command)
    searched.wait_for_notes(noted + 2)
    assert running.signal(signal.SIGINT) == 130
    searched.release()
    answer = searched.json(*command)
    assert (answer["study"], answer["winner"]) == ("s-confirm", {"epochs": 2, "x": 3})
    assert [point["runs"] for point in answer["points"]] == [4, 4]
    assert len([run for run in runs_of(searched, "s-confirm") if run[1] != "7"]) == 6
    noted = len(searched.notes())
    assert "has these runs already" in searched.hpt(*command).stdout
    assert len(searched.notes()) == noted


def test_python_trains_for_longer_and_claims_no_winner(searched, monkeypatch):
    monkeypatch.setenv("PATH", searched.env["PATH"])
    study = load_study("s", home=searched.home.path)
    with pytest.raises(InputError, match="must list its values"):
        study.confirm(repeats={"seed": 5})
    with pytest.warns(UserWarning):
        answer = study.confirm(2, params={"epochs": 5})
    assert (answer.study, answer.outcome, answer.winner) == ("s-confirm-2", "one_run", None)
    assert [trial.last_step for trial in searched.trials(answer.study)] == [5, 5]
    assert "ran once" in searched.client.study(answer.study).best_warnings[0]


def test_served_study_is_confirmed_on_its_service_and_compared(project):
    project.study(SCRIPT, **{**KEYS, "parameters": {"x": [1, 2], "epochs": 2}})
    service = project.serve()
    project.hpt("submit", "study.yaml")
    load_study("s", home=project.home.path).wait()
    elsewhere = project.folder / "elsewhere"
    elsewhere.mkdir()
    env = {"HPT_TOKEN": project.hpt("token").stdout.strip()}
    flags = ("--server", service.address)
    said = project.hpt("confirm", "s", "--repeat", "seed=1..3", *flags, env=env, cwd=elsewhere)
    assert said.stdout.endswith(f"hpt best s-confirm -o best --server {service.address}\n")
    there = load_study("s", server=service.address, token=env["HPT_TOKEN"])
    with pytest.warns(UserWarning):
        ((_, command),) = there.confirm(repeats={"seed": [1, 2, 3]}).next_steps
    assert said.stdout.endswith(f"{command}\n")
    assert project.json("confirm", "s", "--top", 1, "-p", "epochs=3")["study"] == "s-confirm-2"
    assert all(view.served for view in project.client.studies())

    found = project.json("compare", "s", "s-confirm-2", *flags)
    assert [(s["cost"]["trials"], s["cost"]["steps"]) for s in found["studies"]] == [(2, 4), (1, 3)]
    assert found["studies"][0]["best"]["params"] == {"x": 2, "epochs": 2}
    assert found["differences"]["parameters.epochs"] == {
        "s": "constant 2",
        "s-confirm-2": "constant 3",
    }


def test_comparison_fits_a_narrow_terminal_and_ranks_only_like_with_like(searched, capsys):
    other = "a-study-with-a-long-name-and-another-objective"
    searched.run("--name", other, "--minimize", "score", "--pruner", "none", "-p", "x=9")
    found = compare_studies("s", "s-confirm", other, home=searched.home.path)
    assert sorted(study.rank for study in found.studies[:2]) == [1, 2]
    assert found.studies[2].rank is None and found.studies[1].best.interval
    with pytest.MonkeyPatch.context() as patch:
        narrow = Console(width=80, markup=False)
        for module in (output, comparison):
            patch.setattr(module, "console", lambda: narrow)
        comparison.print_comparison(found)
    lines = capsys.readouterr().out.splitlines()
    table = lines[: next(at for at, line in enumerate(lines) if line.startswith("Best score"))]
    assert max(map(len, table)) <= 80 and other in map(str.strip, table)
    assert "Studies with different objectives are not ranked against each other." in lines
