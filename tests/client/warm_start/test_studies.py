"""Warm starts with real processes: from a study of hpt's own, and on their way to a service."""

import json
import warnings

import pytest

from hpt_orchestrator.client import create_study, load_study
from hpt_orchestrator.client.connection import connect
from hpt_orchestrator.client.warm_start import with_priors
from tests.support.project import OBJECTIVE
from tests.support.studies import make_study
from tests.support.waiting import wait_for
from tests.support.warm_starts import read, refusal, report, rows

SCRIPT = """
x, seed = hpt.params()["x"], hpt.params()["seed"]
assert x != 3
for step in range(1, 5):
    hpt.report_metric("loss", 100 - x - seed, step)
    hpt.report_metric("score", x + seed + (step == 3), step)
"""
TAGS = ["=a", [1, 2], None]
SPACE = {"x": {"min": -9.0, "max": 9.0}, "tag": {"choices": TAGS}}
BEST = {**OBJECTIVE, "use": "best"}
KEYS = {"parameters": SPACE, "objective": BEST}
POINTS = [{"x": x, "tag": TAGS[at % 3]} for at, x in enumerate([5.0, 7.0, -4.0, 3.0])]


@pytest.fixture(scope="module")
def old(module_project):
    """Its points succeed twice, succeed with one repeat excluded, are pruned, and fail."""
    project = module_project
    pruner = {"name": "threshold", "lower": 1, "max_step": 4}
    keys = {"points": POINTS, "repeats": {"seed": [0, 1]}, "pruner": pruner, "trials": 4}
    project.study(SCRIPT, name="old", parallel=4, **keys, **KEYS)
    project.run()
    repeat = next(t for t in project.trials("old") if (t.point, t.repeat) == (1, 1))
    project.hpt("exclude", "old", repeat.number)
    project.hpt("export", "old", "-o", "old.csv")
    return project


def stored_rows(project, name):
    store = project.home.open_store()
    with store.snapshot() as snapshot:
        priors = snapshot.priors(snapshot.study(name).id)
    store.close()
    return [(dict(prior.params), *prior.values) for prior in priors]


@pytest.mark.parametrize("source", ["old", "old.csv"])
def test_study_and_its_export_give_the_same_rows(old, source):
    study = read(old.folder, source, **KEYS)
    assert rows(study) == [(POINTS[0], 6.5), (POINTS[1], 8), (POINTS[2], -4)]
    assert [prior.trained for prior in study.priors] == [1, 1, 0.25]
    assert "as the means of 3 points" in report(study) and not study.warnings
    assert "excluded (" in report(study) and "state is failed (" in report(study)

    loss = {"metric": "loss", "goal": "minimize"}
    assert rows(read(old.folder, source, parameters=SPACE, objective=loss))[0] == (POINTS[0], 94.5)
    said = refusal(old.folder, source, parameters=SPACE)
    assert "never reported val_acc. They reported loss and score" in said


def test_study_object_is_read_from_its_own_store(old, project):
    spec = {"name": "s", "command": "true", "trials": 1, **KEYS}
    elsewhere = load_study("old", home=old.home.path)
    with pytest.raises(UserWarning, match=r"from old: .* 3 points"), warnings.catch_warnings():
        warnings.simplefilter("error")  # So that nothing is started.
        create_study(spec, warm_start=elsewhere, home=project.home.path)


def test_wrong_study_gets_a_clear_message(old):
    assert "there is no such study. Did you mean old?" in refusal(old.folder, "olde")
    assert "old is this study itself" in refusal(old.folder, "old", name="old")
    down = {**OBJECTIVE, "goal": "minimize"}
    (warning,) = read(old.folder, "old", parameters=SPACE, objective=down).warnings
    assert "it maximizes score, but this study minimizes score" in warning


def test_service_gets_the_rows_and_keeps_them_once_their_file_is_gone(old, project, monkeypatch):
    service = project.serve()
    token = project.hpt("token").stdout.strip()
    client = connect(old.home, service.address, token)
    env = {"HPT_SERVER": service.address, "HPT_TOKEN": token}
    project.script("hold()\nhpt.report_metric('score', -100)")
    keys = {
        "name": "new",
        "trials": 1,
        "command": "python train.py",
        "workdir": str(project.folder),
    }
    (old.folder / "sub").mkdir()
    (old.folder / "sub/new.yaml").write_text(json.dumps(keys | KEYS))
    typed = old.folder / "typed.csv"
    typed.write_text("x;score\n1,5;900\n")
    flags = ["sub/new.yaml", "--warm-start", "typed.csv", "--warm-start", "old"]

    checked = old.hpt("check", *flags, env=env).stderr
    assert "Warm start from typed.csv: 1 of 1 row." in checked
    assert checked in old.hpt("submit", *flags, env=env).stderr
    typed.unlink()
    project.release()
    wait_for(lambda: client.study("new").state == "succeeded")
    sent = stored_rows(project, "new")
    assert sent[0] == ({"x": 1.5}, 900) and len(sent) == 4
    assert [trial.value for trial in client.trials("new")] == [client.study("new").best_value]
    assert client.study("new").best_value == -100

    assert "keeps the rows" in old.hpt("submit", *flags, "--trials", 2, env=env).stderr
    wait_for(lambda: client.study("new").trial_counts == {"succeeded": 2})
    assert stored_rows(project, "new") == sent

    # The service's own studies are sources too.
    after = make_study(old.folder, trials=1, warm_start="new", **KEYS)
    assert [prior.values for prior in with_priors(after, client).priors] == [(-100,), (-100,)]


def test_rows_are_read_anew_only_when_something_has_changed(here):
    file, space = here.folder / "r.csv", {"x": SPACE["x"]}
    file.write_text("x,y,score\n1,2,3\n")
    spec = {"name": "s", "command": "echo score=1", "collect": "pairs", "objective": OBJECTIVE}
    with pytest.warns(UserWarning, match="Warm start from r.csv: 1 of 1 row"):
        create_study({**spec, "parameters": space}, trials=1, warm_start=[file]).wait()
    assert stored_rows(here, "s") == [({"x": 1}, 3)]

    def again(revise=False, **keys):
        study = make_study(trials=2, **{"parameters": space, "warm_start": str(file), **keys})
        return with_priors(study, None, here.home, revise)

    file.write_text("x,y,score\n4,5,6\n")
    assert again().priors is None
    assert rows(again(revise=True)) == rows(again(warm_start="r.csv")) == [({"x": 4}, 6)]
    assert rows(again(parameters={**space, "y": [5, 6]})) == [({"x": 4, "y": 5}, 6)]
    file.unlink()
    assert again().priors is None and not again().warnings
    revised = again(revise=True)
    assert revised.priors is None and "goes on with the rows that it read" in revised.warnings[0]
    assert "there is no file" in refusal(here.folder, "other.csv", name="s")
