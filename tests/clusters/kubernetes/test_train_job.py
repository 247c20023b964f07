"""TrainJob trials. On the testbed, stand-ins for Trainer and JobSet make real Jobs of them."""

import json
import shutil

import pytest

from tests.support import needs
from tests.support.kube import BARE_IMAGE, IMAGE, STOCK_IMAGE, only_on_testbed, train_job
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

BUILT = {"kind": "TrainJob"}


@pytest.mark.alone
@pytest.mark.timeout(900)
@only_on_testbed
def test_fashion_mnist_is_uploaded_and_tuned_with_ddp_pruning_and_pausing(project, namespace):
    needs.fashion_mnist()
    namespace.claim("runs", project.folder / "runs")
    shutil.copytree(needs.ROOT / "examples/fashion_mnist", project.folder / "example")
    settings = {
        "parameters": {"lr": [0.002, 1e-5, 2e-5], "batch_size": 512, "epochs": 2},
        "trials": None,
        "parallel": 1,
        "pruner": {"name": "asha", "reduction_factor": 2, "max_step": 2, "pause": True},
        "command": "torchrun train.py {{args}}",
        "kubernetes.namespace": namespace.name,
        "kubernetes.image": STOCK_IMAGE,
        "kubernetes.checkpoint_claim": "runs",
        "kubernetes.resources": {"nodes": 2},
        "env.OMP_NUM_THREADS": 1,
    }
    flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    run = project.start("run", "example/study.yaml", "--backend", "kubernetes", *flags)
    (job,) = wait_for(lambda: namespace.ours("trainjobs"))
    assert (job["spec"]["trainer"]["numNodes"], job["spec"]["trainer"]["image"]) == (2, STOCK_IMAGE)
    assert run.wait(800) == 0
    trials = project.trials("fashion")
    assert {trial.state for trial in trials} == {"succeeded", "pruned"}
    assert max(trial.metrics.get("test_accuracy", 0) for trial in trials) > 0.8
    resumed = [trial for trial in trials if len(trial.attempts) > 1]
    assert resumed
    for trial in resumed:
        assert trial.attempts[0].reason.code == "paused"
        reports = [m for m in project.metrics("fashion") if m.trial == trial.number]
        assert min(m.step for m in reports if m.attempt == 2) > 1
    log = project.hpt("logs", "fashion", 0).stdout.splitlines()
    assert {"rank 0 of 2 on cpu", "[node-1] rank 1 of 2 on cpu"} <= set(log)
    namespace.assert_nothing_left()


def test_nodes_have_ranks_and_shared_memory_and_only_the_first_ones_value_counts(
    project, namespace, study
):
    study(
        """
        import shutil
        print(os.getcwd(), shutil.disk_usage("/dev/shm").total > 64 << 20)
        hpt.report_metric("score", 5 + int(os.environ["RANK"]))
        """,
        {**BUILT, "workdir": "/tmp"},
        resources={"nodes": 2},
    )
    project.run()
    assert [m.value for m in project.metrics()] == [5]
    assert sorted(project.log().splitlines()) == ["/tmp True", "[node-1] /tmp True"]
    namespace.assert_nothing_left()


def test_pruning_reaches_a_script_that_would_otherwise_be_pid_1(project, namespace, study):
    study(
        """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("told", os.getpid() != 1)))
        hpt.report_metric("score", 0)
        hold()
        """,
        BUILT,
        pruner=PRUNE_BELOW_ONE,
    )
    project.run()
    assert (project.states(), project.log()) == (["pruned"], "told True\n")
    namespace.assert_nothing_left()


@pytest.mark.parametrize(
    ("script", "keys", "code", "words"),
    [
        ("data = b'x' * 10**9", {"resources": {"memory": "64Mi"}}, "out_of_memory", "OOMKilled"),
        (
            "hold() if os.environ['RANK'] == '0' else 1 / 0",
            {"resources": {"nodes": 2}},
            "exit_code",
            "ZeroDivisionError",
        ),
    ],
)
def test_crash_has_its_reason_and_is_not_trained_again(
    project, namespace, study, script, keys, code, words
):
    study(f"print('began'); {script}", BUILT, **keys)
    project.run(expect=1)
    (trial,) = project.trials()
    assert (trial.reason.code, words in trial.reason.message) == (code, True), trial.reason.message
    assert project.log().splitlines().count("began") <= 1
    namespace.assert_nothing_left()


def test_restarts_in_place_of_a_templates_own_command_are_counted(project, namespace, study):
    template = train_job(image=BARE_IMAGE, command=["python", "-c", "raise KeyError('again')"])
    study(None, {"template": template})
    assert "crashed, and its job has started it again" in project.run(expect=1).output
    reason = project.trials()[0].reason
    assert reason.code == "crash_loop"
    assert "crashed 3 times" in reason.message
    assert "KeyError: 'again'" in reason.message
    namespace.assert_nothing_left()


@only_on_testbed
def test_missing_runtime_is_named_before_anything_starts(project, study):
    study("pass", {"runtime": "torch-distribute"})
    refusal = project.run(expect=2).stderr
    assert "no ClusterTrainingRuntime called torch-distribute." in refusal
    assert "Did you mean torch-distributed?" in refusal


@pytest.mark.alone
@only_on_testbed
def test_trainer_older_than_2_2_is_named_before_anything_starts(project, namespace, study):
    needs.folder("HPT_TEST_CRDS")
    fields = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties"

    def rename(old, new):
        patch = json.dumps([{"op": "move", "from": f"{fields}/{old}", "path": f"{fields}/{new}"}])
        crd = "trainjobs.trainer.kubeflow.org"
        namespace.kubectl("patch", "crd", crd, "--type=json", "-p", patch)

    study("pass", {**BUILT, "image": IMAGE})
    rename("runtimePatches", "podTemplateOverrides")
    try:
        refusal = project.run(expect=2).stderr
    finally:
        rename("podTemplateOverrides", "runtimePatches")
    assert "Kubeflow Trainer is older than 2.2" in refusal
