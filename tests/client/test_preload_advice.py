import sys

import pytest

from hpt_orchestrator.client.advice import advise
from tests.backends.preloading import HEAVY, install, study
from tests.support.studies import make_study
from tests.web.stores import MadeUp

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Preload needs Linux.")


def found(project, start, steps, script="import torch", **keys):
    """Each attempt takes 10 s and 2 s a step, and reports first after `start` and one step."""
    (project.folder / "train.py").write_text(script)
    keys = {"command": "python train.py {{x}}", "parameters": {"x": ["a", "b"]}, **keys}
    made = MadeUp(make_study(project.folder, **keys))
    for x in "ab":
        number = made.add({"x": x}, [1.0], steps)
        made.report(number, "score", [(step, 1.0) for step in range(1, steps + 1)])
    made.changes.reports[:] = [
        one._replace(time=made.changes.attempts[one.trial, 1].start_time + start + 2 * one.step)
        for one in made.changes.reports
    ]
    project.store(made)
    advised = advise(project.client, project.client.study(made.study.name))
    return next((one.text for one in advised if one.kind == "preload"), None)


@pytest.mark.parametrize(
    ("start", "steps", "keys", "text"),
    [
        (9, 10, {}, "Starting took about 9.0s of each attempt, 30% of their time."),
        (7, 10, {}, None),
        (9, 1, {}, "Starting may have taken up to 10s of each attempt, 83% of their time."),
        (9, 10, {"command": "python -m train"}, "30% of their time."),
        (9, 1, {"command": "python -m train"}, None),
        (9, 10, {"script": "import time, hpt"}, None),
        (9, 10, {"command": "torchrun train.py"}, None),
        (9, 10, {"local": {"preload": True}}, None),
    ],
)
def test_preload_is_advised_where_it_could_save_a_quarter(project, start, steps, keys, text):
    said = found(project, start, steps, **keys)
    assert said.endswith(text) if text else said is None


def test_run_ends_with_the_advice_and_takes_it_under_the_same_name(project):
    script = "import heavy; note(heavy.start()); hpt.report_metric('score', 0)"
    study(project, script, trials=3, preload=False)
    install(project, source=HEAVY + "import time; time.sleep(1.5)")
    assert "With --preload, packages are imported once" in project.run("--trials", 2).stdout
    assert "slow to start" not in project.run("--preload").stdout
    assert project.notes() == ["ordinary", "ordinary", "forked"]
