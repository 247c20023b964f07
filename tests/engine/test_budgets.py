from pathlib import Path


def test_study_ends_after_so_many_points_with_no_progress_and_keeps_the_best_folders(project):
    script = """
        (hpt.trial().checkpoint_dir / "model").touch()
        hpt.report_metric("score", [1, 3, 2, 4, 4, 3, 9][hpt.params()["x"]])
    """
    keys = {"parameters": {"x": list(range(7))}, "checkpoints": {"keep": 2}}
    project.study(script, budget={"patience": 2}, **keys)
    assert "2 points in a row brought no progress" in project.run().stdout
    assert project.states() == ["succeeded"] * 6
    kept = [
        Path(trial.checkpoint_dir) / "model" for trial in project.trials() if trial.checkpoint_dir
    ]
    assert [path.parts[-3] for path in kept] == ["trial-3", "trial-4"]
    assert sorted(project.folder.rglob("model")) == kept


def test_study_stops_its_trials_once_its_gpu_hours_are_spent(project):
    script = """
        hpt.report_metric("score", 1)
        if hpt.trial().number:
            note("second")
            hold()
    """
    keys = {"parameters": {"x": [0, 1]}, "resources": {"gpus": 2}, "local": {"devices": [0, 1]}}
    project.study(script, budget={"gpu_hours": 8 / 3600}, **keys)
    project.run()
    study, trials = project.client.study("s"), project.trials()
    assert (study.state, study.reason.code) == ("succeeded", "budget_spent")
    assert [trial.state for trial in trials] == ["succeeded", "stopped"]
    assert sum(trial.seconds for trial in trials) >= 4

    project.release()
    project.run("--set", "budget.gpu_hours=1")
    assert project.states() == ["succeeded"] * 2


def test_study_that_spends_its_budget_on_a_failure_has_not_succeeded(project):
    keys = {"parameters": {"x": [0, 1]}, "resources": {"gpus": 1}, "local": {"devices": [0]}}
    project.study("sys.exit(1)", budget={"gpu_hours": 1e-9}, pruner="auto", **keys)
    project.start().wait()
    study = project.client.study("s")
    assert (study.state, study.reason.code) == ("stopped", "budget_spent")
