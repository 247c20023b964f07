import csv
import io
import json
import subprocess
import sys

import optuna
import pytest

from hpt_orchestrator.model.study import Objective
from hpt_orchestrator.search.optuna_export import ExportedTrial, write_storage
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.studies import make_study

SECRET = "hf_a_token_of_the_users"
SCRIPT = """
x = hpt.params()["x"]
hpt.report_metrics({"score": x, "=other": float("nan")}, 1)
if x == 0:
    hold()
if x == 1:
    sys.exit(os.environ["HF_TOKEN"] + os.environ["HPT_TRIAL_TOKEN"])
hpt.report_metric("score", x + 0.5, 2)
"""


@pytest.fixture(scope="module")
def done(module_project):
    """A study whose trials are pruned, failed, good and best, in that order."""
    project = module_project
    parameters = {"x": [0, 1, 2, 3], "text": "=1+1", "shift": -1, "layers": {"value": [8, 4]}}
    project.study(
        SCRIPT,
        parameters=parameters,
        points=[{"x": x} for x in range(4)],
        env={"HF_TOKEN": SECRET},
        pruner={**PRUNE_BELOW_ONE, "max_step": 2},
        parallel=4,
    )
    project.run()
    assert project.states() == ["pruned", "failed", "succeeded", "succeeded"]
    return project


def test_csv_has_a_row_for_each_trial_and_no_formula(done):
    rows = list(csv.DictReader(io.StringIO(done.hpt("export").stdout)))
    assert [row["state"] for row in rows] == done.states()
    expected = {"value": "3.5", "params.text": "'=1+1", "params.shift": "-1"}
    assert rows[3].items() >= {**expected, "params.layers": "[8, 4]"}.items()


def test_json_comes_from_a_remote_service_and_holds_no_token(done, tmp_path):
    service, token = done.serve(), done.hpt("token").stdout.strip()
    remote = {"HPT_SERVER": service.address, "HPT_TOKEN": token}
    done.hpt("export", "s", "-o", "out.json", env=remote, cwd=tmp_path)
    service.signal(15)
    text = (tmp_path / "out.json").read_text()
    assert SECRET in done.trials()[1].reason.message
    assert SECRET not in text and token not in text
    exported = json.loads(text)
    assert exported["best"] == 3 and exported["trials"][3]["metrics"]["=other"] == "NaN"
    assert len(exported["metrics"]) == len(done.metrics())


def test_cmle_lists_the_best_trial_first_in_googles_types(done):
    exported = json.loads(done.hpt("export", "--format", "cmle").stdout)["trainingOutput"]
    best, _, *others = exported["trials"]
    assert exported["completedTrialCount"] == "3"
    assert (best["trialId"], best["hyperparameters"]["x"]) == ("4", "3")
    assert best["finalMetric"] == {"trainingStep": "2", "objectiveValue": 3.5}
    assert best["startTime"] < best["endTime"]
    states = {(trial["state"], trial.get("isTrialStoppedEarly")) for trial in others}
    assert states == {("FAILED", None), ("SUCCEEDED", True)}


# The dashboard's own application, called without a port.
DASHBOARD = """
import sys, wsgiref.util, optuna_dashboard
request = {"PATH_INFO": "/api/studies/1"}
wsgiref.util.setup_testing_defaults(request)
sys.stdout.buffer.writelines(optuna_dashboard.wsgi(sys.argv[1])(request, lambda *_: None))
"""


def test_optuna_and_its_dashboard_open_the_storage(done):
    done.hpt("export", "-o", "out.db")
    url = f"sqlite:///{done.folder}/out.db"
    study = optuna.load_study(study_name="s", storage=url)
    assert [t.state.name for t in study.trials] == ["PRUNED", "FAIL", "COMPLETE", "COMPLETE"]
    assert study.best_params == {"x": 3, "text": "=1+1", "shift": -1, "layers": "[8, 4]"}
    assert study.best_trial.intermediate_values == {1: 3, 2: 3.5}
    assert SECRET.encode() not in (done.folder / "out.db").read_bytes()
    page = subprocess.run([sys.executable, "-c", DASHBOARD, url], capture_output=True, check=True)
    assert [t["number"] for t in json.loads(page.stdout)["best_trials"]] == [3]
    assert "already has a study" in done.hpt("export", "-o", "out.db", expect=2).output


@pytest.mark.parametrize("file", ["absent/out.csv", "absent/out.db"])
def test_file_that_cannot_be_written_is_bad_input(done, file):
    assert "cannot write" in done.hpt("export", "-o", file, expect=2).output


def test_parameters_that_optuna_cannot_describe_still_export(tmp_path):
    forms = {
        "reverse": {"type": "float", "min": 0.1, "max": 1, "log": "reverse"},
        "narrowed": {"type": "int", "min": 2, "max": 8, "step": 2},
        "stepped": {"type": "float", "min": 0, "max": 1, "step": 0.3},
        "mixed": {"type": "categorical", "choices": [1, True]},
        "derived": {"expr": "reverse / 10"},
    }
    params = {"reverse": 0.9, "narrowed": 11, "stepped": 0.9, "mixed": True, "derived": 0.09}
    states = ("succeeded", "running", "pending", "stopped")
    trials = [ExportedTrial(state, params, 1, {}, None, None, {}) for state in states]
    url = f"sqlite:///{tmp_path}/out.db"
    write_storage(
        url,
        "s",
        [Objective("score", "minimize")],
        make_study(parameters=forms, trials=4).space,
        trials,
    )
    study = optuna.load_study(study_name="s", storage=url)
    assert {**study.best_params, **study.best_trial.user_attrs} == {**params, "mixed": "true"}
    assert [t.state.name for t in study.trials] == ["COMPLETE", "RUNNING", "WAITING", "FAIL"]
