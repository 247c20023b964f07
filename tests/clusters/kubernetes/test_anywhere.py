from tests.backends import anywhere


def test_one_file_runs_with_pruning(project):
    anywhere.check_pruning(project, "kubernetes")


def test_paused_trial_goes_on_from_its_folder(project, namespace):
    namespace.claim("runs", project.folder / "runs")
    settings = {**anywhere.IMAGE, "namespace": namespace.name, "checkpoint_claim": "runs"}
    anywhere.check_pausing(project, "kubernetes", kubernetes=settings)
