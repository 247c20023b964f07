from tests.backends import anywhere


def test_one_file_runs_with_pruning(project):
    anywhere.check_pruning(project, "ray")


def test_paused_trial_goes_on_from_its_folder(project):
    anywhere.check_pausing(project, "ray", checkpoints={"dir": str(project.folder / "runs")})


def test_script_reads_its_own_copy_of_the_config(project):
    anywhere.check_config(project, "ray")
