from tests.backends import anywhere


def test_one_file_runs_with_pruning(project):
    anywhere.check_pruning(project, "slurm")


def test_paused_trial_goes_on_from_its_folder(project):
    anywhere.check_pausing(project, "slurm")
