"""`helm upgrade` from the first release, whose chart and source are taken from git's history."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.kube import IMAGE, kube, only_on_testbed, pod, pytorch_job, study_resource
from tests.support.waiting import wait_for

FIRST_RELEASE = "591bd52"
COMMAND = f"""#!{sys.executable}
import sys
sys.path[:0] = ["/release/orchestrator", "/release/sdk"]
from hpt_orchestrator.__main__ import main
main()
"""


@pytest.fixture
def first_release(tmp_path):
    """Return its chart, and an image in which `hpt` is its command."""
    root, paths = tmp_path / "image", ["deploy/chart", "orchestrator", "sdk"]
    (source := root / "release").mkdir(parents=True)
    command = ["git", "-C", needs.ROOT, "archive", FIRST_RELEASE, *paths]
    packed = subprocess.run(command, capture_output=True)
    if packed.returncode:
        pytest.skip(f"Needs a clone that has the commit {FIRST_RELEASE}.")
    subprocess.run(["tar", "-xC", source], input=packed.stdout, check=True)
    (hpt := root / Path(sys.prefix, "bin/hpt").relative_to("/")).parent.mkdir(parents=True)
    hpt.write_text(COMMAND)
    hpt.chmod(0o755)
    kube("image", "first:1", root, "--python", sys.prefix)
    return {"chart": source / "deploy/chart", "image": "first:1"}


@pytest.mark.alone
@only_on_testbed
@pytest.mark.timeout(600)
def test_upgrade_in_the_middle_of_a_study_loses_nothing_and_needs_the_crd_only_for_resources(
    project, namespace, release, study, first_release
):
    namespace.kubectl("delete", "crd", "studies.hpt.tuning", "--ignore-not-found")
    release.install("watch.enabled=true", **first_release)
    script = """
        step = 0
        while step < 3 or hpt.trial().number == 1 and not os.path.exists("/tmp/go"):
            hpt.report_metric("score", hpt.params()["x"], step := step + 1)
            time.sleep(0.1)
        print("reported", step)
        """
    study(script, {"kind": "Job"}, parameters={"x": [1, 2, 3]})
    annotation = "{parameters: {x: [1]}, objective: {metric: x, goal: max}, collect: pairs}"
    metadata = {"name": "job", "annotations": {"hpt/study": annotation}}
    namespace.create(pytorch_job(metadata, Worker={"template": pod(["echo", "x={{x}}"])}))

    def marks():
        return namespace.annotations("pytorchjob", "job")

    with release.as_admin() as (before, client):
        project.hpt("submit", "study.yaml", env=before)
        wait_for(lambda: [t.value for t in client.trials("s")] == [1, 2], 150, pause=0.3)
        assert not client.study("s").namespace, "This is not the first release."
    wait_for(lambda: marks().get("hpt/state") == "succeeded", pause=0.5)

    notes = release.install(image=IMAGE, flags=["--reuse-values"])
    (running,) = namespace.get("pods", "--selector", "hpt/trial=1")
    namespace.kubectl("exec", running["metadata"]["name"], "--", "touch", "/tmp/go")
    with release.as_admin() as (after, client):
        assert after["HPT_TOKEN"] == before["HPT_TOKEN"]
        wait_for(lambda: "hpt/answered" in marks(), pause=0.5)
        edit = {"hpt/study": annotation.replace("[1]", "[1, 2]")}
        namespace.patch("pytorchjob", "job", {"metadata": {"annotations": edit}})
        wait_for(lambda: client.study("s").state == "succeeded", 150, pause=0.3)
        for trial in client.trials("s"):
            assert (trial.state, len(trial.attempts), trial.lost_reports) == ("succeeded", 1, 0)
            log = b"".join(data for _, data in client.log("s", trial.number)).decode()
            steps = [report.step for report in client.metrics("s", trial.number)]
            assert steps == list(range(1, int(log.split()[-1]) + 1))
        token = client.create_token("member", [namespace.name], True, 0)[0]
        assert project.json("best", "s", env={**after, "HPT_TOKEN": token})["value"] == 3
    wait_for(lambda: "It ran 2 trials." in str(marks()), pause=0.5)
    assert json.loads(marks()["hpt/best-params"]) == {"x": 2}
    assert marks()["hpt/message"] == "It ran 2 trials.", "Nothing else may count as changed."

    step = re.search(r"kubectl apply .*crds", notes)[0]
    assert step in (needs.ROOT / "docs/deployment.md").read_text()
    subprocess.run(step.split(), cwd=needs.ROOT, check=True)
    wait_for(lambda: "studies" in namespace.kubectl("api-resources", "--api-group=hpt.tuning"))
    namespace.apply(study_resource("later", parameters={"x": [4]}))
    assert namespace.wait_for_study("later", "Succeeded")["best"]["value"] == 4
    assert {line["level"] for line in release.log()} == {"info"}
