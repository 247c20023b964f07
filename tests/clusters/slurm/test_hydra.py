from tests.hydra_plugin import apps


def test_the_example_runs_on_slurm_once_a_partition_is_set(project):
    settings = ["partition=main", "cpus_per_task=1", "mem_gb=1"]
    settings.append("""setup=['echo "limit $(squeue -h -j $SLURM_JOB_ID -o %l)"']""")
    study, trials = apps.check_example(project, *(f"hydra.launcher.{one}" for one in settings))
    assert study.spec["backend"] == "slurm"
    assert all("limit 5:00" in project.log(trial.number, study.name) for trial in trials)
