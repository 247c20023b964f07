"""All of Slurm's commands go to one cluster. They are stand-ins here, which log where."""

import os
from dataclasses import replace

import pytest

from hpt_orchestrator.backends.interface import Context, Phase
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.backends.slurm import traces
from hpt_orchestrator.model.errors import InputError
from tests.backends.contract import Bench
from tests.support.studies import make_study
from tests.support.waiting import wait_for

STAND_IN = """#!/bin/sh
filters=$SBATCH_CLUSTERS$SQUEUE_PARTITION$SCANCEL_NAME
echo "${0##*/} ${SLURM_CLUSTERS-own}$filters" >> "${0%/*}/calls"
echo "Submitted batch job 7 on cluster x"
echo "7|PENDING|0|N/A|$JOB|Priority|"
"""


@pytest.mark.parametrize(
    ("exported", "pinned", "options", "cluster", "warns"),
    [
        ({"SBATCH_CLUSTERS": "b"}, None, {}, "b", False),
        (
            {"SBATCH_CLUSTERS": "b", "SLURM_CLUSTERS": "c", "SLURM_JOB_ID": "1"},
            None,
            {},
            "c",
            False,
        ),
        ({"SLURM_CLUSTERS": "b,c"}, None, {}, "b", True),
        ({"SLURM_CLUSTERS": "all"}, None, {}, "own", True),
        ({"SQUEUE_PARTITION": "p", "SCANCEL_NAME": "n"}, "b", {}, "b", False),
        ({"SBATCH_CLUSTERS": "b"}, "", {}, "own", True),
        ({"SLURM_CLUSTERS": "b"}, "b", {"cluster": "c"}, "c", False),
    ],
)
def test_job_is_submitted_sought_and_cancelled_on_one_cluster(
    tmp_path, monkeypatch, exported, pinned, options, cluster, warns
):
    for command in ("sbatch", "squeue", "scancel"):
        (tmp_path / command).write_text(STAND_IN)
        (tmp_path / command).chmod(0o755)
    for name, value in {**exported, "PATH": f"{tmp_path}:{os.environ['PATH']}"}.items():
        monkeypatch.setenv(name, value)
    keys = {"backend": "slurm", "slurm": {"options": options}}
    job = Bench(tmp_path, keys, "true", {}).job
    monkeypatch.setenv("JOB", job.name)
    context = Context("s", tmp_path, {} if pinned is None else {"cluster": pinned})
    backend = Backends().build(make_study(tmp_path, **keys), context)

    def calls():
        return set((tmp_path / "calls").read_text().splitlines())

    try:
        assert any("keeps to one cluster" in warning for warning in backend.check()) == warns
        # As after a restart, so that squeue is asked at once.
        traces.prepare(job.folder, {})
        (job.folder / traces.SUBMISSION).write_text("7")
        backend.adopt([job])
        wait_for(lambda: backend.status(job).phase is Phase.WAITING)
        backend.release(job)
        backend.launch(replace(job, folder=tmp_path / "next"))
        wait_for(lambda: traces.submission(tmp_path / "next") == "7")
        wait_for(lambda: any("scancel" in call for call in calls()))
    finally:
        backend.close()
    assert calls() == {f"{command} {cluster}" for command in ("sbatch", "squeue", "scancel")}
    assert backend.pin() == {"cluster": cluster.replace("own", "")}


@pytest.mark.parametrize("clusters", ["a,b", "all", True])
def test_study_names_one_cluster(clusters):
    with pytest.raises(InputError, match="must name one cluster"):
        make_study(backend="slurm", slurm={"options": {"clusters": clusters}})
