"""The chart for one team."""

import json
import subprocess

import pytest

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.remote import RemoteTransport
from tests.support import needs
from tests.support.certificates import make_certificates
from tests.support.kube import IMAGE, kube, only_on_testbed, pod, pytorch_job
from tests.support.waiting import wait_for

pytestmark = [only_on_testbed, pytest.mark.timeout(900)]

# The example, unchanged, with each report of rank 0 first written to a ledger.
LEDGERED = """
import json, os, runpy, sys, hpt
sys.path.insert(0, "/app")
report = hpt.report_metrics
def write_and_report(metrics, step):
    if os.environ["RANK"] == "0":
        with open(hpt.trial().checkpoint_dir / "ledger", "a") as ledger:
            for name, value in metrics.items():
                print(json.dumps([hpt.trial().number, name, step, float(value)]), file=ledger)
    report(metrics, step)
hpt.report_metrics = write_and_report
hpt.report_metric = lambda name, value, step: write_and_report({name: value}, step)
runpy.run_path("/app/train.py", run_name="__main__")
"""


@pytest.mark.alone
def test_fashion_mnist_is_tuned_with_ddp_through_the_loss_of_the_orchestrators_pod(
    project, namespace, release
):
    needs.fashion_mnist()
    kube("gpus", 4)
    namespace.claim("runs", project.folder / "runs")
    release.install()
    command = ["torchrun", "--no-python", "python", "-c", LEDGERED, "{{args}}"]
    settings = {
        "command": command,
        "parameters.epochs": 3,
        "parameters.batch_size": [256, 512],
        "pruner.max_step": 3,
        "trials": 8,
        "kubernetes.kind": "PyTorchJob",
        "kubernetes.image": IMAGE,
        "kubernetes.checkpoint_claim": "runs",
        "kubernetes.keep_jobs": True,
        "env.OMP_NUM_THREADS": 1,
    }
    with release.forward() as address:
        remote = {"HPT_SERVER": address, "HPT_TOKEN": release.token}
        flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
        study = needs.ROOT / "examples/fashion_mnist/study.yaml"
        project.hpt("submit", study, "--backend", "kubernetes", *flags, env=remote)
        client = Client(RemoteTransport(address, release.token))
        wait_for(lambda: client.study("fashion").ended_trials >= 2, 400, pause=1)
        wait_for(
            lambda: any(t.state == "running" and t.value for t in client.trials("fashion")),
            400,
            pause=0.3,
        )
        header = f"authorization: Bearer {release.token}"
        call = ["-d", '{"name": "fashion"}', address, "hpt.v1.StudyService/GetStudy"]
        answer = subprocess.check_output(
            [needs.program("grpcurl"), "-plaintext", "-H", header, *call]
        )
        assert json.loads(answer)["study"]["state"] == "STUDY_STATE_RUNNING"
    namespace.kubectl("delete", "pod", "--selector", "app.kubernetes.io/name=hpt")

    wait_for(
        lambda: namespace.get("deployment", "hpt")["status"].get("readyReplicas"), 120, pause=1
    )
    with release.forward() as address:
        client = Client(RemoteTransport(address, release.token))
        wait_for(
            lambda: client.study("fashion").state != "running" and client.study("fashion").end_time,
            600,
            pause=2,
        )
        trials = client.trials("fashion")
        stored = [[m.trial, m.name, m.step, m.value] for m in client.metrics("fashion")]
    assert len(trials) == 8
    assert {trial.state for trial in trials} == {"succeeded", "pruned"}
    assert {(len(trial.attempts), trial.lost_reports) for trial in trials} == {(1, 0)}
    ledgers = (project.folder / "runs").rglob("ledger")
    assert sorted(stored) == sorted(
        json.loads(line) for f in ledgers for line in f.read_text().splitlines()
    )
    assert max(trial.metrics.get("test_accuracy", 0) for trial in trials) > 0.8
    # Only gRPC can tell a script of its verdict, and these ranks left by themselves.
    assert any(
        t.state == "pruned" and t.steps_run == 1 and t.attempts[0].exit_code == 0 for t in trials
    )
    roles = namespace.ours("pytorchjobs")[0]["spec"]["pytorchReplicaSpecs"]
    limits = {
        role: spec["template"]["spec"]["containers"][0]["resources"]["limits"]
        for role, spec in roles.items()
    }
    assert limits == {role: {"nvidia.com/gpu": "1"} for role in ("Master", "Worker")}


def test_service_with_tls_and_postgresql_serves_one_namespace_and_an_upgrade_harms_no_trial(
    project, namespace, release, study, near_postgres
):
    tls = make_certificates(project.folder / "tls", f"hpt.{namespace.name}.svc", "localhost")
    files = [f"--from-file={tls / name}" for name in ("tls.crt", "tls.key", "ca.crt")]
    namespace.kubectl("create", "secret", "generic", "tls", *files)
    database_secret = namespace.database_secret("db", near_postgres)
    release.install("tls.existingSecret=tls", database_secret)
    token = release.token
    study(
        """
        hpt.report_metric("score", 5)
        hold("/tmp/go")
        try:
            while True:
                time.sleep(0.3)
                hpt.report_metric("score", 0)
        except hpt.TrialPruned:
            print("told over TLS")
        """,
        {"kind": "TrainJob"},
        pruner={"name": "threshold", "lower": 1},
        stop_grace="60s",
    )
    remote = {"HPT_TOKEN": token, "HPT_TLS_CA": str(tls / "ca.crt")}
    with release.forward() as remote["HPT_SERVER"]:
        local = project.hpt("submit", "study.yaml", "--backend", "local", env=remote, expect=2)
        assert "does not run local trials" in local.stderr
        elsewhere = project.hpt(
            "submit", "study.yaml", "--set", "kubernetes.namespace=default", env=remote, expect=2
        )
        assert "does not serve default" in elsewhere.stderr
        # The service may not read the cluster's runtimes, so Trainer's webhook tells it.
        flags = ("--set", "kubernetes.runtime=absent", "--set", "name=other")
        absent = project.hpt("submit", "study.yaml", *flags, env=remote, expect=2)
        assert "no ClusterTrainingRuntime called absent" in absent.stderr
        project.hpt("submit", "study.yaml", env=remote)
        wait_for(lambda: [t["value"] for t in project.json("trials", "s", env=remote)] == [5])

    release.install("tls.existingSecret=tls", database_secret, "watch.enabled=true")
    assert release.token == token
    namespace.kubectl(
        "exec", namespace.ours("pods")[0]["metadata"]["name"], "--", "touch", "/tmp/go"
    )
    metadata = {"name": "job", "annotations": {"hpt/study": "parameters: {x: [1]}"}}
    namespace.create(pytorch_job(metadata, Worker={"template": pod(["echo", "{{x}}"])}))
    namespace.wait_for_state("pytorchjob", "job", "succeeded")
    wait_for(lambda: release.metric('hpt_trials{state="pruned"}') == 1, pause=1)
    in_pod = ["exec", "deployment/hpt", "--", "hpt"]
    assert namespace.kubectl(*in_pod, "logs", "s", "0") == "told over TLS\n"
    log = namespace.kubectl("logs", "deployment/hpt")
    assert {json.loads(line)["level"] for line in log.splitlines()} == {"info"}
    assert token not in log
    assert not (project.folder / "data/hpt.db").exists()
