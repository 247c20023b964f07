import pytest

from tests.search.simulation import Simulation
from tests.search.small_studies import LOSS, TWO, bowl, noise, study_of


@pytest.mark.parametrize(
    ("name", "pause", "objective", "sampler"),
    [
        ("auto", True, LOSS, "auto"),
        ("auto", False, LOSS, "auto"),
        ("auto", True, TWO, "auto"),
        ("auto", False, TWO, "auto"),
        ("asha", True, LOSS, "auto"),
        ("auto", True, LOSS, {"name": "tpe", "n_startup_trials": 12}),
        ("asha", True, LOSS, "tpe"),
        ("asha", True, TWO, "tpe"),
        ("asha", False, TWO, {"name": "nsga2", "population_size": 2}),
    ],
    ids=str,
)
def test_restart_after_every_report_changes_nothing(name, pause, objective, sampler):
    study = study_of({"name": name, "pause": pause}, 20, objective, sampler=sampler)

    def train(params, step):
        values = [bowl(params, step) + noise(params, step) / 20, params["x"]]
        crashes = step > 5 and noise(params, 0) > 1
        return None if crashes else values[: len(study.objectives)]

    def steps(params):
        return [1, 2, 8, 10, 20] if params["y"] < 0.5 else [2, 4, 7, 8, 9, 20]

    plain, rebuilt = (Simulation(study, train, steps, slots=3, rebuilds=r) for r in (False, True))
    assert (plain.points, plain.log) == (rebuilt.points, rebuilt.log)
    assert {event for _, _, event in plain.log} >= {"continue", "pause" if pause else "prune"}
    assert plain.scores
