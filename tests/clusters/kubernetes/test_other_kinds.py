"""Templates of kinds that hpt has no module for. On the testbed, stand-ins run them."""

from tests.support.kube import BARE_IMAGE, IMAGE, job_set, only_on_testbed, pod, replicated_job
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

pytestmark = only_on_testbed

REPORT = "import hpt, sys; print('ran'); hpt.report_metric('score', int(sys.argv[1]))"


def role(command, replicas=1):
    template = pod(command, "tensorflow")
    template["spec"]["terminationGracePeriodSeconds"] = 1
    return {"replicas": replicas, "restartPolicy": "Never", "template": template}


def test_tf_job_ends_though_its_parameter_server_does_not(project, namespace, study):
    worker = role(["python", "-c", REPORT, "{{x}}"], 2)
    template = replicated_job("TFJob", PS=role(["sleep", "3600"]), Worker=worker)
    study(None, {"template": template}, parameters={"x": 4}, stop_grace=1)
    project.run()
    assert (project.states(), [m.value for m in project.metrics()]) == (["succeeded"], [4])
    assert "ran" in project.log().splitlines()
    namespace.assert_nothing_left()


def test_only_the_leading_pod_of_a_job_set_counts(project, namespace, study):
    roles = {
        "data": pod(["python", "-c", REPORT, "9"]),
        "train": (pod(["python", "-c", REPORT, "$(HPT_REPLICA)"]), 2),
    }
    study(None, {"template": job_set(**roles), "primary": "train", "succeeded": "Completed"})
    project.run()
    assert [m.value for m in project.metrics()] == [0]
    assert {"ran", "[data-0] ran", "[train-1] ran"} <= set(project.log().splitlines())
    namespace.assert_nothing_left()


def test_job_set_is_pruned(project, namespace, study):
    script = "hpt.report_metric('score', 0); hold()"
    study(script, {"template": job_set(train=pod(None, image=IMAGE))}, pruner=PRUNE_BELOW_ONE)
    project.run()
    assert project.states() == ["pruned"]
    namespace.assert_nothing_left()


def test_misspelt_condition_is_named_and_does_not_run_the_job_again(project, namespace, study):
    worker = role(["python", "-c", REPORT, "1"])
    template = replicated_job("TFJob", PS=role(["sleep", "3600"]), Worker=worker)
    template["spec"]["runPolicy"] = {"cleanPodPolicy": "Running"}
    study(None, {"template": template, "succeeded": "Success", "patience": "3s"}, stop_grace=1)
    project.run(expect=1)
    (trial,) = project.trials()
    assert len(trial.attempts) == 1
    assert "waits for the condition Success or Failed, and it has" in trial.reason.message
    assert "Succeeded. Correct kubernetes.succeeded" in trial.reason.message


def test_job_set_runs_uploaded_code(project, study):
    (project.folder / "code").mkdir()
    (project.folder / "code/train.py").write_text("import hpt; hpt.report_metric('score', 3)")
    template = job_set(train=pod(["python"], image=BARE_IMAGE, args=["train.py"]))
    study(None, {"template": template, "upload": "code"})
    project.run()
    assert project.trials()[0].value == 3


def test_deleted_pod_that_exits_0_is_no_success(project, namespace, study):
    script = """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        hpt.report_metric("score", hpt.trial().attempt, step=1)
        hpt.trial().attempt > 1 or hold()
        """
    study(script, {"template": job_set(train=pod(None))})
    run = project.start()
    wait_for(lambda: [trial.value for trial in project.trials()] == [1])
    namespace.kubectl("delete", "pods", "--all", "--wait=false")
    assert run.wait() == 0
    (trial,) = project.trials()
    assert (trial.value, trial.attempts[0].reason.code) == (2, "preempted")
