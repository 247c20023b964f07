"""`hpt best -o`, from a claim."""

import filecmp
import shutil

from tests.support.kube import BARE_IMAGE, LOCKED_DOWN, only_on_testbed
from tests.support.waiting import wait_for

SAVES = """
cd {{trial.checkpoint_dir}}
head -c 30000000 /dev/urandom >model-{{n}} && chmod 600 model-{{n}}
ln -s "$PWD/model-{{n}}" last.ckpt; ln -s /etc/passwd outside
echo score={{n}}
"""


@only_on_testbed
def test_best_checkpoint_comes_from_the_claim_of_a_restricted_namespace(project, study, namespace):
    runs, out = project.folder / "runs", project.folder / "out/checkpoints"
    namespace.claim("runs", runs)
    namespace.restrict()
    study(
        kubernetes={
            "kind": "Job",
            "image": BARE_IMAGE,
            "checkpoint_claim": "runs",
            "pod": LOCKED_DOWN,
        },
        command=SAVES,
        collect={"regex": r"score=(\d+)"},
        parameters={"n": [1, 2]},
        parallel=2,
    )
    project.run()
    assert "outside (a link to /etc/passwd)" in project.hpt("best", "-o", "out").stdout
    (model,) = runs.glob("s-*/*/model-2")
    assert sorted(path.name for path in out.iterdir()) == ["last.ckpt", "model-2"]
    assert filecmp.cmp(model, out / "last.ckpt", shallow=False)

    shutil.rmtree(model.parent)
    assert "no longer on its volume" in project.hpt("best", "-o", "half", expect=1).stderr
    wait_for(lambda: not namespace.get("jobs,pods"), pause=0.5)
