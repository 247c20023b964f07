"""A checkpoint folder is shown only if it outlasts its Pod."""

from dataclasses import replace

import pytest

from hpt_orchestrator.api import messages
from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.cli import summary
from hpt_orchestrator.model.errors import InputError
from tests.support.kube import pod
from tests.support.pods import RUNNING, exited, stored_pod
from tests.support.studies import make_study
from tests.support.waiting import wait_for

CLAIM, SCRATCH = {"persistentVolumeClaim": {"claimName": "a"}}, {"emptyDir": {}}


def volumes(**by_path):
    names = list(by_path)
    return {
        "volumes": [{"name": name, **by_path[name]} for name in names],
        "volumeMounts": [{"name": n, "mountPath": "/" + n.replace("_", "/")} for n in names],
    }


def template(in_sidecar=False, **by_path):
    stated, made = volumes(**by_path), pod(["a"], image="a")
    made["spec"]["volumes"] = stated["volumes"]
    made["spec"]["containers"].append({"name": "sidecar"})
    made["spec"]["containers"][in_sidecar]["volumeMounts"] = stated["volumeMounts"]
    return {"template": {"kind": "Job", "spec": {"template": made}}}


@pytest.mark.parametrize(
    ("settings", "root", "lasts"),
    [
        ({}, None, False),
        ({}, "/data/runs", False),
        ({"checkpoint_claim": "a"}, None, True),
        (template(data=CLAIM), "/data/runs", True),
        (template(data=CLAIM), None, False),
        (template(data=CLAIM), "/database", False),
        (template(hpt=CLAIM), None, True),
        (template(data=CLAIM, in_sidecar=True), "/data/runs", False),
        (template(data=CLAIM, data_runs=SCRATCH), "/data/runs", False),
        (template(data={}), "/data/runs", False),
        ({"pod": volumes(data={"nfs": {"path": "/"}})}, "/data/runs", True),
        ({"kind": "TrainJob"}, None, False),
        ({"kind": "TrainJob"}, "/of/the/runtime", True),
        ({"kind": "TrainJob", "pod": volumes(data=SCRATCH)}, "/data/runs", False),
    ],
)
def test_folder_lasts_only_on_a_volume_that_does(settings, root, lasts):
    keys = {"kubernetes": {"image": "a", **settings}, "checkpoints": {"dir": root}}
    study = make_study(backend="kubernetes", **keys)
    assert study.folder_lasts(f"{root or '/hpt/checkpoints'}/s-1/trial-0") is lasts


@pytest.mark.parametrize("kind", KINDS)
def test_volume_at_the_checkpoint_folder_itself_is_the_only_one_there(dry_run, kind):
    own = {
        "volumes": [{"name": "runs", **CLAIM}],
        "volumeMounts": [{"name": "runs", "mountPath": "{{trial.checkpoint_dir}}"}],
    }
    *_, job = dry_run(kubernetes={"kind": kind, "image": "a", "pod": own})
    mounts = KINDS[kind].sample_pod(job)["spec"]["containers"][0]["volumeMounts"]
    assert [one["name"] for one in mounts if one["mountPath"].endswith("/trial-0")] == ["runs"]


@pytest.mark.parametrize("root", ["runs", "/data/runs"])
def test_pausing_is_refused_where_the_stated_folder_goes_with_its_pod(root):
    keys = {"pruner": {"name": "asha", "pause": True, "max_step": 9}, "backend": "kubernetes"}
    with pytest.raises(InputError, match="needs a checkpoint folder that outlasts"):
        make_study(kubernetes={"image": "a"}, checkpoints={"dir": root}, **keys)
    assert make_study(kubernetes=template(data=CLAIM), checkpoints={"dir": "/data"}, **keys)


def test_no_view_shows_a_folder_that_went_with_its_pod_even_once_there_is_a_claim(
    api_server, project, service, capsys
):
    def run(trials, **settings):
        settings = {"kind": "Job", "image": "a", **settings}
        keys = {"parameters": {"x": [1, 2]}, "trials": trials, "collect": "pairs"}
        runner = service.submit(backend="kubernetes", kubernetes=settings, **keys)
        (job,) = wait_for(lambda: list(api_server.objects["jobs"].values()))
        name, marks = job["metadata"]["name"], job["metadata"]["labels"]
        api_server.print(name, "score=1")
        for state in (RUNNING, exited(0)):
            api_server.put("pods", stored_pod(name, "train", state, marks))
        assert runner.wait(60)

    run(1)
    summary.print_result(project.client.study("s"), project.trials(), None)
    summary.print_trial(project.trials()[0])
    assert "/hpt/checkpoints" not in capsys.readouterr().out

    stored = service.stored()
    with service.store.snapshot() as snapshot:
        (trial,) = snapshot.trials(stored.id)
        attempts = snapshot.attempts(stored.id, [trial])[0]
    of_a_release, spec = replace(trial, folder_lasts=None), project.client.study("s").definition
    assert not messages.trial(stored, spec, of_a_release, attempts, 0).checkpoint_dir

    run(2, checkpoint_claim="runs")
    assert [trial.checkpoint_dir[-7:] for trial in project.trials()] == ["", "trial-1"]
