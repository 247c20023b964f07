"""The watcher, with a stand-in for the cluster. tests/clusters has the rest."""

import contextlib
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hpt_orchestrator.backends.kubernetes import labels
from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.cluster import Cluster
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.embedded import Embedded
from hpt_orchestrator.client.local import LocalTransport
from hpt_orchestrator.formats import annotated
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.formats.study_resource import read_resource
from hpt_orchestrator.model.errors import InputError, UnavailableError
from hpt_orchestrator.spec.yaml_loader import load_mapping
from hpt_orchestrator.store import snapshot
from hpt_orchestrator.watcher import Watch, suspension, watcher
from hpt_orchestrator.watcher.annotated_job import AnnotatedJob
from hpt_orchestrator.watcher.interface import Standing
from hpt_orchestrator.watcher.study_resource import StudyResource
from tests.support.kube import pod, pytorch_job, study_resource
from tests.support.needs import ROOT
from tests.support.studies import make_study
from tests.support.waiting import wait_for
from tests.web.stores import MadeUp


@pytest.fixture
def watch(api_server, project, service, monkeypatch):
    """Starts a watcher of the stand-in's Study resources, and returns what it writes on them."""
    monkeypatch.setattr(watcher, "_PASS_SECONDS", 0.01)
    api_server.served["hpt.tuning/v1alpha1"] = ["studies"]
    client = Client(LocalTransport(project.home, service.store, orchestrator=service.orchestrator))
    cluster, written = Cluster(Api(None)), []
    request = cluster.api.request

    def note(method, path, body=None, **query):
        if path.endswith("/status"):
            written.append((path.split("/")[-2], body[1]["value"]))
        return request(method, path, body, **query)

    monkeypatch.setattr(cluster.api, "request", note)
    with contextlib.ExitStack() as stack:
        stack.callback(cluster.close)

        def start(**options):
            embedded = Embedded(service.orchestrator, client, "")
            stack.callback(watcher.Watcher(Watch(["ml"], **options), embedded, cluster).close)
            return written

        yield start


def resource(name, **spec):
    made = study_resource(name, kubernetes={"image": "a"}, **{"parameters": {"x": [1]}, **spec})
    made["metadata"] |= {"namespace": "ml", "uid": name, "generation": 1, "creationTimestamp": name}
    return made


def test_stop_that_fails_is_logged_once_and_tried_again(service, watch, monkeypatch, caplog):
    # As an earlier release stored the study of an annotated job.
    settings = {"image": "a", "namespace": "ml", "annotations": {annotated.ORIGIN: "ml/deleted"}}
    made = MadeUp(make_study(backend="kubernetes", kubernetes=settings), pinned={"namespace": "ml"})
    made.write(service.store, "running")
    failures, stop_study = [1, 2], service.orchestrator.stop_study

    def stop_at_last(name):
        if failures and failures.pop():
            raise UnavailableError("The store is down.")
        stop_study(name)

    monkeypatch.setattr(service.orchestrator, "stop_study", stop_at_last)
    watch()
    wait_for(lambda: service.stored().record.state == "stopped")
    assert caplog.text.count("Cannot tend the study ml/s: The store is down.") == 1


def test_finished_studies_are_read_once_and_never_again(api_server, service, watch, monkeypatch):
    for manifest in (resource(f"old-{number}") for number in range(20)):
        link = StudyResource(None, manifest).link
        made = MadeUp(read_resource(manifest), pinned={"namespace": "ml"}, asked_by=link)
        made.add({"x": 1}, [1])
        made.write(service.store)
        api_server.put("studies", manifest)
    monkeypatch.setattr(watcher, "_CHECK_SECONDS", 3600)
    written = watch()
    wait_for(lambda: len(written) == 20)

    read, decode = [], snapshot._stored_study
    monkeypatch.setattr(
        snapshot, "_stored_study", lambda row, *rest: read.append(row.name) or decode(row, *rest)
    )
    api_server.put("studies", resource("new"))
    wait_for(lambda: written[-1][0] == "new" and written[-1][1]["state"] == "running")
    service.orchestrator.resume_served()
    service.orchestrator.stop_study("new")
    wait_for(lambda: written[-1][1]["state"] == "stopped")
    assert set(read) == {"new"}


def test_status_follows_a_change_that_another_process_makes(
    api_server, project, service, watch, monkeypatch
):
    manifest = resource("s", parameters={"x": [1, 2]})
    link = StudyResource(None, manifest).link
    made = MadeUp(read_resource(manifest), pinned={"namespace": "ml"}, asked_by=link)
    for x in (1, 2):
        made.add({"x": x}, [x])
    made.write(service.store)
    api_server.put("studies", manifest)
    monkeypatch.setattr(watcher, "_CHECK_SECONDS", 0.1)
    written = watch()
    wait_for(lambda: written)
    project.client.exclude("s", [1])
    wait_for(lambda: written[-1][1]["best"]["value"] == 1)


def test_study_whose_results_are_deleted_leaves_a_later_namesake_alone(api_server, service, watch):
    manifest = resource("s")
    accepted = {"type": "Accepted", "status": "True", "reason": "Started", "observedGeneration": 1}
    manifest["status"] = {"state": "succeeded", "conditions": [accepted]}
    made = MadeUp(read_resource(manifest), pinned={"namespace": "ml"}, user="member")
    made.write(service.store, "stopped")
    for one in (manifest, resource("z")):  # They are looked at in this order.
        api_server.put("studies", one)
    written = watch()
    wait_for(lambda: written)
    assert (written[0][0], service.stored().record.state) == ("z", "stopped")


def test_edit_that_meets_a_delete_does_not_start_the_study_again(api_server, service, watch):
    manifest = resource("s")
    link = replace(StudyResource(None, manifest).link, digest="before a refused edit")
    MadeUp(read_resource(manifest), pinned={"namespace": "ml"}, asked_by=link).write(service.store)
    refused = {"type": "Accepted", "status": "False", "reason": "Invalid", "observedGeneration": 1}
    manifest["status"] = {"state": "succeeded", "conditions": [refused]}
    for one in (manifest, resource("z")):  # They are looked at in this order.
        api_server.put("studies", one)
    gate = service.gate(service.orchestrator, "take")
    written = watch()
    gate.wait_until_reached()
    service.orchestrator.delete_study("s")
    gate.open()
    wait_for(lambda: written)
    with service.store.snapshot() as stored:
        assert stored.names() == ["z"]


def test_studies_take_turns_and_one_that_has_started_outlasts_its_label(api_server, service, watch):
    for name in ("a", "b", "c"):
        made = resource(name)
        made["metadata"]["labels"] = {} if name == "c" else {"team": "x"}
        api_server.put("studies", made)
    written = watch(labels={"team": "x"}, max_studies=1)

    def wait_for_states(**states):
        wait_for(lambda: {name: one["state"] for name, one in written} == states)

    wait_for_states(a="running", b="waiting")
    api_server.put("studies", resource("a"))
    service.orchestrator.stop_study("a")
    wait_for_states(a="stopped", b="running")


def test_study_starts_warm_only_from_its_own_namespace(api_server, service, watch):
    for name, namespace in (("ours", "ml"), ("theirs", "other")):
        made = MadeUp(read_resource(resource(name)), pinned={"namespace": namespace})
        made.add({"x": 1}, [1])
        made.write(service.store)
    space = {"parameters": {"x": {"min": 0.5, "max": 2}}, "trials": 3}
    for name, source in (("a", "ours"), ("b", "theirs"), ("c", "other/theirs")):
        api_server.put("studies", resource(name, warm_start=source, **space))
    written = watch()
    statuses = wait_for(lambda: len(dict(written)) == 3 and dict(written))
    assert "Warm start from ours: " in statuses["a"]["conditions"][0]["message"]
    assert all("there is no such study" in statuses[name]["message"] for name in "bc")


def test_file_of_a_resource_reads_as_the_cluster_would_run_it_and_keeps_its_lines(tmp_path):
    text = (ROOT / "examples/kubernetes/baseline.yaml").read_text()
    (file := tmp_path / "a.yaml").write_text(text.replace("  name:", "  namespace: ml\n  name:"))
    manifest = load_mapping(file.read_text(), "a").data
    assert read_file(file).long_form == read_resource(manifest).long_form
    file.write_text(text.replace("min: 1e-4", "min: 0"))
    with pytest.raises(InputError, match=r"a\.yaml:9: parameters\.lr: log needs"):
        read_file(file)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"name": "other"}, "spec: name: comes from metadata.name"),
        ({"backend": "local"}, "spec: backend: the Study runs on kubernetes"),
        ({"parameters": {"true": [1, 2]}}, 'Put yours in quotes, as in "y"'),
        ({"config": "/etc/hosts"}, "cannot name a file here"),
    ],
)
def test_resource_is_refused_what_it_may_not_say(spec, said):
    made = resource("s")
    made["spec"] |= spec
    with pytest.raises(InputError, match=said):
        read_resource(made)


def test_job_whose_only_result_is_excluded_is_not_told_of_a_new_best(project, service):
    made = MadeUp(make_study(parameters={"x": [1]}))
    made.add({"x": 1}, [1])
    made.write(service.store)
    metadata = {"name": "job", "namespace": "ml", "uid": "1"}
    metadata["annotations"] = {annotated.NATIVE: "{}"}
    sent = []
    api = SimpleNamespace(request=lambda method, path, body: sent.append(body.get("reason")))
    job = AnnotatedJob(api, pytorch_job(metadata, Master={"template": pod(["train"], image="a")}))
    job.show(Standing(project.client.study("s")))
    project.client.exclude("s", [0])
    job.show(Standing(project.client.study("s")))
    assert sent == [None, "TuningSucceeded", None]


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
    held = suspension.hold(SimpleNamespace(request=request, if_found=request), job)
    spec = held["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]
    assert (spec.get("nodeSelector"), spec["tolerations"]) == (None, [{"key": "own"}])
    assert patches == [("w", {"spec": {"active": False}})]
