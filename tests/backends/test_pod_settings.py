"""`kubernetes.pod`, without a cluster."""

import pytest

from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.model.errors import InputError
from tests.support.kube import pod, pytorch_job
from tests.support.studies import make_study


@pytest.fixture
def leading_pod(dry_run):
    def leading_pod(fields, **settings):
        job = dry_run(parameters={"gpu": 100}, kubernetes={"pod": fields, **settings})[-1]
        return KINDS[job["kind"]].sample_pod(job)["spec"]

    return leading_pod


@pytest.mark.parametrize("kind", KINDS)
def test_fields_reach_the_pods_of_every_kind(leading_pod, kind):
    mount = {"name": "data", "mountPath": "/data"}
    fields = {
        "tolerations": [{"key": "gpu", "operator": "Exists"}],
        "nodeSelector": {"card": "{{gpu}}", "count": 8},
        "volumes": [{"name": "data", "nfs": {"path": "/"}}],
        "volumeMounts": [mount],
        "securityContext": {"fsGroup": 7, "readOnlyRootFilesystem": True},
    }
    spec = leading_pod(fields, kind=kind, image="a")
    (container,) = spec["containers"]
    assert spec["tolerations"] == fields["tolerations"]
    assert spec["nodeSelector"] == {"card": "100", "count": "8"}
    assert fields["volumes"][0] in spec["volumes"]
    assert mount in container["volumeMounts"]
    assert spec["securityContext"] == {"fsGroup": 7}
    assert container["securityContext"] == {"readOnlyRootFilesystem": True}


def test_user_other_than_root_brings_the_rest_of_the_restricted_level(leading_pod):
    context = {"runAsUser": "1000", "capabilities": {"add": ["NET_BIND_SERVICE"]}}
    spec = leading_pod({"securityContext": context}, image="a")
    assert spec["securityContext"] == {
        "runAsUser": 1000,
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    assert spec["containers"][0]["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "capabilities": {"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]},
    }


@pytest.mark.parametrize("context", [{"runAsUser": 0}, {"runAsUser": 1, "privileged": True}])
def test_root_or_privileges_are_left_as_they_are_asked_for(leading_pod, context):
    spec = leading_pod({"securityContext": context}, image="a")
    assert spec["securityContext"] == {"runAsUser": context["runAsUser"]}


def test_fields_are_merged_into_a_templates_own(leading_pod):
    own = pod(["train"], image="a")
    own["spec"] |= {
        "tolerations": [{"key": "a"}],
        "nodeSelector": {"zone": "a", "card": "old"},
        "volumes": [{"name": "data", "emptyDir": {}}],
    }
    fields = {
        "tolerations": [{"key": "a"}, {"key": "b"}],
        "nodeSelector": {"card": "new"},
        "volumes": [{"name": "data", "nfs": {"path": "/"}}],
    }
    spec = leading_pod(fields, template=pytorch_job(Worker={"template": own}))
    assert spec["tolerations"] == [{"key": "a"}, {"key": "b"}]
    assert spec["nodeSelector"] == {"zone": "a", "card": "new"}
    assert spec["volumes"][0] == fields["volumes"][0]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"pod": {"node_selector": {}}}, "pod.node_selector: .* Did you mean nodeSelector"),
        ({"pod": {"Tolerations": []}}, "Did you mean tolerations"),
        ({"pod": {"tolerations": {"key": "a"}}}, "must be a list of mappings"),
        ({"pod": {"securityContext": 1000}}, "must be a mapping"),
        ({"pod": {"spec": {}}}, "right under pod"),
        ({"pod": {"labels": {}}}, "Use kubernetes.labels"),
        ({"tolerations": []}, r"pod: \{tolerations"),
    ],
)
def test_mistake_is_refused_with_the_fix(settings, words):
    with pytest.raises(InputError, match=words):
        make_study(kubernetes=settings)
