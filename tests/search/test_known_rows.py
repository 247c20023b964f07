"""No sampler that learns draws a warm start's row while other points are left."""

from dataclasses import replace

import pytest

from hpt_orchestrator.model.priors import Prior
from tests.search.simulation import Simulation
from tests.search.small_studies import bowl, study_of


@pytest.mark.parametrize("sampler", ["auto", "tpe", "cmaes", "nsga2"])
def test_rows_are_not_trained_again(sampler):
    space = {"x": {"min": 0, "max": 7}, "y": {"min": 0, "max": 7}, "epochs": 3}
    rows = [Prior({"x": x, "y": y}, (x + y,)) for x in range(8) for y in range(8) if (x + y) % 4]
    study = replace(study_of(None, 8, parameters=space, sampler=sampler), priors=tuple(rows))
    points = [point.params for point in Simulation(study, bowl, [1]).points]
    assert [(params["x"] + params["y"]) % 4 for params in points] == [0] * 8
