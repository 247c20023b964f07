"""A scheduler's own restart is the same attempt, so steps that hpt counts go on counting."""

from dataclasses import replace

import pytest

from hpt_orchestrator.backends.interface import Phase


@pytest.mark.parametrize("change", [{"restarts": 1}, {"phase": Phase.WAITING}])
@pytest.mark.parametrize("gives_steps", [False, True])
def test_counting_on_under_a_pruner_is_a_doubt_beside_the_best(engine, change, gives_steps):
    made = engine(parameters={"x": [1]}, pruner={"name": "asha", "max_step": 9})

    def script(params, folder):
        for step in (1, 2, 1, 2, 3):
            yield step if gives_steps else None, 1.0

    made.run(script, turns=2)
    (job,) = made.backend.running()
    running = job.status
    job.status = replace(running, **change)
    made.run(script, turns=1)
    job.status = running
    made.run(script)
    doubted = any("so hpt counts on" in said for said in made.study.best_warnings)
    assert doubted is not gives_steps
