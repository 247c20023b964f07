"""hpt-sdk, alone, in the oldest and the newest environment that it promises to work in."""

import subprocess

import pytest

from hpt import _spool
from tests.support import needs
from tests.support.project import PRUNE_BELOW_ONE


@pytest.mark.installs
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("python", "packages"),
    [
        ("python3.8", ["grpcio==1.51.3", "protobuf==3.20.3"]),
        ("python3.14", ["grpcio", "protobuf>=7"]),
    ],
)
def test_sdk_installs_without_upgrading_anything_and_is_pruned_over_grpc(project, python, packages):
    image = project.folder / "image"
    subprocess.run([needs.program(python), "-m", "venv", image], check=True)

    def pip(*arguments):
        return subprocess.check_output([image / "bin/python", "-m", "pip", *arguments], text=True)

    pip("install", "--only-binary=:all:", *packages)
    before = set(pip("list", "--format=freeze").split())
    pip("install", needs.ROOT / "sdk")
    changed = before ^ set(pip("list", "--format=freeze").split())
    assert [package.split("==")[0].replace("_", "-") for package in changed] == ["hpt-sdk"]
    assert next(image.glob("lib/*/site-packages/hpt/py.typed"))

    project.study(
        f"""
        import glob
        from hpt import _spool
        control = _spool.Control(glob.glob(".hpt/**/spool/*", recursive=True)[0])
        while not control[{_spool.RELAY_ACKNOWLEDGED}]:
            hpt.report_metrics({{"warming up": float("nan")}})
            time.sleep(0.02)
        try:
            time.sleep(0.3)
            hpt.report_metric("score", hpt.params(x=1)["x"], step=1)
        except hpt.TrialPruned:
            note("pruned", hpt.trial().number, hpt.should_stop())
        """,
        command=[str(image / "bin/python"), "train.py"],
        parameters={"x": 0},
        pruner=PRUNE_BELOW_ONE,
    )
    project.run()
    assert project.notes() == ["pruned 0 True"]
