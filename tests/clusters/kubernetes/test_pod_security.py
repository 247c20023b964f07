"""A namespace whose Pod Security is `restricted`, enforced by the real API server."""

import pytest

from tests.support.kube import BARE_IMAGE, LOCKED_DOWN, only_on_testbed
from tests.support.waiting import wait_for


@only_on_testbed
@pytest.mark.parametrize("kind", ["PyTorchJob", "TrainJob", "Job"])
def test_built_pods_run_uploaded_code_and_their_checkpoints_are_removed(
    project, namespace, study, kind
):
    runs = project.folder / "runs"
    namespace.claim("runs", runs)
    namespace.restrict()
    (project.folder / "code").mkdir()
    (project.folder / "code/train.py").write_text(
        "import hpt, os\n"
        "(hpt.trial().checkpoint_dir / 'model').touch()\n"
        "hpt.report_metric('score', os.getuid() + hpt.params()['x'])\n"
    )
    settings = {
        "kind": kind,
        "image": BARE_IMAGE,
        "upload": "code",
        "checkpoint_claim": "runs",
        "pod": {
            **LOCKED_DOWN,
            "nodeSelector": {"kubernetes.io/os": "linux"},
        },
    }
    keys = {"parameters": {"x": [1, 2]}, "resources": {"nodes": 2}, "checkpoints": {"keep": 1}}
    study(None, settings, command="python train.py", parallel=2, **keys)
    project.run()
    assert [trial.value for trial in project.trials()] == [1001, 1002]
    wait_for(lambda: [folder.name for folder in runs.glob("s-*/*")] == ["trial-1"])
