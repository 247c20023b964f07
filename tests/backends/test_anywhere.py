from tests.backends import anywhere


def test_one_file_runs_with_pruning(project):
    anywhere.check_pruning(project, "local")
