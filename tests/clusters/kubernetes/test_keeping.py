from tests.support.kube import BARE_IMAGE, only_on_testbed
from tests.support.waiting import wait_for


@only_on_testbed
def test_only_the_best_checkpoint_stays_on_the_claim(project, study, namespace, tmp_path):
    runs = tmp_path / "runs"
    namespace.claim("runs", runs)
    (runs / "other" / "trial-0").mkdir(parents=True)
    study(
        kubernetes={"kind": "Job", "image": BARE_IMAGE, "checkpoint_claim": "runs"},
        command="echo {{n}} >{{trial.checkpoint_dir}}/model; echo score={{n}}",
        collect={"regex": r"score=(\d+)"},
        parameters={"n": [1, 3, 2]},
        parallel=3,
        checkpoints={"keep": 1},
    )
    project.run()
    wait_for(lambda: not namespace.get("jobs,pods"), pause=0.5)
    (best,) = runs.glob("s-*/*")
    assert (best / "model").read_text() == "3\n"
    assert (runs / "other" / "trial-0").exists()
