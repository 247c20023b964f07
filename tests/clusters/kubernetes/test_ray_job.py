"""RayJobs. On the testbed their operator is a stand-in, which runs no Ray."""

import re
import subprocess
import venv

import pytest

from tests.backends import anywhere
from tests.support.kube import BARE_IMAGE, ON_TESTBED, kube, pod, ray_job
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(not ON_TESTBED, reason="Its image has no Ray.")

AWKWARD = "a b $(HOME) $$ ${HOME} `id` '\" ; >x"


@pytest.fixture(scope="module")
def image(tmp_path_factory, worker_id):
    """Like a slim image: Python and bash, but no wget, and no SDK."""
    folder, name = tmp_path_factory.mktemp("image"), f"slim:{worker_id}"
    venv.create(folder / "venv", symlinks=True)
    (folder / "root/bin").mkdir(parents=True)
    (folder / "root/bin/wget").symlink_to("absent")
    libraries = re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", "/bin/bash"], text=True))
    adds = [f"{path}:{path}" for path in ("/bin/bash", *libraries)]
    flags = [word for add in adds for word in ("--add", add)]
    kube("image", name, folder / "root", "--python", folder / "venv", *flags)
    return name


def assert_no_cluster(namespace):
    assert not [pod for pod in namespace.ours("pods") if pod["status"]["phase"] == "Running"]
    wait_for(lambda: not namespace.get("pods", "--selector", "ray.io/cluster"), pause=0.5)


def assert_nothing_left(namespace):
    assert_no_cluster(namespace)
    wait_for(lambda: not namespace.get("rayjobs,jobs,pods,secrets"), pause=0.5)
    assert [found["metadata"]["name"] for found in namespace.get("configmaps")] == [
        "kube-root-ca.crt"
    ]


@pytest.mark.timeout(300)
def test_no_cluster_is_left_however_a_trial_ends(project, study, namespace, image):
    script = """
        how = hpt.params()["how"]
        if how == "failed":
            raise ValueError("bad shape")
        print(os.environ["WORD"])
        hpt.report_metric("score", int(how != "pruned"), step=1)
        if how != "succeeded" and hpt.trial().attempt == 1:
            time.sleep(600)
        hpt.report_metric("score", 2, step=2)
    """
    ends = {end: end for end in ("succeeded", "failed", "pruned", "stopped")}
    ends["evicted"] = "succeeded"
    study(
        script,
        {"kind": "RayJob", "image": image, "inject_sdk": True},
        parameters={"how": list(ends), "word": AWKWARD},
        env={"WORD": "{{word}}"},
        pruner=PRUNE_BELOW_ONE,
        parallel=5,
        stop_grace=1,
    )
    running = project.start()

    def once_it_trains(how):
        def found():
            return [t for t in project.trials() if t.params["how"] == how and t.last_step]

        return f"hpt/trial={wait_for(found, seconds=150, pause=0.5)[0].number}"

    namespace.kubectl("delete", "rayjobs", "--selector", once_it_trains("stopped"))
    head = f"ray.io/node-type=head,{once_it_trains('evicted')}"
    namespace.kubectl("delete", "pods", "--wait=false", "--selector", head)
    assert running.wait() == 0, running.output
    trials = {trial.params["how"]: trial for trial in project.trials()}
    assert {how: trial.state for how, trial in trials.items()} == ends
    assert "exited with code 1: ValueError: bad shape" in trials["failed"].reason.message
    assert project.log(trials["succeeded"].number) == f"{AWKWARD}\n"
    assert_nothing_left(namespace)


@pytest.mark.timeout(300)
def test_template_outlives_a_worker_and_a_kept_job_keeps_no_cluster(
    project, study, namespace, tmp_path, image
):
    namespace.claim("runs", tmp_path / "runs")
    node = pod(None, name="ray", image=image)
    template = ray_job(
        node,
        {"replicas": "{{workers}}", "template": node},
        entrypoint=(
            'echo {{word}}; echo "$WORD"; '
            "until [ -e {{trial.checkpoint_dir}}/go ]; do sleep 0.2; done; echo score=3"
        ),
        runtimeEnvYAML='env_vars: {WORD: "{{word}}", RATE: 1e-05}',
        entrypointNumCpus="{{workers}}",
        shutdownAfterJobFinishes=False,
        ttlSecondsAfterFinished=3600,
        suspend=True,
    )
    study(
        kubernetes={"template": template, "keep_jobs": True, "checkpoint_claim": "runs"},
        parameters={"word": AWKWARD, "workers": 1},
        collect={"regex": r"score=(\d+)"},
    )
    running = project.start()
    wait_for(lambda: project.states() == ["running"], seconds=150, pause=0.5)
    namespace.kubectl("delete", "pods", "--selector", "ray.io/node-type=worker")
    (folder,) = (tmp_path / "runs").glob("*/trial-0")
    wait_for(lambda: namespace.get("pods", "--selector", "ray.io/node-type=worker"), pause=0.5)
    (folder / "go").touch()
    assert running.wait() == 0, running.output
    (trial,) = project.json("trials", "s")
    assert (trial["value"], trial["attempts"]) == (3, 1)
    assert project.log() == f"{AWKWARD}\n{AWKWARD}\nscore=3\n"
    assert_no_cluster(namespace)
    assert len(namespace.get("rayjobs")) == 1
    project.hpt("delete", "--yes", "s")
    assert_nothing_left(namespace)


def test_upload_is_the_working_folder_of_every_node(project, study, namespace, image):
    project.script("""
        hpt.report_metric("score", 4)
        time.sleep(600)
    """)
    settings = {"kind": "RayJob", "image": image, "upload": "."}
    study(None, settings, command="python train.py", resources={"nodes": 2}, stop_grace=1)
    running = project.start()
    wait_for(lambda: [t for t in project.trials() if t.value == 4], seconds=150, pause=0.5)
    nodes = namespace.get("pods", "--selector", "ray.io/node-type")
    for name in (node["metadata"]["name"] for node in nodes):
        namespace.kubectl("exec", name, "--", "python", "-c", "import hpt; open('train.py')")
    assert len(nodes) == 2
    project.hpt("delete", "--yes", "s")
    running.wait()
    assert_nothing_left(namespace)


def test_image_without_bash_is_named(project, study):
    study("pass", {"kind": "RayJob", "image": BARE_IMAGE}, resources={"nodes": 2}, stop_grace=1)
    project.run(expect=1)
    assert re.search("/bin/bash.* Check that the image has it", project.trials()[0].reason.message)


def test_script_reads_its_own_copy_of_the_config(project, namespace, image):
    settings = {"kind": "RayJob", "image": image, "namespace": namespace.name}
    anywhere.check_config(project, "kubernetes", kubernetes=settings)
    assert_nothing_left(namespace)
