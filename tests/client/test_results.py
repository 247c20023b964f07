"""DataFrames and Optuna studies, of a study with repeats and two objectives."""

import itertools
import sys
from dataclasses import replace

import optuna
import pytest

from hpt_orchestrator.client import frames, load_study
from hpt_orchestrator.client.optuna_trials import exported_trials
from hpt_orchestrator.search.optuna_export import in_memory
from tests.support.project import OBJECTIVE

SCRIPT = """
x, seed = hpt.params()["x"], hpt.params()["seed"]
for step in (1, 2):
    hpt.report_metrics({"score": x * step + seed, "cost": [1, 9, 5][x]}, step)
"""


@pytest.fixture(scope="module")
def done(module_project):
    project = module_project
    project.study(
        SCRIPT,
        parameters={"x": [0, 1, 2]},
        repeats={"seed": [0, 2]},
        objective=[OBJECTIVE, {"metric": "cost", "goal": "minimize"}],
        parallel=2,
    )
    project.run()
    return project


@pytest.fixture
def study(done):
    return load_study("s", home=done.home.path)


def test_trials_have_a_row_each_with_every_objective(study):
    frame = study.trials_dataframe().sort_values(["point", "repeat"])
    assert list(frame["value"]) == list(frame["values.score"]) == [0, 2, 2, 4, 4, 6]
    assert list(frame["values.cost"]) == [1, 1, 9, 9, 5, 5]
    assert list(frame["params.seed"]) == [0, 2] * 3
    assert ((frame["end_time"] - frame["start_time"]).dt.total_seconds() > 0).all()


def test_points_have_the_mean_spread_and_interval_of_their_repeats(study):
    frame = study.points_dataframe()
    assert list(frame["mean"]) == [1, 3, 5] and list(frame["mean.cost"]) == [1, 9, 5]
    # Two values 2 apart have a standard error of 1, and t is 12.706 at one degree of freedom.
    figures = frame.loc[2, ["std", "low", "high"]].tolist()
    assert figures == pytest.approx([2**0.5, 5 - 12.706, 5 + 12.706], abs=1e-3)
    assert list(frame["rank"]) == [3, 2, 1] and list(frame["pareto"]) == [True, False, True]
    assert "params.seed" not in frame
    assert (study.best_params, study.best_value) == ({"x": 2}, 5)


def test_curves_have_a_row_for_each_step_of_each_metric(study):
    frame = study.curves_dataframe()
    keys = list(frame[["trial", "metric", "step"]].itertuples(index=False, name=None))
    assert keys == list(itertools.product(range(6), ("cost", "score"), (1, 2)))
    assert list(study.curves_dataframe("score", 5)["value"]) == [4, 6]


def test_frames_of_no_trials_have_the_same_columns_and_types(done, study):
    view = done.client.study("s")
    for empty, full in [
        (frames.trials(view, []), study.trials_dataframe()),
        (frames.points(view, []), study.points_dataframe()),
        (frames.curves([], []), study.curves_dataframe()),
    ]:
        fixed = [name for name in full if not name.startswith(("params.", "metrics."))]
        assert empty.empty and dict(empty.dtypes) == dict(full[fixed].dtypes)


def test_without_pandas_the_error_says_what_to_install(study, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        study.points_dataframe()


def test_optuna_gets_a_trial_for_each_point_and_finds_the_same_front(done, study):
    done.hpt("export", "-o", "out.db")
    stored = optuna.load_study(study_name="s", storage=f"sqlite:///{done.folder}/out.db")
    for copy in (study.to_optuna(), stored):
        assert copy.metric_names == ["score", "cost"]
        assert [(t.params, t.values) for t in copy.best_trials] == [
            ({"x": 0}, [1, 1]),
            ({"x": 2}, [5, 5]),
        ]
        assert copy.trials[2].intermediate_values == {1: 3, 2: 5}


def test_paused_pruned_and_half_repeated_points_are_never_optunas_best(done, monkeypatch):
    client, view = done.client, replace(done.client.study("s"), state="running")
    first = [trial for trial in client.trials("s") if trial.repeat == 0]
    first[0], first[1] = replace(first[0], state="paused"), replace(first[1], state="pruned")
    monkeypatch.setattr(client, "trials", lambda name: first)
    copy = in_memory("s", view.objectives, view.definition.space, exported_trials(client, view))
    states = [(trial.state.name, trial.user_attrs["hpt_state"]) for trial in copy.trials]
    assert states == [("RUNNING", "paused"), ("PRUNED", "pruned"), ("RUNNING", "running")]
    assert copy.best_trials == []
