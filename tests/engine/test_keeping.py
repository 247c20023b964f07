"""`checkpoints.keep`, the budgets that rank, and projects that move."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpt_orchestrator.engine.relocation import followed
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.records import StoredStudy, StudyRecord
from hpt_orchestrator.model.study import Source
from tests.support.project import OBJECTIVE
from tests.support.stand_in_engine import resuming

PAUSE = {"name": "asha", "reduction_factor": 2, "pause": True, "max_step": 4}
GRID = {"sampler": "grid", "checkpoints": {"keep": 1}}
TRAIN = resuming(4, lambda params, step: params["x"])


@pytest.mark.parametrize(
    "budget",
    [
        {"study_timeout": "12s"},
        {"budget": {"gpu_hours": 12 / 3600}},
        {"budget": {"patience": 3}},
        {"objective": {**OBJECTIVE, "target": 20}},
    ],
)
def test_trials_that_are_paused_when_a_budget_runs_out_keep_their_folders(engine, budget):
    keys = {"parameters": {"x": list(range(20, 0, -1))}, "resources": {"gpus": 1}}
    run = engine(pruner=PAUSE, **GRID, **keys, **budget).run(TRAIN)
    waiting = [trial.number for trial in run.trials if trial.state == "pruned"]
    assert waiting and set(waiting) <= set(run.kept())
    run.run_again(study_timeout=None, budget={}, objective=OBJECTIVE).run(TRAIN)
    assert run.kept() == [0] and run.warnings == []


def test_near_tie_keeps_its_folders_and_wins_with_another_seed(engine):
    scores = {1: [2.0, 1.8, 1.0], 2: [1.8, 1.9, 2.0], 3: [-9.0, -9.2, -9.0]}
    script = resuming(1, lambda params, step: scores[params["x"]][params["seed"]])
    run = engine(parameters={"x": [1, 2, 3]}, repeats={"seed": [0, 1]}, **GRID).run(script)
    assert run.kept() == [0, 1, 2, 3]
    run.run_again(repeats={"seed": [0, 1, 2]}).run(script)
    assert run.study.best.number == 2 and 2 in run.kept()


def test_pruned_trials_keep_their_folders_while_one_may_yet_be_trained_on(engine):
    keys = {"pruner": {"name": "threshold", "lower": 9}, "checkpoints": {"keep": 0}}
    assert engine(parameters={"x": [1, 2]}, **keys).run(TRAIN).kept() == [0, 1]


@settings(max_examples=15)
@given(st.lists(st.integers(0, 5), min_size=1, max_size=9), st.integers(0, 3), st.integers(1, 4))
def test_keep_and_patience_give_what_ranking_everything_would(engine, scores, keep, patience):
    keys = {"checkpoints": {"keep": keep}, "budget": {"patience": patience}}
    run = engine(parameters={"x": list(range(len(scores)))}, **keys)
    run.run(resuming(1, lambda params, step: scores[params["x"]]))
    ends = (n for n in range(1, 10) if n - 1 - scores.index(max(scores[:n])) >= patience)
    ran = scores[: next(ends, None)]
    assert [trial.value for trial in run.trials] == ran
    assert run.kept() == sorted(sorted(range(len(ran)), key=lambda n: -ran[n])[:keep])


def test_each_ending_ranks_no_more_points_in_a_long_study(engine, monkeypatch):
    ranked, sizes = ranking.ranked, []

    def counting(objectives, found):
        sizes.append(len(found := list(found)))
        return ranked(objectives, found)

    monkeypatch.setattr(ranking, "ranked", counting)
    keys = {"budget": {"patience": 99}, "objective": {**OBJECTIVE, "target": 99}}
    run = engine(parameters={"x": list(range(40))}, **GRID, **keys)
    monkeypatch.setattr(run.ledger, "results", None)
    run.run(resuming(1, lambda params, step: params["x"] % 7))
    assert max(sizes) == 2 and run.kept() == [6]


def files(folder):
    return {path: path.read_text() for path in Path(folder).rglob("step")}


@pytest.mark.parametrize("where", [None, "runs", "../runs", "link", "ABSOLUTE"])
def test_copy_of_a_project_goes_on_without_touching_the_original(engine, tmp_path, where):
    checkpoints = {"keep": 1, "dir": where and where.replace("ABSOLUTE", f"{tmp_path}/runs")}
    keys = {"parameters": {"x": [2, 1, 0, -1, 9]}, "sampler": "grid", "pruner": PAUSE}
    run = engine(checkpoints=checkpoints, **keys)
    (tmp_path / "scratch").mkdir()
    (run.folder / "link").symlink_to(tmp_path / "scratch")
    while len(run.trials) < 3 or not run.backend.running():  # It is copied under a running trial.
        run.run(TRAIN, turns=1)
    (job,) = run.backend.running()
    run.store.close()
    before = files(tmp_path)
    shutil.copytree(run.folder, tmp_path / "copy", symlinks=True)
    run.enter(tmp_path / "copy")
    del run.backend.jobs[job.job.name]
    run.run_again().run(TRAIN)
    assert before and before.items() <= files(tmp_path).items()
    assert job.job.name not in run.backend.jobs
    assert run.study.best.params == {"x": 9} and run.warnings == []


@pytest.mark.parametrize("carry", [shutil.copytree, os.rename])
def test_study_of_a_release_that_stored_no_state_folder_is_followed_too(tmp_path, carry):
    study = tmp_path / "old/cfg/study.yaml"
    record = StudyRecord(
        "0" * 32, "s", "", str(study.parent), 0, 0, source=Source(str(study), {}, True)
    )
    for folder in (study.parent, tmp_path / "old/.hpt/studies" / record.slug):
        folder.mkdir(parents=True)
    study.touch()
    carry(tmp_path / "old", tmp_path / "new")
    found = followed(StoredStudy(1, record, 1, 1, None, 0, ""), tmp_path / "new/.hpt").record
    assert (found.dir, found.source.file) == (
        f"{tmp_path}/new/cfg",
        f"{tmp_path}/new/cfg/study.yaml",
    )


@pytest.mark.parametrize("where", [None, "runs"])
def test_moved_project_finds_its_checkpoints_before_it_runs_again(engine, tmp_path, where):
    run = engine(parameters={"x": [1]}, checkpoints={"dir": where}, command="a {{study.dir}} {{x}}")
    run.run(TRAIN).store.close()
    os.rename(run.folder, new := tmp_path / "new place")
    run.enter(new)
    best = run.study.best
    assert list(files(new)) == [Path(best.checkpoint_dir, "step")]
    assert best.command == f"cd '{new}' && a '{new}' 1"
