"""A plain function as a study, from a program with no `__main__` guard."""

import json
import shutil
import subprocess
import sys

from hpt_orchestrator.client import create_study, load_study
from tests.support.project import OBJECTIVE, PRUNE_BELOW_ONE, Project

PROGRAM = """\
import dataclasses, functools, pickle, sys
import hpt, numpy
from hpt_orchestrator.client import create_study
from shared import offset

DATA, KINDS = numpy.arange(4.0), {"a", "b", "c", "d"}

@dataclasses.dataclass
class Model:
    weight: float

@functools.lru_cache
def total():
    return DATA.sum() + len(KINDS) - 9

def train(x, seed=0):
    assert not any(name.startswith(("grpc", "hpt_orchestrator")) for name in sys.modules)
    model = pickle.loads(pickle.dumps(Model(x * total())))
    ratio = 1 / (x - 2)
    for step in (1, 2):
        hpt.report_metric("score", model.weight + offset(), step)
    return numpy.float32(model.weight + offset())

print("started")
create_study(SPEC, function=train).wait()
"""


def tune(project, choices, edit=lambda text: text, said=""):
    spec = {
        "name": "s",
        "objective": OBJECTIVE,
        "parameters": {"x": choices},
        "pruner": {**PRUNE_BELOW_ONE, "max_step": 2},
    }
    program = edit(PROGRAM).replace("SPEC", f"{spec}, revise=True")
    (project.folder / "tune.py").write_text(program)
    done = subprocess.run(
        [sys.executable, "tune.py"], cwd=project.folder, env=project.env, capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, b"started\n")
    assert said in done.stderr.decode()
    return load_study("s", home=project.home.path)


def test_function_is_tuned_resumed_copied_and_edited(project, tmp_path_factory):
    (project.folder / "shared.py").write_text("def offset():\n    return 0\n")
    study = tune(project, [3, 2, 0], said="so this one is new")
    assert project.states() == ["succeeded", "failed", "pruned"] and study.best_value == 3
    reason = study.trials[1].reason
    assert "ZeroDivisionError" in reason.message and "ratio = 1 / (x - 2)" in reason.log_tail
    again = subprocess.run(study.best_trial.command, shell=True, capture_output=True, text=True)
    assert "3.0" in again.stdout

    # Other lines, another folder and another order of the set are the same function.
    copy = Project(tmp_path_factory.mktemp("copy") / "project")
    copy.env = project.env
    shutil.copytree(project.folder, copy.folder)
    (project.folder / "shared.py").write_text("raise SystemExit('the original')")
    revised = "Revised. Version 2 changes:\n  x: was one of 3, 2, 0; now one of 3, 2, 0, 4\n"
    study = tune(copy, [3, 2, 0, 4], lambda text: f"# A comment.\n\n{text}", revised)
    assert (study.best_value, study.warnings, study.best_warnings) == (4, [], [])
    assert study.exclude(outdated=True) == []

    study = tune(copy, [3, 2, 0, 4], lambda text: text.replace("(x - 2)", "(x + 2)"), "Version 3")
    assert study.trials[1].value == 2 and study.best_warnings
    assert study.exclude(outdated=True) == [0, 2, 3]

    (copy.folder / "shared.py").write_text("def offset():\n    return 10\n")
    assert study.exclude(outdated=True) == [1]
    copy.hpt("retry", "s", 3)
    assert study.best_value == 14


def test_closure_goes_to_a_service_that_never_unpickles_it(project, monkeypatch):
    class Witness:
        def __reduce__(self):
            return eval, (f"open({str(project.folder / 'notes')!r}, 'a').write('loaded\\n')",)

    def train(params, witness=Witness()):  # noqa: B008
        import hpt

        hpt.report_metric("score", 1, step=7)
        return {"score": params["x"] * scale, "size": 2, "name": "text"}

    scale = 10
    monkeypatch.chdir(project.folder)
    (project.folder / "s.yaml").write_text(json.dumps({"parameters": {"x": [5]}}))
    study = create_study(
        "s.yaml",
        function=train,
        overrides={"objective": OBJECTIVE},
        server=project.serve().address,
        token=project.hpt("token").stdout,
    ).wait()
    (trial,) = study.trials
    assert (trial.value, trial.last_step, trial.metrics["size"]) == (50, 7, 2)
    assert "returned another score than it last reported" in study.best_warnings[0]
    assert project.notes() == ["loaded"]
