"""What the watcher does without a cluster. tests/clusters has the rest."""

from types import SimpleNamespace

from hpt_orchestrator.backends.kubernetes import labels
from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.cluster import Cluster
from hpt_orchestrator.formats import annotated
from hpt_orchestrator.model.errors import UnavailableError
from hpt_orchestrator.watcher import Watch, suspension, watcher
from tests.support.kube import pod, pytorch_job
from tests.support.studies import make_study
from tests.support.waiting import wait_for


def test_stop_that_fails_is_logged_once_and_tried_again(api_server, monkeypatch, caplog):
    monkeypatch.setattr(watcher, "_PASS_SECONDS", 0.01)
    settings = {"image": "train:1", "annotations": {annotated.ORIGIN: "ml/deleted"}}
    definition = make_study(backend="kubernetes", kubernetes=settings)
    study, stops = SimpleNamespace(name="orphan", state="running", definition=definition), []

    def stop_study(name):
        stops.append(name)
        if len(stops) < 3:
            raise UnavailableError("The store is down.")
        study.state = "stopped"

    stand_in_client = SimpleNamespace(studies=lambda: [study], stop_study=stop_study)
    cluster = Cluster(Api(None))
    watching = watcher.Watcher(Watch(["ml"]), stand_in_client, cluster)
    try:
        wait_for(lambda: study.state == "stopped")
    finally:
        watching.close()
        cluster.close()
    assert caplog.text.count("Cannot stop study orphan: The store is down.") == 1


def test_admitted_pytorch_job_is_copied_without_its_flavour_and_its_workload_is_deactivated():
    template = pod(["train"], image="a")
    template["spec"]["nodeSelector"] = {"flavor": "spot"}
    metadata = {"name": "job", "namespace": "ml", "uid": "1", "labels": {labels.QUEUE: "team"}}
    pod_sets = [{"name": "master", "template": {"spec": {"tolerations": [{"key": "own"}]}}}]
    workload, patches = {"metadata": {"name": "w"}, "spec": {"podSets": pod_sets}}, []

    def request(method, path, body=None, **query):
        patches.extend([(path.rpartition("/")[2], body)] * (method == "PATCH"))
        return {"items": [workload]}

    job = pytorch_job(metadata, Master={"template": template})
    held = suspension.hold(SimpleNamespace(request=request), job)
    spec = held["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]
    assert (spec.get("nodeSelector"), spec["tolerations"]) == (None, [{"key": "own"}])
    assert patches == [("w", {"spec": {"active": False}})]
