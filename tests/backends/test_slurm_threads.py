"""The Slurm back end's thread wakes the engine, and does not end in silence."""

import json

import pytest

from hpt_orchestrator.backends.interface import Phase
from hpt_orchestrator.backends.slurm import commands, node, traces
from tests.support.waiting import wait_for


@pytest.fixture
def bench(woken_bench, monkeypatch):
    """A running job, under stand-ins for sbatch and squeue."""
    monkeypatch.setattr(commands, "submit", lambda *_: "7")
    bench = woken_bench(backend="slurm")
    row = commands.Row("7", "RUNNING", name=bench.job.name)
    monkeypatch.setattr(commands, "queue", lambda cluster: [row])
    bench.launch()
    bench.look_until_phase(Phase.WAITING)
    start = {"job_id": "7", "run": 0, "time": 1.0, "nodes": "node1"}
    (bench.job.folder / node.START).write_text(json.dumps(start))
    bench.look_until_phase(Phase.RUNNING)
    return bench


def test_fault_of_the_thread_wakes_the_engine_and_is_raised_to_it(bench, monkeypatch):
    monkeypatch.setattr(traces, "read", lambda folder: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        bench.look_until_phase(Phase.ENDED)


def test_released_job_that_slurm_may_run_again_is_cancelled(bench, monkeypatch):
    cancelled = []
    monkeypatch.setattr(commands, "cancel", lambda job_ids, cluster: cancelled.extend(job_ids))
    bench.backend.release(bench.job)
    assert wait_for(lambda: cancelled) == ["7"]
