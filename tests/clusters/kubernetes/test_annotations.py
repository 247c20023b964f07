import json
import math
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.kube import BARE_IMAGE, IMAGE, pod, pytorch_job, train_job
from tests.support.project import Background
from tests.support.waiting import wait_for

STUDY = "parameters: {x: [1, 2]}\nobjective: {metric: score, goal: maximize}\n"
QUICK = "import hpt; hpt.report_metric('score', {{x}})"
SLOW = f"{QUICK}; import time; time.sleep(3600)"


def annotated(namespace, name, script=QUICK, study=STUDY, labels=None, **pod_spec):
    template = pod(["python", "-c", script])
    template["spec"] |= {"terminationGracePeriodSeconds": 1, **pod_spec}
    metadata = {"name": name, "labels": labels or {}, "annotations": {"hpt/study": study}}
    return namespace.create(pytorch_job(metadata, Master={"template": template}))


@pytest.mark.timeout(300)
def test_zenith_job_gets_five_trials_and_its_best_values_once_across_restarts(project, namespace):
    manifest = (needs.ROOT / "examples/kubernetes/zenith-job.yaml").read_text()
    manifest = manifest.replace("pytorch/pytorch:1.13.1-cuda11.6-cudnn8-runtime", BARE_IMAGE)
    name = (
        namespace.kubectl("create", "-f", "-", "-o", "name", text=manifest).split("/")[-1].strip()
    )
    service = project.serve("--watch", namespace.name)
    study = namespace.wait_for_state("pytorchjob", name, "running")["hpt/study-name"]
    wait_for(lambda: "succeeded" in project.states(study))
    service.signal(9)
    service = project.serve("--watch", namespace.name)
    written = namespace.wait_for_state("pytorchjob", name, "succeeded")

    trials = project.trials(study)
    assert [(trial.state, len(trial.attempts)) for trial in trials] == [("succeeded", 1)] * 5
    for trial in trials:
        rate, size, optimizer = trial.params.values()
        loss = (math.log10(rate) + 2) ** 2 + size / 1000 + (optimizer != "adam")
        assert trial.value == pytest.approx(loss, abs=1e-6)
    best = min(trials, key=lambda trial: trial.value)
    assert json.loads(written["hpt/best-params"]) == best.params
    assert float(written["hpt/best-value"]) == best.value
    assert namespace.get("pytorchjob", name)["spec"]["runPolicy"]["suspend"] is True
    wait_for(lambda: "TuningSucceeded" in namespace.kubectl("describe", "pytorchjob", name))

    # Not even a service with an empty store tunes it again.
    service.signal(15)
    project.serve("--watch", namespace.name, env={"HPT_HOME": "other"})
    annotated(namespace, "later", study="paralel: 2")
    namespace.wait_for_state("pytorchjob", "later", "invalid")
    assert project.json("list", env={"HPT_HOME": "other"}) == []
    assert len(namespace.ours("pytorchjobs")) == 5


def test_annotated_train_job_is_suspended_and_tuned(project, namespace):
    project.serve("--watch", namespace.name)
    metadata = {"name": "job", "annotations": {"hpt/study": STUDY + "parallel: 2"}}
    namespace.create(train_job(metadata, image=IMAGE, command=["python", "-c", QUICK], numNodes=1))
    assert namespace.wait_for_state("trainjob", "job", "succeeded")["hpt/best-params"] == '{"x": 2}'
    assert namespace.get("trainjob", "job")["spec"]["suspend"] is True
    assert len(namespace.ours("trainjobs")) == 2


def test_config_error_is_written_on_the_job_and_each_edit_is_applied_or_answered(
    project, namespace
):
    project.serve("--watch", namespace.name)
    annotated(namespace, "job", study=STUDY + "paralel: 2")
    message = "hpt/study:3: paralel: unknown key. Did you mean parallel?"
    assert namespace.wait_for_state("pytorchjob", "job", "invalid")["hpt/message"] == message
    wait_for(lambda: "InvalidTuningConfig" in namespace.kubectl("describe", "pytorchjob", "job"))
    namespace.patch(
        "pytorchjob", "job", {"metadata": {"annotations": {"hpt/study": STUDY + "parallel: 2"}}}
    )
    written = namespace.wait_for_state("pytorchjob", "job", "succeeded")
    assert (written["hpt/best-params"], written["hpt/progress"]) == (
        '{"x": 2}',
        "2/2 (2 succeeded)",
    )

    def edit(study, until):
        namespace.patch("pytorchjob", "job", {"metadata": {"annotations": {"hpt/study": study}}})
        return wait_for(
            lambda: until in str(seen := namespace.annotations("pytorchjob", "job")) and seen,
            pause=0.5,
        )

    refused = edit(STUDY.replace("maximize", "minimize"), "The edit is not applied.")
    assert "objective: was maximize score; now minimize score" in refused["hpt/message"]
    revised = edit(STUDY.replace("1, 2", "1, 2, 3"), "It ran 3 trials.")
    assert (revised["hpt/best-params"], revised["hpt/message"]) == ('{"x": 3}', "It ran 3 trials.")


def test_filter_and_limit_hold_and_deleting_a_job_stops_its_study(project, namespace):
    project.serve("--watch", namespace.name, "--watch-label", "team=a", "--max-studies", 1)
    annotated(namespace, "other", labels={"team": "b"})
    annotated(namespace, "first", SLOW, labels={"team": "a"})
    study = namespace.wait_for_state("pytorchjob", "first", "running")["hpt/study-name"]
    annotated(namespace, "second", labels={"team": "a"})
    namespace.wait_for_state("pytorchjob", "second", "waiting")
    namespace.kubectl("delete", "pytorchjob", "first")
    namespace.wait_for_state("pytorchjob", "second", "succeeded")
    assert project.client.study(study).state == "stopped"
    assert len(namespace.ours("pytorchjobs")) == 2
    assert "hpt/state" not in namespace.annotations("pytorchjob", "other")
    assert "runPolicy" not in namespace.get("pytorchjob", "other")["spec"]


def test_watcher_runs_from_python_with_a_filter_of_its_own(project, namespace):
    program = f"""
from hpt_orchestrator.service import Watch, serve
chosen = lambda job: job["metadata"]["name"] == "chosen"
serve(watch=Watch([{namespace.name!r}], job_filter=chosen, max_studies=1), listen="127.0.0.1:0")
"""
    process = subprocess.Popen([sys.executable, "-c", program], cwd=project.folder, env=project.env)
    for name in ("another", "chosen"):
        annotated(namespace, name)
    namespace.wait_for_state("pytorchjob", "chosen", "succeeded")
    assert "hpt/state" not in namespace.annotations("pytorchjob", "another")
    assert Background(process, None).signal(15) == 0
