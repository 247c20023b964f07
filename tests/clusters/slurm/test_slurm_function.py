import hpt
from hpt_orchestrator.client import create_study
from tests.support.project import OBJECTIVE


def test_function_runs_as_slurm_jobs(project, monkeypatch):
    def train(x):
        import os

        hpt.report_metric("job", int(os.environ["SLURM_JOB_ID"]))
        return x * scale

    scale = 10
    monkeypatch.chdir(project.folder)
    spec = {"name": "s", "objective": OBJECTIVE, "parameters": {"x": [1, 2]}, "backend": "slurm"}
    study = create_study(spec, function=train).wait()
    assert study.best_value == 20
    assert len({trial.metrics["job"] for trial in study.trials}) == 2
