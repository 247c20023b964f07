"""Jobs of several Pods, whose nodes come late or go early."""

import json
import subprocess

import pytest

from hpt_orchestrator.backends.kubernetes.kinds.job import INDEX
from tests.support.kube import IMAGE, only_on_testbed, pod, pytorch_job
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(300)

REPORT = "import hpt; hpt.report_metric('score', 1)"
SHORT_WAIT = {"testbed/init-tries": "1"}
ELASTIC = """
import datetime, hpt, time, torch, torch.distributed as dist
dist.init_process_group("gloo", timeout=datetime.timedelta(seconds=60))
hpt.report_metric("score", dist.get_world_size())
while dist.get_world_size() == 2:
    dist.all_reduce(torch.ones(1))
    time.sleep(0.2)
"""


def codes(project):
    return [one.reason and one.reason.code for t in project.trials() for one in t.attempts]


def quota(namespace, hard):
    manifest = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "team"}}
    namespace.kubectl("apply", "-f", "-", text=json.dumps({**manifest, "spec": {"hard": hard}}))
    wait_for(lambda: namespace.get("quota")[0]["status"].get("hard") == hard)


def leave_room_for_the_first_node_only(namespace):
    """A policy stands in for a quota of one Pod, which sometimes lets in two.

    A quota's use is counted anew when a Pod is deleted, and that count misses a Pod just admitted.
    """
    owner = {"apiVersion": "v1", "kind": "Namespace", "name": namespace.name}
    owner["uid"] = namespace.get("namespace", namespace.name)["metadata"]["uid"]
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    policy = {
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
            "resourceRules": [{**rule, "operations": ["CREATE"]}],
        },
        "validations": [
            {
                "expression": f"object.metadata.annotations['{INDEX}'] == '0'",
                "message": "exceeded quota: team, requested: pods=1, used: pods=1, limited: pods=1",
                "reason": "Forbidden",
            }
        ],
    }
    binding = {"policyName": namespace.name, "validationActions": ["Deny"]}
    for kind, spec in (("Policy", policy), ("PolicyBinding", binding)):
        namespace.create(
            {
                "apiVersion": "admissionregistration.k8s.io/v1",
                "kind": f"ValidatingAdmission{kind}",
                "metadata": {"name": namespace.name, "ownerReferences": [owner]},
                "spec": spec,
            }
        )
    probe = ["kubectl", "-n", namespace.name, "run", "probe", "--image", IMAGE, "--dry-run=server"]
    probe.append(f"--annotations={INDEX}=1")
    wait_for(lambda: b"exceeded quota" in subprocess.run(probe, capture_output=True).stderr)


@only_on_testbed
def test_job_whose_worker_gives_up_on_a_slow_master_runs_again(project, study):
    """An init container stands in for an image pull that is slow the first time."""
    master = pod(["python", "-c", REPORT])
    slow = "case $(hostname) in *-1-master-0) exec sleep 3600;; esac"
    master["spec"]["initContainers"] = [
        {"name": "pull", "image": IMAGE, "command": ["sh", "-c", slow]}
    ]
    job = pytorch_job(Master={"template": master}, Worker={"template": pod(["true"])})
    study(None, {"template": job, "annotations": SHORT_WAIT}, stop_grace=1, max_failed_trials=1)
    assert "worker-0 gave up waiting for master-0" in project.run().output
    assert (project.states(), codes(project)[0]) == (["succeeded"], "late_node")


@only_on_testbed
def test_master_whose_image_cannot_be_pulled_fails_with_that_reason(project, study):
    master = pod(["true"], image="absent:1", imagePullPolicy="Never")
    job = pytorch_job(Master={"template": master}, Worker={"template": pod(["true"])})
    study(None, {"template": job, "annotations": SHORT_WAIT})
    project.run(expect=1)
    assert codes(project) == ["image_pull"]


@pytest.mark.parametrize("kind", ["Job", "TrainJob"])
def test_node_that_ends_while_another_has_no_room_runs_again_but_not_for_ever(
    project, namespace, study, kind
):
    leave_room_for_the_first_node_only(namespace)
    study("raise TimeoutError('nobody came')", {"kind": kind}, resources={"nodes": 2}, stop_grace=1)
    project.run(expect=1)
    assert codes(project) == ["late_node", "late_node", "exit_code"]
    assert "code 1: TimeoutError: nobody came" in project.trials()[0].reason.message


def test_elastic_job_trains_on_after_losing_a_worker(project, namespace, study):
    command = [
        "torchrun",
        "--rdzv-conf=last_call_timeout=5",
        "--no-python",
        "python",
        "-c",
        ELASTIC,
    ]
    study(None, {"min_nodes": 1}, command=command, resources={"nodes": 2}, stop_grace=5)
    run = project.start()
    wait_for(lambda: [trial.value for trial in project.trials()] == [2], seconds=120)
    quota(namespace, {"pods": "1"})  # So that it is not replaced.
    name = namespace.ours("pytorchjobs")[0]["metadata"]["name"]
    namespace.kubectl("delete", "pod", f"{name}-worker-1")
    wait_for(lambda: project.states() == ["succeeded"], seconds=150)
    assert (run.wait(), project.trials()[0].value, codes(project)) == (0, 1, [None])


def test_elastic_job_on_its_minimum_is_running(project, namespace, study):
    quota(namespace, {"pods": "1"})
    study("hold()", {"min_nodes": 1}, resources={"nodes": 2})
    run = project.start()
    wait_for(lambda: project.states() == ["running"])
    project.hpt("stop", "s")
    assert run.wait() == 0


def test_job_that_is_readmitted_before_its_pods_have_gone_runs_again(project, namespace, study):
    study(
        """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: time.sleep(5) or sys.exit(0))
        hpt.report_metric("score", hpt.trial().attempt)
        hpt.trial().attempt > 1 or hold()
        """,
        max_failed_trials=1,
    )
    run = project.start()
    wait_for(lambda: [trial.value for trial in project.trials()] == [1])
    name = namespace.ours("pytorchjobs")[0]["metadata"]["name"]
    namespace.patch("pytorchjob", name, {"spec": {"runPolicy": {"suspend": True}}})
    wait_for(lambda: "deletionTimestamp" in namespace.ours("pods")[0]["metadata"])
    namespace.patch("pytorchjob", name, {"spec": {"runPolicy": {"suspend": False}}})
    assert run.wait() == 0
    assert (project.trials()[0].value, codes(project)) == (2, ["preempted", None])


@pytest.mark.parametrize("kind", ["PyTorchJob", "TrainJob"])
def test_restricted_namespace_refuses_pods_until_the_advice_is_followed(
    project, namespace, study, kind
):
    namespace.restrict()
    settings, script = {"kind": kind, "patience": "1h"}, "hpt.report_metric('score', 1)"
    study(script, settings, resources={"nodes": 2})
    project.run(expect=1)
    advice = "Set kubernetes.pod: {securityContext: {runAsUser: 1000}}"
    assert advice in project.trials()[0].reason.message
    project.hpt("delete", "s")
    settings["pod"] = {"securityContext": {"runAsUser": 1000}}
    study(script, settings, resources={"nodes": 2})
    project.run()
    assert project.states() == ["succeeded"]


def test_operator_refuses_a_container_that_is_not_called_pytorch(namespace):
    """hpt refuses such a study as it reads it, and this is why."""
    job = pytorch_job({"name": "job"}, Worker={"template": pod(["true"], name="train")})
    command = ["kubectl", "-n", namespace.name, "create", "--dry-run=server", "-f", "-"]
    done = subprocess.run(command, input=json.dumps(job), capture_output=True, text=True)
    assert "must have at least one container with name pytorch" in done.stderr
