"""What the watcher does without a cluster. tests/clusters has the rest."""

from types import SimpleNamespace

from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.cluster import Cluster
from hpt_orchestrator.formats import annotated
from hpt_orchestrator.model.errors import UnavailableError
from hpt_orchestrator.watcher import Watch, watcher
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
