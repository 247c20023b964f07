"""Small studies and made-up curves for the tests of pruners."""

import random

from hpt_orchestrator.search.scheduler import Resume, Slot, Steps
from hpt_orchestrator.search.schedulers import build_scheduler
from tests.support.studies import make_study, propose

UNIT = {"min": 0.0, "max": 1.0}
SQUARE = {"x": UNIT, "y": UNIT}
LOSS = {"metric": "loss", "goal": "minimize"}
TWO = [LOSS, {"metric": "speed", "goal": "maximize"}]
EPOCHS = range(1, 10)
PAUSING = {"name": "auto", "pause": True, "max_step": 9}


def study_of(pruner, trials=30, objective=LOSS, parameters=SQUARE, **keys):
    return make_study(
        parameters=parameters, pruner=pruner, trials=trials, objective=objective, **keys
    )


def begun(pruner, points, **keys):
    search = build_scheduler(study_of(pruner, sampler="random", **keys), 1, {})
    for _ in range(points):
        propose(search)
    return search


def promoted(search, paused, left, running):
    suggestion = search.suggest(Slot(left, paused, running, Steps(1, 9)))
    return suggestion.point if isinstance(suggestion, Resume) else None


def noise(params, step):
    return random.Random(f"{sorted(params.items())}{step}").gauss(0, 1)


def bowl(params, step):
    return (params["x"] - 0.2) ** 2 + (params["y"] - 0.9) ** 2 + 1 / step
