"""`hpt best --top` and `hpt best -o`, and the same from Python."""

import json
import os
import shutil

import pytest

from hpt_orchestrator.client import HptError, load_study

SAVES = """
x, folder = hpt.params()["x"], hpt.trial().checkpoint_dir
(folder / "epochs").mkdir()
(folder / "epochs" / f"x={x}.ckpt").write_bytes(bytes([x]) * 5_000_000)
(folder / "last.ckpt").symlink_to(folder / "epochs" / f"x={x}.ckpt")
(folder / "notes").symlink_to(os.path.abspath("study.yaml"))
hpt.report_metric("score", x, step=1)
hpt.report_metric("score", 0, step=2)
"""


def files(folder):
    found = (p for p in folder.rglob("*") if p.is_file() and p.name != ".hpt-best.json")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def checkpoints(x):
    weights = bytes([x]) * 5_000_000
    return {f"checkpoints/epochs/x={x}.ckpt": weights, "checkpoints/last.ckpt": weights}


@pytest.fixture(scope="module")
def ended(module_project):
    project = module_project
    (project.folder / "base.yaml").write_text("x: 0  # Tuned.\nepochs: 2\n")
    project.study(
        SAVES,
        command="python train.py {{trial.config}}",
        config="base.yaml",
        parameters={"x": [1, 3, 2]},
        sampler="grid",
        objective={"metric": "score", "goal": "maximize", "use": "best"},
    )
    project.run()
    return project


@pytest.fixture
def moved(ended, project, monkeypatch):
    """A copy of that project, whose links still name the old place."""
    shutil.copytree(ended.folder, project.folder, symlinks=True, dirs_exist_ok=True)
    monkeypatch.chdir(project.folder)
    return project


WINNER = {
    "params.json": b'{\n  "x": 3\n}\n',
    "base.yaml": b"x: 3  # Tuned.\nepochs: 2\n",
    **checkpoints(3),
}


def test_best_lists_the_top_and_saves_the_winner_with_its_cautions(ended, tmp_path):
    said = ended.hpt("best", "--top", 2, "-o", tmp_path / "out").stdout
    assert [line.split()[-1] for line in said.splitlines()[:3]] == ["x", "3", "2"]
    assert files(tmp_path / "out") == WINNER
    assert os.readlink(tmp_path / "out/checkpoints/last.ckpt") == "epochs/x=3.ckpt"
    assert "The copy lacks notes (a link to" in said
    assert "Its score is from step 1, but it trained on to step 2" in said


def test_service_sends_the_winner_to_a_folder_that_sees_none_of_its_disk(moved, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("laptop")
    env = {"HPT_SERVER": moved.serve().address, "HPT_TOKEN": moved.hpt("token").stdout.strip()}
    found = moved.json("best", "--top", 9, "-o", "out", cwd=elsewhere, env=env)
    assert files(elsewhere / "out") == WINNER
    assert [(row["params"], row["value"]) for row in found["top"]] == [
        ({"x": x}, x) for x in (3, 2, 1)
    ]
    assert found["saved"]["checkpoint_bytes"] == 5_000_000
    assert any("step 1" in warning for warning in found["warnings"])


def test_next_winner_replaces_the_last_and_keeps_the_config_that_it_ran_with(moved):
    study, out = load_study("s"), moved.folder / "out"
    with pytest.warns(UserWarning):
        assert study.save_best(out) == out
    (out / "README").write_text("Mine.")
    study.exclude(study.best_trial.number)
    (moved.folder / "base.yaml").write_text("x: 0\nepochs: 200\n")
    moved.run()
    assert [row["params"] for row in study.top(5)] == [{"x": 2}, {"x": 1}]
    with pytest.warns(UserWarning) as warned:
        study.save_best(out)
    assert any("config has changed since" in str(one.message) for one in warned)
    assert files(out) == {
        "README": b"Mine.",
        "params.json": b'{\n  "x": 2\n}\n',
        "base.yaml": b"x: 2  # Tuned.\nepochs: 2\n",
        **checkpoints(2),
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lost_checkpoint_is_an_error_and_costs_no_earlier_copy(moved):
    study = load_study("s")
    study.save_best("whole")
    shutil.rmtree(study.best_trial.checkpoint_dir)
    assert "no longer exists" in moved.hpt("best", "-o", "half", expect=1).stderr
    assert sorted(files(moved.folder / "half")) == ["base.yaml", "params.json"]
    with pytest.raises(HptError, match="left as it was"):
        study.save_best("whole")
    assert files(moved.folder / "whole") == WINNER


def test_users_own_config_and_the_trials_own_folder_are_no_place_for_it(moved):
    study = load_study("s")
    with pytest.raises(HptError, match=r"base\.yaml is not hpt's"):
        study.save_best(".")
    assert (moved.folder / "base.yaml").read_text().startswith("x: 0")
    with pytest.raises(HptError, match="in the checkpoint folder"):
        study.save_best(f"{study.best_trial.checkpoint_dir}/best")


def test_with_repeats_it_names_the_trial_and_an_empty_folder_is_only_a_warning(project):
    project.study(
        "hpt.report_metric('score', sum(hpt.params().values()))",
        parameters={"x": [5]},
        repeats={"seed": [7, 9]},
    )
    project.run()
    said = project.hpt("best", "-o", "out").stdout
    assert "Saved trial 0 (seed=7) in out" in said
    assert "Its checkpoint folder is empty" in said
    assert not (project.folder / "out/checkpoints").exists()
    assert json.loads((project.folder / "out/params.json").read_text()) == {"x": 5}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_discarded_checkpoint_is_an_error_that_names_the_cause(project, monkeypatch):
    project.study(SAVES, parameters={"x": [1, 2]}, checkpoints={"keep": 1})
    project.run()
    monkeypatch.chdir(project.folder)
    study = load_study("s")
    study.exclude(study.best_trial.number)
    with pytest.raises(HptError, match=r"`checkpoints\.keep` removed its folder"):
        study.save_best("out")
