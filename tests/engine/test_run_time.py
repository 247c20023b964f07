"""Time limits and shown times count only time in which the study ran. The clock is a stand-in."""

import os

import pytest

from hpt_orchestrator.backends.interface import JobStatus, Phase
from hpt_orchestrator.engine.study_loop import Leave
from hpt_orchestrator.model.reasons import Cause, Reason
from tests.support.stand_in_engine import resuming

DAY = 86_400
ONE = {"parameters": {"x": [1]}}
TRAIN = resuming(20, lambda params, step: step)


def test_study_timeout_counts_each_run_and_not_the_night_between(engine):
    run = engine(**ONE, study_timeout="15s").run(TRAIN, turns=5)
    run.requests.leave = Leave.INTERRUPT
    run.run(TRAIN)
    run.now += DAY
    run.run_again().run(TRAIN)
    assert (run.study.reason.code, run.trials[0].last_step) == ("timeout", 14)
    assert run.ledger.record.seconds_run(run.now) == 16
    assert run.run_again().run(TRAIN).trials[0].state == "succeeded"


@pytest.mark.parametrize("step", [DAY, -DAY])
def test_step_of_the_clock_spends_no_limit_and_is_no_run_time(engine, step):
    limits = {"study_timeout": "1m", "trial_timeout": "1m", "stall_timeout": "1m"}
    run = engine(**ONE, **limits, budget={"gpu_hours": 1}, resources={"gpus": 1})
    run.run(TRAIN, turns=5).now += step
    (trial,) = run.run(TRAIN).trials
    assert (trial.state, trial.seconds) == ("succeeded", 21)
    assert run.ledger.record.seconds_run(run.now) == 21


def test_job_that_died_with_its_machine_ran_only_until_it_last_wrote(engine):
    run = engine(**ONE).run(TRAIN, turns=5)
    (one,) = run.backend.running()
    (one.job.folder / "log").touch()
    os.utime(one.job.folder / "log", (run.now, run.now))
    one.status = JobStatus(Phase.ENDED, Reason(Cause.LOST, ""), start_time=one.status.start_time)
    run.now += DAY
    assert run.run_again().run(TRAIN).trials[0].attempts[0].seconds == 5
