from tests.backends import anywhere


def test_one_file_runs_with_pruning(project):
    anywhere.check_pruning(project, "local")


def test_script_reads_its_own_copy_of_the_config(project):
    anywhere.check_config(project, "local")
