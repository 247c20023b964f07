"""`upload`, into an image that has neither the code nor the SDK."""

import hashlib
import random

import pytest

from tests.support.kube import BARE_IMAGE, LOCKED_DOWN, pod, pytorch_job
from tests.support.waiting import wait_for


def config_maps(namespace):
    found = {one["metadata"]["name"]: one["metadata"]["uid"] for one in namespace.get("configmaps")}
    return {name: uid for name, uid in found.items() if name != "kube-root-ca.crt"}


@pytest.mark.timeout(300)
def test_submitted_folder_is_frozen_until_it_is_sent_again(project, study, namespace):
    script = """
        import hashlib, subprocess, version
        open("scratch", "w").close()
        print(hashlib.sha256(open("odd name é/weights", "rb").read()).hexdigest())
        print(subprocess.check_output("./link", text=True), os.path.exists("secret.env"))
        hpt.report_metric("score", version.NUMBER)
    """
    code, weights = project.folder / "code", random.Random(0).randbytes(5 << 20)
    (code / "odd name é").mkdir(parents=True)
    project.script(script, "code/train.py")
    (code / "odd name é/weights").write_bytes(weights)
    (code / "version.py").write_text("NUMBER = 1")
    (code / "tool").write_text("#!/bin/sh\nprintf ran")
    (code / "tool").chmod(0o755)
    (code / "link").symlink_to("tool")
    (code / "secret.env").write_text("KEY=1")
    (code / ".gitignore").write_text("*.env")
    settings = {"kind": "Job", "image": BARE_IMAGE, "upload": "code", "pod": LOCKED_DOWN}
    study(None, settings, command="python train.py", parameters={"x": [1, 2, 3]}, trials=2)
    project.serve()

    def wait_for_trials(number):
        wait_for(lambda: project.client.study("s").state != "running", seconds=150, pause=0.5)
        assert project.states() == ["succeeded"] * number, project.trials()

    project.hpt("submit", "study.yaml")
    (code / "version.py").write_text("NUMBER = 2")
    wait_for_trials(2)
    assert project.log(1) == f"{hashlib.sha256(weights).hexdigest()}\nran False\n"
    first = config_maps(namespace)
    assert len(first) == 7  # Six parts and their index, for both trials.

    project.hpt("submit", "study.yaml", "--trials", 3)
    wait_for_trials(3)
    assert [trial.value for trial in project.trials()] == [1, 1, 2]
    assert "Not all trials ran the same code" in project.hpt("best").output
    second = config_maps(namespace)
    assert (len(second), len(first.keys() & second.keys())) == (7, 1)

    project.hpt("delete", "--yes", "s")
    assert not config_maps(namespace)


def test_container_that_restarts_in_place_has_the_frozen_files_again(project, study, namespace):
    project.script("""
        if not os.path.exists("crashed"):
            open("crashed", "w").close()
            open("train.py", "w").close()
            sys.exit(1)
        hpt.report_metric("score", 7)
    """)
    (project.folder / "link").symlink_to("train.py")
    master = {"restartPolicy": "OnFailure", "template": pod(["python", "link"], image=BARE_IMAGE)}
    study(None, {"template": pytorch_job(Master=master), "upload": "."})
    project.run()
    assert [trial.value for trial in project.trials()] == [7]


def test_upload_that_is_deleted_while_its_pod_waits_comes_back(project, study, namespace):
    project.script("hpt.report_metric('score', 3)")
    gated = {"schedulingGates": [{"name": "test"}]}
    settings = {"kind": "Job", "image": BARE_IMAGE, "upload": ".", "pod": gated}
    study(None, settings, command="python train.py")
    running = project.start()
    (waiting,) = wait_for(lambda: namespace.ours("pods"), pause=0.5)
    namespace.kubectl("delete", "configmaps", "--selector", "hpt/study-id")
    namespace.patch("pod", waiting["metadata"]["name"], {"spec": {"schedulingGates": None}})
    assert running.wait() == 0, running.output
    assert [trial.value for trial in project.trials()] == [3]


def test_studies_whose_config_maps_have_one_name_each_read_their_own(project, study, namespace):
    namespace.kubectl("create", "configmap", "script", "--from-literal", "run=echo the users")
    template = pod(
        ["sh", "-c", "sh /script/run; echo $WORD"],
        image=BARE_IMAGE,
        volumeMounts=[{"name": "script", "mountPath": "/script"}],
    )
    sources = [{"configMap": {"name": "script"}}]
    template["spec"]["volumes"] = [{"name": "script", "projected": {"sources": sources}}]
    for name in ("a", "b"):
        data = {"run": f"echo {name}", "WORD": name}
        script = {"kind": "ConfigMap", "metadata": {"name": "script"}, "data": data}
        settings = {
            "template": [{"kind": "Job", "spec": {"template": template}}, script],
            "env_from": [{"config_map": "script"}],
            "keep_jobs": True,
        }
        study(None, settings, name=name, file=f"{name}.yaml", objective=None)
    for running in [project.start("run", f"{name}.yaml") for name in ("a", "b")]:
        assert running.wait() == 0, running.output
    assert [project.log(name=name) for name in ("a", "b")] == ["a\na\n", "b\nb\n"]
    for name in ("a", "b"):
        project.hpt("delete", "--yes", name)
    wait_for(lambda: list(config_maps(namespace)) == ["script"], pause=0.5)
    assert namespace.get("configmap", "script")["data"] == {"run": "echo the users"}
