"""What Slurm's own variables do to a study."""

from tests.support import slurm
from tests.support.project import BIN


def test_local_trial_inside_a_job_is_no_task_of_it_but_can_start_its_tasks(project):
    script = """
        import subprocess
        note(*(name in os.environ for name in ("SLURM_NTASKS", "SLURM_PROCID")))
        ranks = subprocess.check_output(["srun", "printenv", "SLURM_PROCID"], text=True)
        note(*sorted(ranks.split()))
        hpt.report_metric("score", 1)
    """
    project.study(script)
    where = [f"--chdir={project.folder}", f"--export=ALL,PATH={project.env['PATH']}"]
    slurm.call("sbatch", "--wait", "--ntasks=2", *where, f"--wrap={BIN}/hpt run study.yaml")
    assert project.notes() == ["False False", "0 1"]


def test_study_runs_on_the_cluster_that_sbatch_is_sent_to_and_stays_there(study, project):
    script = "hpt.report_metric('score', hpt.params()['x'])"
    study(script, parameters={"x": [1, 2]}, trials=1, sampler="grid")
    refused = project.run(env={"SBATCH_CLUSTERS": "none"}, expect=2)
    assert "on cluster none" in refused.output
    project.run(env={"SBATCH_CLUSTERS": "testbed"})
    moved = project.run("--trials", 2, env={"SLURM_CLUSTERS": "none"})
    assert "this one's is testbed" in moved.output
    assert project.states() == ["succeeded"] * 2
