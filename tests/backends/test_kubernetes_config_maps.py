"""Whatever a trial reads is its own study's."""

import json

import pytest

from hpt_orchestrator.backends.interface import JobUpload
from hpt_orchestrator.backends.kubernetes import lifecycle, upload
from hpt_orchestrator.backends.kubernetes.api import AlreadyExistsError, Api, ApiError, RightsError
from hpt_orchestrator.backends.kubernetes.job_objects import Objects
from hpt_orchestrator.backends.kubernetes.study_objects import NameTakenError, StudyObjects
from hpt_orchestrator.model.reasons import Cause, Reason
from tests.support.kube import pod


def config_map(name, text="a", **metadata):
    return {"kind": "ConfigMap", "metadata": {"name": name, **metadata}, "data": {"run": text}}


def job_with(spec=None, **container):
    template = pod(["a"], image="a", **container)
    template["spec"].update(spec or {})
    return {"kind": "Job", "spec": {"template": template}}


NAMED = {"name": "script"}
VOLUMES = {"volumes": [{"name": "v", "configMap": NAMED}]}


@pytest.mark.parametrize(
    ("job", "settings"),
    [
        (job_with(VOLUMES), {}),
        (job_with({"volumes": [{"projected": {"sources": [{"configMap": NAMED}]}}]}), {}),
        (job_with({"initContainers": [{"envFrom": [{"configMapRef": NAMED}]}]}), {}),
        (job_with(env=[{"name": "A", "valueFrom": {"configMapKeyRef": NAMED}}]), {}),
        (job_with(), {"env_from": [{"config_map": "script"}]}),
        (job_with(), {"pod": VOLUMES}),
        (job_with(), {"kind": "Job", "annotations": {"example.com/agent-configmap": "script"}}),
        (job_with({"configMapName": "script"}), {}),
        (job_with({"configMaps": [NAMED]}), {}),
    ],
)
def test_every_reference_leads_to_the_jobs_own_copy(dry_run, job, settings):
    template = [job, config_map("script")]
    copy, rendered = dry_run(command=None, kubernetes={"template": template, **settings})
    name = f"{rendered['metadata']['name']}-of-script"
    assert (copy["metadata"]["name"], copy["data"]) == (name, {"run": "a"})
    assert f'"{name}"' in json.dumps(rendered)
    assert '"script"' not in json.dumps(rendered)


def test_long_names_stay_apart_and_a_config_map_of_the_clusters_keeps_its_name(dry_run):
    names = ["x" * 250 + "-a", "x" * 250 + "-b"]
    job = job_with(envFrom=[{"configMapRef": {"name": name}} for name in (*names, "other")])
    template = [job, *(config_map(name, name[-1]) for name in names)]
    *copies, rendered = dry_run(command=None, kubernetes={"template": template})
    texts = {one["metadata"]["name"]: one["data"]["run"] for one in copies}
    sources = rendered["spec"]["template"]["spec"]["containers"][0]["envFrom"]
    used = [one["configMapRef"]["name"] for one in sources]
    assert [texts.get(name, name) for name in used] == ["a", "b", "other"]
    assert max(map(len, used)) == 253


def merged(into, patch):
    if not isinstance(patch, dict):
        return patch
    both = {**into, **{key: merged(into.get(key) or {}, value) for key, value in patch.items()}}
    return {key: value for key, value in both.items() if value is not None}


class StandInApi(Api):
    """A namespace's ConfigMaps, for a client that may only create, patch and delete them."""

    def __init__(self):
        self.stored, self.quota = {}, 99

    def request(self, method, path, body, dryRun=None, fieldValidation=None):
        name = body["metadata"]["name"] if method == "POST" else path.rpartition("/")[2]
        if method == "PATCH":
            if name not in self.stored:
                raise ApiError(404, "It is not there.")
            body = merged(self.stored[name], body)
        elif len(self.stored) >= self.quota:
            raise ApiError(403, "exceeded quota")
        elif name in self.stored:
            raise AlreadyExistsError(409, "It is there.")
        if not dryRun:
            self.stored[name] = body
        return body

    def delete(self, path):
        self.stored.pop(path.rpartition("/")[2], None)


@pytest.fixture
def api():
    return StandInApi()


def objects(slug, shared, archive=None):
    job = {"metadata": {"namespace": "ml", "labels": {"hpt/study-id": slug}}}
    return Objects(None, job, [], shared, None, archive)


def with_upload(digest, kept, read=lambda: b"x"):
    archive = JobUpload(digest, 1, read, kept)
    return objects("a", upload.config_maps("a", archive), archive)


def provide_named(api, slug, text):
    named = config_map("script", text, labels={"hpt/study-id": slug})
    lifecycle.provide_shared(api, objects(slug, [named]))


def test_upload_is_sent_once_and_stays_only_while_a_job_may_need_it(api):
    lifecycle.provide_shared(api, with_upload("1", ["1"]))
    lifecycle.provide_shared(api, with_upload("2", ["1", "2"]))
    api.quota = 3
    lifecycle.provide_shared(api, with_upload("2", ["1", "2"], read=pytest.fail))
    lifecycle.provide_shared(api, with_upload("3", ["2", "3"]))
    assert set(api.stored) == {"a-index", "a-upload-2-0", "a-upload-3-0"}
    StudyObjects(api, "ml", "a").remove()
    assert not api.stored


def test_upload_comes_back_for_a_pod_that_waits_for_it(api):
    lifecycle.restore_shared(api, with_upload("1", ["1"]), Reason(Cause.QUEUED, "It is queued."))
    assert not api.stored
    said = 'A volume cannot be mounted: configmap "a-upload-1-0" not found.'
    lifecycle.restore_shared(api, with_upload("1", ["1"]), Reason(Cause.LAUNCH_REJECTED, said))
    assert "a-upload-1-0" in api.stored


def test_config_map_that_the_job_does_not_refer_to_keeps_its_name(dry_run):
    named, job = dry_run(command=None, kubernetes={"template": [job_with(), config_map("script")]})
    assert named["metadata"]["name"] == "script"
    assert named["metadata"]["labels"] == {
        "hpt/study-id": job["metadata"]["labels"]["hpt/study-id"]
    }


def test_named_config_map_is_changed_and_deleted_only_by_the_one_study_that_reads_it(api):
    provide_named(api, "a", "first")
    provide_named(api, "a", "second")
    with pytest.raises(NameTakenError, match="another ConfigMap called script"):
        provide_named(api, "b", "third")
    StudyObjects(api, "ml", "b").remove()
    assert api.stored["script"]["data"] == {"run": "second"}
    StudyObjects(api, "ml", "a").remove()
    assert not api.stored


@pytest.mark.parametrize("labels", [{}, {"hpt/study-id": "b"}], ids=["user's", "other study's"])
def test_named_config_map_that_others_read_is_used_but_never_changed(api, labels):
    api.stored["script"] = config_map("script", "same", labels=labels)
    provide_named(api, "a", "same")
    for slug in ("a", "b"):
        with pytest.raises(NameTakenError):
            provide_named(api, slug, "edited")
        StudyObjects(api, "ml", slug).remove()
    assert api.stored == {"script": config_map("script", "same", labels={})}


def test_study_is_deleted_without_any_right_to_config_maps(api):
    def refuse(*arguments):
        raise RightsError(403, 'cannot patch resource "configmaps"')

    provide_named(api, "b", "theirs")
    api.request = refuse
    StudyObjects(api, "ml", "a").remove()
    assert set(api.stored) == {"b-index", "script"}
