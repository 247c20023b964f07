"""`hpt run` from outside the cluster. On the kube, a stand-in operator runs PyTorchJobs."""

import json
import os
import signal

import pytest

from tests.support.kube import BARE_IMAGE, IMAGE, kube, only_on_testbed, pod, pytorch_job
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

FOREVER = "hpt.report_metric('score', 1); hold()"
ALL_REDUCE = """
import hpt, torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([hpt.params()["x"]])
dist.all_reduce(total)
print("rank", dist.get_rank(), "has", total.item())
hpt.report_metric("score", total + 100 * dist.get_rank(), step=1)
dist.barrier()
"""


def test_reports_come_by_the_log_when_pods_cannot_reach_us(project, namespace, study):
    study(
        """
        print("hello")
        for step in range(1, 51):
            hpt.report_metrics({"score": hpt.params()["x"], "loss": step}, step)
        os._exit(0)
        """,
        name="1524 Ünïcode / and a name that is far too long to be the name of any Kubernetes job",
        parameters={"x": [1, 2]},
        parallel=2,
    )
    project.run()
    name = project.json("list")[0]["name"]
    assert [(t.state, t.value) for t in project.trials(name)] == [
        ("succeeded", 1),
        ("succeeded", 2),
    ]
    assert len(project.metrics(name)) == 200
    namespace.assert_nothing_left()
    assert project.hpt("logs", name, 1).stdout == "hello\n"


def test_address_that_pods_cannot_reach_loses_nothing(project, study):
    study("[hpt.report_metrics({'score': 1, 'loss': 2}) for _ in range(20)]")
    project.run("--advertise", "nowhere.invalid:1")
    assert len(project.metrics()) == 40


@only_on_testbed
def test_pruned_over_grpc_a_script_starts_no_further_step_and_its_token_is_in_a_secret(
    project, namespace, study
):
    study(
        """
        time.sleep(4)
        try:
            for step in (1, 2):
                print("step", step)
                hpt.report_metric("score", 0, step)
        finally:
            print("finally")
        """,
        kubernetes={"keep_jobs": True},
        pruner=PRUNE_BELOW_ONE,
    )
    project.run("--listen", f"{os.environ['HPT_TESTBED_HOST']}:0")
    assert (project.states(), project.log()) == (["pruned"], "step 1\nfinally\n")
    (job,), (secret,) = namespace.ours("pytorchjobs"), namespace.ours("secrets")
    assert secret["metadata"]["ownerReferences"][0]["uid"] == job["metadata"]["uid"]
    assert "secretKeyRef" in json.dumps(job)
    project.hpt("delete", "s")
    namespace.assert_nothing_left()


@pytest.mark.parametrize("own_manifest", [False, True])
def test_pruning_ends_a_script_that_cannot_hear_its_verdict_without_waiting_out_the_grace(
    project, namespace, study, own_manifest
):
    script = "import hpt, time; hpt.report_metric('score', 0); time.sleep(3600)"
    settings = {"template": pytorch_job(Worker={"template": pod(["python", "-c", script])})}
    study(
        *((None, settings) if own_manifest else (script,)), pruner=PRUNE_BELOW_ONE, stop_grace="1h"
    )
    project.run()
    assert project.states() == ["pruned"]
    namespace.assert_nothing_left()


@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    "settings", [{}, {"master": False}, {"min_nodes": 2}, {"kind": "Job"}], ids=str
)
def test_two_nodes_meet_through_torchrun(project, namespace, study, settings):
    command = ["torchrun", "--no-python", "python", "-c", ALL_REDUCE]
    study(None, settings, command=command, parameters={"x": 3}, resources={"nodes": 2})
    project.run()
    assert [m.value for m in project.metrics()] == [6]
    assert project.log().count("has 6") == 2
    namespace.assert_nothing_left()


def test_workers_with_no_rank_all_get_the_parameters_and_only_the_first_ones_value_counts(
    project, study
):
    script = (
        "import hpt, os; print(hpt.params()); hpt.report_metric('score', int(os.uname()[1][-1]))"
    )
    template = pytorch_job(Worker={"replicas": 2, "template": pod(["python", "-c", script])})
    study(None, {"template": template}, parameters={"x": 3})
    project.run()
    assert [m.value for m in project.metrics()] == [0]
    assert sorted(project.log().splitlines()) == ["[worker-1] {'x': 3}", "{'x': 3}"]


def test_own_manifest_keeps_its_sidecar_and_gets_a_config_map_for_each_trial(
    project, namespace, study
):
    template = pod(
        ["sh", "-c"],
        args=['echo "$(cat /own/x) $(cat /shared/x) $WORD" {{word}} $(WORD_TOO)'],
        env=[{"name": "WORD", "value": "{{word}}"}, {"name": "WORD_TOO", "value": 1}],
        volumeMounts=[{"name": name, "mountPath": f"/{name}"} for name in ("own", "shared")],
    )
    template["spec"]["volumes"] = [{"name": n, "configMap": {"name": n}} for n in ("own", "shared")]
    template["spec"]["containers"].append(
        {"name": "mesh", "image": IMAGE, "command": ["sleep", "3600"]}
    )
    documents = [
        pytorch_job(Master={"template": template}),
        *(
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": name},
                "data": {"x": text},
            }
            for name, text in (("own", "x={{x}}"), ("shared", "same"))
        ),
    ]
    (project.folder / "job.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    word = "$(HOME) $$ '; é"
    study(
        None,
        {"template": "job.yaml"},
        parameters={"x": [1, 2], "word": word},
        objective=None,
        parallel=2,
        stop_grace=1,
    )
    project.run()
    assert [project.log(n) for n in (0, 1)] == [f"x={x} same {word} {word} 1\n" for x in (1, 2)]
    namespace.assert_nothing_left()


def test_injected_sdk_works_in_an_image_with_no_grpc_and_keeps_its_python_path(project, study):
    study(
        "print(os.environ['PYTHONPATH']); hpt.report_metric('score', hpt.params()['x'])",
        {"image": BARE_IMAGE, "inject_sdk": True},
        parameters={"x": 5},
        env={"PYTHONPATH": "/own"},
    )
    project.run("--advertise", "nowhere.invalid:1")
    assert (project.trials()[0].value, project.log()) == (5, "/own:/hpt/sdk\n")


@pytest.mark.parametrize("kind", ["PyTorchJob", "Job"])
def test_evicted_trial_runs_again_with_its_checkpoints_and_is_no_failure(
    project, namespace, study, kind
):
    namespace.claim("runs", project.folder / "runs")
    study(
        """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        saved = hpt.trial().checkpoint_dir / "model"
        if not saved.exists():
            saved.touch()
            hpt.report_metric("score", 1, step=1)
            hold()
        hpt.report_metric("score", 2, step=2)
        """,
        {"kind": kind, "checkpoint_claim": "runs"},
        max_failed_trials=1,
    )
    run = project.start()
    wait_for(lambda: [trial.value for trial in project.trials()] == [1])
    name = namespace.ours("pods")[0]["metadata"]["name"]
    eviction = json.dumps(
        {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    )
    path = f"/api/v1/namespaces/{namespace.name}/pods/{name}/eviction"
    namespace.kubectl("create", "--raw", path, "-f", "-", text=eviction)
    assert run.wait() == 0
    (trial,) = project.trials()
    assert (trial.state, trial.value) == ("succeeded", 2)
    assert [a.reason and a.reason.code for a in trial.attempts] == ["preempted", None]


def test_job_suspended_as_by_kueue_waits_and_goes_on_as_the_same_attempt(project, namespace, study):
    """The test stands in for Kueue, which preempts by setting `suspend`."""
    namespace.claim("runs", project.folder / "runs")
    study(
        """
        saved = hpt.trial().checkpoint_dir / "model"
        again = saved.exists()
        saved.touch()
        hpt.report_metric("score", 1 + again, step=1)
        again or hold()
        """,
        {"checkpoint_claim": "runs"},
    )
    run = project.start()
    wait_for(lambda: [trial.value for trial in project.trials()] == [1])
    job = namespace.ours("pytorchjobs")[0]["metadata"]
    namespace.patch("pytorchjob", job["name"], {"spec": {"runPolicy": {"suspend": True}}})
    wait_for(
        lambda: project.trials()[0].attempts[0].waited_seconds > 4 and not namespace.ours("pods")
    )
    assert (project.states(), project.trials()[0].reason.code) == (["pending"], "preempted")
    namespace.patch("pytorchjob", job["name"], {"spec": {"runPolicy": {"suspend": False}}})
    assert run.wait() == 0
    (trial,) = project.trials()
    (attempt,) = trial.attempts
    assert (trial.state, trial.value) == ("succeeded", 2)
    assert trial.seconds < attempt.end_time - attempt.start_time - 4


def test_job_deleted_by_hand_is_labelled_and_frees_its_slot_and_ctrl_c_leaves_nothing(
    project, namespace, study
):
    study(FOREVER, parameters={"x": [1, 2]})
    run = project.start()
    wait_for(lambda: project.states() == ["running"])
    namespace.kubectl("delete", "pytorchjobs", "--all")
    wait_for(lambda: project.states() == ["stopped", "running"])
    assert "deleted from the cluster" in project.trials()[0].reason.message
    assert run.signal(signal.SIGINT) == 130
    assert project.states() == ["stopped", "pending"]
    namespace.assert_nothing_left()


def test_trial_that_ends_while_the_orchestrator_is_dead_gets_its_true_result(
    project, namespace, study
):
    study("""
        for step in range(1, 21):
            print("line", step)
            hpt.report_metric("score", step, step)
            time.sleep(0.25)
    """)
    run = project.start()
    wait_for(lambda: project.trials() and project.trials()[0].value)
    run.signal(9)
    wait_for(lambda: namespace.ours("pods")[0]["status"]["phase"] == "Succeeded", pause=0.5)
    project.run()
    (trial,) = project.trials()
    assert (trial.state, trial.value, len(trial.attempts)) == ("succeeded", 20, 1)
    assert project.log().splitlines() == [f"line {step}" for step in range(1, 21)]


@pytest.mark.alone
@only_on_testbed
def test_with_two_gpus_and_four_slots_two_trials_wait_and_say_why(project, study):
    kube("gpus", 2)
    study(
        "time.sleep(8); hpt.report_metric('score', len(hpt.params()))",
        parameters={"x": [1, 2, 3, 4]},
        parallel=4,
        resources={"gpus": 1},
    )
    run = project.start()

    def waiting():
        reasons = [trial.reason for trial in project.trials() if trial.reason]
        return reasons if project.states().count("running") == len(reasons) == 2 else None

    for reason in wait_for(waiting):
        assert reason.code == "unschedulable"
        assert "Too few GPUs are free" in reason.message
    assert run.wait() == 0
    assert project.states() == ["succeeded"] * 4
    assert max(trial.seconds for trial in project.trials()) < 15


@pytest.mark.alone
@only_on_testbed
def test_jobs_of_several_pods_do_not_deadlock_over_too_few_gpus(project, study):
    kube("gpus", 2)
    study(
        "time.sleep(2); hpt.report_metric('score', len(hpt.params()))",
        parameters={"x": [1, 2, 3]},
        parallel=3,
        resources={"gpus": 1, "nodes": 2},
    )
    assert "It follows trial" in project.run().output
    assert project.states() == ["succeeded"] * 3


def test_job_that_is_suspended_before_it_starts_is_queued(project, namespace, study):
    study(FOREVER, resources={"gpus": 512})
    run = project.start()
    name = wait_for(lambda: namespace.ours("pytorchjobs"))[0]["metadata"]["name"]
    namespace.patch("pytorchjob", name, {"spec": {"runPolicy": {"suspend": True}}})
    wait_for(lambda: (reason := project.trials()[0].reason) and reason.code == "queued")
    project.hpt("stop", "s")
    assert (run.wait(), project.trials()[0].seconds) == (0, 0)
    namespace.assert_nothing_left()


@pytest.mark.alone
@only_on_testbed
@pytest.mark.parametrize("heals", [True, False])
def test_partition_between_a_pod_and_the_orchestrator_loses_nothing(
    project, namespace, study, heals
):
    study(
        """
        step = 0
        while not os.path.exists("/tmp/go"):
            step += 1
            hpt.report_metrics({"score": 5, "loss": step}, step)
            time.sleep(0.3)
        print(step)
        """,
        pruner=PRUNE_BELOW_ONE,
    )
    host = os.environ["HPT_TESTBED_HOST"]
    run = project.start("run", "study.yaml", "--listen", f"{host}:0")
    wait_for(lambda: project.trials() and "loss" in project.trials()[0].metrics)
    port = project.client.study("s").address.split(":")[1]
    chain = f"type filter hook forward priority -1; ip daddr {host} tcp dport {port} drop;"
    kube("node", "nft", f"add table inet cut {{ chain forward {{ {chain} }}; }}")
    try:
        cut_at = project.trials()[0].last_step
        wait_for(lambda: project.trials()[0].last_step > cut_at + 25)
        if heals:
            kube("node", "nft", "flush table inet cut")
            wait_for(lambda: project.trials()[0].last_step > cut_at + 35)
        namespace.kubectl(
            "exec", namespace.ours("pods")[0]["metadata"]["name"], "--", "touch", "/tmp/go"
        )
        assert run.wait() == 0
    finally:
        kube("node", "nft", "delete table inet cut")
    steps = range(1, int(project.log()) + 1)
    assert [(m.name, m.step) for m in project.metrics()] == [
        (n, s) for n in ("loss", "score") for s in steps
    ]
