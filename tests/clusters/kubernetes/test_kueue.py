"""Trials in a queue: under the real Kueue if the cluster has one, and else under a stand-in."""

import contextlib
import json
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.kube import IMAGE, ON_TESTBED, pod, pytorch_job, train_job
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(300)

GROUP = "kueue.x-k8s.io"
KINDS = ["Job", "TrainJob"]
TRIAL = {"memory": "200Mi"}
REPORT = "hpt.report_metric('score', 1)"
HOLDS_ONCE = """
saved = hpt.trial().checkpoint_dir / "model"
again = saved.exists()
saved.touch()
hpt.report_metric("score", 1 + again, step=1)
again or hold()
"""


def has_real_kueue(namespace):
    hooks = namespace.kubectl("get", "mutatingwebhookconfigurations", "-o", "name")
    return "kueue-mutating-webhook-configuration" in hooks


class Queue:
    """The LocalQueue `team`, with room for one trial."""

    def __init__(self, namespace):
        self.namespace, name = namespace, namespace.name
        quota = {"name": name, "resources": [{"name": "memory", "nominalQuota": "300Mi"}]}
        cluster = {
            "namespaceSelector": {},
            "preemption": {"withinClusterQueue": "LowerPriority"},
            "resourceGroups": [{"coveredResources": ["memory"], "flavors": [quota]}],
        }
        self.create("ResourceFlavor", name)
        self.create("ClusterQueue", name, spec=cluster)
        self.create("LocalQueue", "team", spec={"clusterQueue": name})

    def create(self, kind, name, **fields):
        manifest = {"apiVersion": f"{GROUP}/v1beta2", "kind": kind, "metadata": {"name": name}}
        self.namespace.create({**manifest, **fields})

    def stop(self, policy):
        self.namespace.patch("localqueue", "team", {"spec": {"stopPolicy": policy}})

    def activate(self, active):
        (workload,) = self.namespace.get("workloads")
        self.namespace.patch("workload", workload["metadata"]["name"], {"spec": {"active": active}})

    def close(self):
        kinds = "clusterqueues,resourceflavors"
        self.namespace.kubectl("delete", kinds, self.namespace.name, "--wait=false")


@pytest.fixture
def kueue(namespace):
    if has_real_kueue(namespace):
        yield
        return
    if not ON_TESTBED:
        pytest.skip("This cluster has no Kueue.")
    command = [sys.executable, needs.ROOT / "tests/testbed/stand_ins/kueue.py", namespace.name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as stand_in:
        try:
            assert stand_in.stdout.readline() == "ready\n"
            yield
        finally:
            stand_in.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                stand_in.wait(20)
            stand_in.kill()


@pytest.fixture
def queue(namespace, kueue):
    made = Queue(namespace)
    yield made
    made.close()


@pytest.fixture
def real_queue(namespace, request):
    if not has_real_kueue(namespace):
        pytest.skip("The stand-in for Kueue leaves this out.")
    return request.getfixturevalue("queue")


@pytest.fixture
def waits(project):
    def waits(code, words):
        def said():
            reasons = [t.reason for t in project.trials() if t.state == "pending" and t.reason]
            return any(one.code == code and words in one.message for one in reasons)

        wait_for(said)

    return waits


def only_reason(project):
    project.run(expect=1)
    (trial,) = project.trials()
    return trial.reason


@pytest.mark.parametrize("kind", KINDS)
def test_trials_keep_to_the_quota_and_say_what_they_wait_for(project, study, queue, waits, kind):
    study(
        "time.sleep(3); hpt.report_metric('score', hpt.params()['x'])",
        {"kind": kind, "queue": "team"},
        parameters={"x": [1, 2]},
        parallel=2,
        resources=TRIAL,
    )
    run = project.start()
    waits("queued", "insufficient unused quota for memory")
    assert run.wait() == 0
    first, second = sorted((t.attempts[0] for t in project.trials()), key=lambda a: a.start_time)
    assert first.end_time <= second.start_time


def test_kind_that_kueue_ignores_is_refused_before_anything_runs(project, namespace, study, queue):
    study(REPORT, {"queue": "team"}, resources=TRIAL)
    refusal = project.run(expect=2).stderr
    assert "Kueue ignores them" in refusal
    assert '"kubeflow.org/pytorchjob" added to integrations.frameworks' in refusal
    assert not namespace.ours()


@pytest.mark.parametrize("kind", KINDS)
def test_misspelt_queue_fails_the_trial(project, namespace, study, queue, kind):
    study(REPORT, {"kind": kind, "queue": "taem", "patience": "1s"}, resources=TRIAL)
    reason = only_reason(project)
    assert reason.code == "launch_rejected"
    assert "LocalQueue taem doesn't exist. Correct kubernetes.queue" in reason.message
    namespace.assert_nothing_left()


@pytest.mark.parametrize("kind", KINDS)
def test_request_above_the_whole_quota_fails_the_trial(project, study, queue, kind):
    settings = {"kind": kind, "queue": "team", "patience": "1s"}
    study(REPORT, settings, resources={**TRIAL, "nodes": 2})
    reason = only_reason(project)
    assert reason.code == "quota"
    assert "(400Mi) > maximum capacity (300Mi). Ask for less" in reason.message


@pytest.mark.parametrize("kind", KINDS)
def test_stopped_queue_and_deactivated_workload_are_named_and_waited_for(
    project, study, queue, waits, kind
):
    queue.stop("Hold")
    study(REPORT, {"kind": kind, "queue": "team", "patience": "1s"}, resources=TRIAL)
    run = project.start()
    waits("held", "LocalQueue team is inactive")
    queue.activate(False)
    waits("held", "deactivated its Workload")
    queue.stop("None")
    queue.activate(True)
    assert (run.wait(), project.states()) == (0, ["succeeded"])


@pytest.mark.parametrize("kind", KINDS)
def test_queue_timeout_spares_a_trial_that_was_put_out_even_across_a_restart(
    project, namespace, study, queue, waits, kind
):
    namespace.claim("runs", project.folder / "runs")
    settings = {"kind": kind, "queue": "team", "checkpoint_claim": "runs"}
    study(HOLDS_ONCE, settings, resources=TRIAL)
    run = project.start()
    wait_for(lambda: [trial.value for trial in project.trials()] == [1])
    queue.stop("HoldAndDrain")
    waits("held", "LocalQueue team")
    wait_for(lambda: not namespace.ours("pods"), pause=0.5)
    run.signal(9)

    def waited():
        return project.trials()[0].attempts[0].waited_seconds

    # Only now, so that a slow first admission cannot run into it.
    study(HOLDS_ONCE, {**settings, "queue_timeout": "1s"}, resources=TRIAL)
    run = project.start()
    wait_for(lambda: project.client.study("s").state == "running")
    before = waited()
    wait_for(lambda: waited() > before + 4)
    queue.stop("None")
    assert run.wait() == 0
    (trial,) = project.trials()
    assert (trial.state, trial.value, len(trial.attempts)) == ("succeeded", 2, 1)


def test_user_who_may_not_read_workloads_waits_as_in_any_queue(
    project, namespace, study, queue, waits
):
    rights = ("--verb=create,get,list,watch,delete", "--resource=pods,pods/log,events,jobs")
    account = f"--serviceaccount={namespace.name}:default"
    namespace.kubectl("create", "role", "some", *rights)
    namespace.kubectl("create", "rolebinding", "some", "--role=some", account)
    config = json.loads(namespace.kubectl("config", "view", "--raw", "--minify", "-o", "json"))
    config["users"][0]["user"] = {"token": namespace.kubectl("create", "token", "default").strip()}
    (project.folder / "kubeconfig").write_text(json.dumps(config))
    queue.stop("Hold")
    study(REPORT, {"kind": "Job", "queue": "team"}, resources=TRIAL)
    run = project.start("run", "study.yaml", env={"KUBECONFIG": "kubeconfig"})
    waits("queued", "waiting in a queue")
    queue.stop("None")
    assert (run.wait(), project.states()) == (0, ["succeeded"])


@pytest.mark.parametrize("kind", KINDS)
def test_trial_that_a_higher_priority_preempts_goes_on_afterwards(
    project, namespace, study, real_queue, waits, kind
):
    namespace.claim("runs", project.folder / "runs")
    settings = {"kind": kind, "queue": "team", "checkpoint_claim": "runs"}
    study(HOLDS_ONCE, settings, resources=TRIAL)
    run = project.start()
    wait_for(lambda: [trial.value for trial in project.trials()] == [1])
    container = {"name": "urgent", "resources": {"requests": TRIAL}}
    spec = {
        "queueName": "team",
        "priority": 1000,
        "podSets": [
            {"name": "main", "count": 1, "template": {"spec": {"containers": [container]}}}
        ],
    }
    real_queue.create("Workload", "urgent", spec=spec)
    waits("preempted", "readmitted")
    wait_for(lambda: not namespace.ours("pods"), pause=0.5)
    namespace.kubectl("delete", "workload", "urgent")
    assert run.wait() == 0
    (trial,) = project.trials()
    assert (trial.state, trial.value, len(trial.attempts)) == ("succeeded", 2, 1)


def test_trial_that_kueue_ends_at_its_time_limit_fails(project, study, real_queue):
    limit = {f"{GROUP}/max-exec-time-seconds": "3"}
    study("hold()", {"kind": "Job", "queue": "team", "labels": limit}, resources=TRIAL)
    reason = only_reason(project)
    assert (reason.code, "max-exec-time-seconds" in reason.message) == ("timeout", True)


def test_ignored_kind_may_run_if_kueue_queues_its_pods(project, study, real_queue, waits):
    real_queue.stop("Hold")
    study(REPORT, {"labels": {f"{GROUP}/queue-name": "team"}}, resources=TRIAL)
    run = project.start()
    waits("held", "LocalQueue team is inactive")
    real_queue.stop("None")
    assert (run.wait(), project.states()) == (0, ["succeeded"])


def annotated(name):
    study = "parameters: {x: [1, 2]}\nobjective: {metric: score, goal: maximize}\n"
    labels = {f"{GROUP}/queue-name": "team"}
    return {"name": name, "labels": labels, "annotations": {"hpt/study": study}}


def test_annotated_job_that_kueue_ignores_is_suspended_and_told_why(project, namespace, queue):
    project.serve("--watch", namespace.name)
    template = pod(["sleep", "3600"])
    template["spec"]["terminationGracePeriodSeconds"] = 1
    namespace.create(pytorch_job(annotated("job"), Master={"template": template}))
    assert (
        "Kueue ignores them"
        in namespace.wait_for_state("pytorchjob", "job", "invalid")["hpt/message"]
    )
    assert namespace.get("pytorchjob", "job")["spec"]["runPolicy"]["suspend"] is True
    wait_for(lambda: not namespace.get("pods"), pause=0.5)


def test_annotated_job_gives_its_place_in_the_queue_to_its_trials(project, namespace, queue):
    command = ["python", "-c", "import hpt; hpt.report_metric('score', {{x}})"]
    needed = {"resourcesPerNode": {"requests": TRIAL}, "numNodes": 1}
    queue.stop("Hold")
    job = namespace.create(train_job(annotated("job"), image=IMAGE, command=command, **needed))
    project.serve("--watch", namespace.name)
    namespace.wait_for_state("trainjob", "job", "running")
    queue.stop("None")
    assert namespace.wait_for_state("trainjob", "job", "succeeded")["hpt/best-params"] == '{"x": 2}'
    (own,) = namespace.get("workloads", "--selector", f"{GROUP}/job-uid={job['metadata']['uid']}")
    assert own["spec"]["active"] is False
