import random

import pytest

from hpt_orchestrator.client.advice import advise
from tests.support.project import OBJECTIVE
from tests.support.studies import make_study
from tests.web.stores import MadeUp


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
def test_large_study_gets_the_same_advice_from_a_sample_of_its_trials(project, goal):
    keys = {"parameters": {"x": {"min": 0.1, "max": 0.5}}, "objective": {**OBJECTIVE, "goal": goal}}
    made, draw = MadeUp(make_study(trials=1200, **keys)), random.Random(0)
    for x in (draw.uniform(0.1, 0.5) for _ in range(1200)):
        made.add({"x": x}, [x])
    project.store(made)
    client = project.client
    study, trials, sample = client.study("s"), client.trials("s"), client.trials("s", 200)
    best = sorted(trials, key=lambda trial: trial.value, reverse=goal == "maximize")[:200]
    assert len(sample) <= 400 and {t.number for t in best} <= {t.number for t in sample}
    (advice,) = advise(client, study)
    assert [advice] == advise(client, study, trials) and "trials to 1800" in advice.action
