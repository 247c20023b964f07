from tests.backends import anywhere


def test_one_file_runs_with_pruning(project):
    anywhere.check_pruning(project, "slurm")


def test_paused_trial_goes_on_from_its_folder(project):
    anywhere.check_pausing(project, "slurm")


def test_script_reads_its_own_copy_of_the_config(project):
    anywhere.check_config(project, "slurm")
