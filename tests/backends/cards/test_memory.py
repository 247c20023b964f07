"""Running out of GPU memory, and what is measured. The driver and the error are stand-ins."""

import csv
import os
import signal
import textwrap

import pytest

from hpt_orchestrator.backends.local.cards import claims, meter
from hpt_orchestrator.backends.local.cards.driver import Reading
from hpt_orchestrator.engine.messages import reasons
from hpt_orchestrator.model.records import GpuUse
from tests.support.stand_in_driver import GIB, TAKE, Gpu
from tests.support.waiting import wait_for

RUN_OUT = "raise RuntimeError('CUDA out of memory. Tried to allocate 20.00 MiB.')"
HALVES = {"local": {"devices": [0]}, "resources": {"gpus": 0.5}}


def wait_for_reason(project, trial, words):
    def says_so():
        reason = project.trials()[trial].reason
        return reason and words in reason.message

    wait_for(says_so)


def test_trial_that_runs_out_beside_others_gets_the_card_to_itself_even_after_a_restart(project):
    script = f"""
        x, attempt = hpt.params()["x"], hpt.trial().attempt
        note(x, attempt, os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE"))
        hold(f"go-{{x}}-{{attempt}}")
        if (x, attempt) == (0, 1):
            {RUN_OUT}
        hpt.report_metric("score", 1)
    """
    project.study(script, parameters={"x": [0, 1, 2]}, max_failed_trials=1, **HALVES)
    run = project.start()
    project.wait_for_notes(2)
    project.release("go-0-1")
    run.wait_for_output("Trial 0 will run again: .* on a card that it shared")
    wait_for_reason(project, 0, "It needs 1 GPU to itself")
    run.signal(signal.SIGKILL)

    run = project.start("run", "study.yaml", "--parallel", 3)
    wait_for(lambda: project.trials()[2:])
    wait_for_reason(project, 2, "Ahead of it")  # Though half of the card is free.
    project.release("go-1-1")
    project.wait_for_notes(3)
    assert {claim.by.share for claim in claims.read() if claim.by.trial == 0} == {1}
    project.release("go-0-2")
    project.release("go-2-1")
    assert run.wait() == 0
    assert project.notes()[2:] == ["0 2 None", "2 1 false"]
    assert project.states() == ["succeeded"] * 3


def test_trial_fails_once_it_runs_out_with_the_card_to_itself(project, other, monkeypatch, service):
    monkeypatch.setattr(meter, "_GAP_SECONDS", 1e6)
    first = service.submit(script=f"note('began'); hold(); {RUN_OUT}", **HALVES)
    project.wait_for_notes(1)
    (gauge,) = service.orchestrator.site.backends.shared(meter.Meter)._gauges.values()
    other.study("hold()", objective=None, **HALVES)
    visitor = other.start()
    wait_for(lambda: gauge.had_neighbour)
    other.release()
    assert visitor.wait() == 0
    project.release()
    assert first.wait(60)
    (trial,) = project.trials()
    assert (trial.state, trial.reason.code, len(trial.attempts)) == ("failed", "out_of_memory", 2)
    assert "no other trial was on its card" in trial.reason.message

    wait_for(lambda: not claims.read())
    assert service.submit("alone", RUN_OUT, **HALVES).wait(60)
    assert [(t.state, len(t.attempts)) for t in project.trials("alone")] == [("failed", 1)]


@pytest.mark.parametrize(
    "error",
    [
        "RuntimeError: HIP error: out of memory",
        "RuntimeError: Triton Error [CUDA]: out of memory",
        "RuntimeError: cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "torch.OutOfMemoryError: Caught OutOfMemoryError in replica 0 on device 0.",
        "XlaRuntimeError: RESOURCE_EXHAUSTED: Failed to allocate request for 1.00GiB",
        "ResourceExhaustedError: Graph execution error:" + "\n  File 'fit.py', line 1" * 30,
    ],
)
def test_each_frameworks_error_is_known_as_a_lack_of_gpu_memory(error):
    log = f"Traceback (most recent call last):\n{error}".splitlines()
    assert reasons.is_out_of_gpu_memory(reasons.crash(1, log))


def test_error_behind_other_output_gets_its_rerun_and_a_silent_rerun_is_doubted(project, service):
    script = """
        if hpt.trial().attempt == 1:
            note("began")
            hold()
            hpt.report_metric("score", 1 + hpt.params()["x"], 1)
            if hpt.params()["x"]:
                sys.exit("Cuda failure 2 'out of memory'" + "\\nsummary" * 30)
    """
    runner = service.submit(script=script, parameters={"x": [0, 1]}, **HALVES)
    project.wait_for_notes(2)
    project.release()
    assert runner.wait(60)
    assert [len(trial.attempts) for trial in project.trials()] == [1, 2]
    (doubt,) = project.client.study("s").best_warnings
    assert "its score is the crashed attempt's" in doubt


def test_lack_of_host_memory_gets_no_card_to_itself(project, service):
    script = "note('began'); hold(); raise MemoryError"
    runner = service.submit(script=script, parameters={"x": [0, 1]}, **HALVES)
    project.wait_for_notes(2)
    project.release()
    assert runner.wait(60)
    endings = {(trial.reason.code, len(trial.attempts)) for trial in project.trials()}
    assert endings == {("out_of_memory", 1)}


def test_peak_memory_and_use_are_recorded_and_shown_with_the_share_that_would_fit(project, driver):
    driver(Gpu("GPU-a", percent=12))
    (project.folder / "driver/held").write_text(f"GPU-a {os.getpid()} {GIB // 2}\n")
    script = TAKE + textwrap.dedent("""
        take(1)
        if not os.fork():
            take(2)
            hold("never")
        hold()
        hpt.report_metric("score", 1)
    """)
    project.study(script, resources={"gpus": 1})
    run = project.start()

    def peak():
        return next((trial.gpu.peak_memory_bytes for trial in project.trials() if trial.gpu), 0)

    wait_for(lambda: peak() == 3 * GIB)
    project.release()
    assert run.wait() == 0
    assert project.json("trials")[0]["gpu"] == {
        "peak_memory_bytes": 3 * GIB,
        "card_memory_bytes": 16 * GIB,
        "utilization": 12,
        "share": 1,
        "partial": False,
    }
    assert "3 GiB       12%" in run.output
    assert "With --gpus 0.25, 4 trials would fit on each." in run.output
    assert "GPU memory:  3 GiB of 16 GiB\n  GPU use:     12%" in project.hpt("show", "s", 0).stdout
    (row,) = csv.DictReader(project.hpt("export").stdout.splitlines())
    assert row["gpu.peak_memory_bytes"] == str(3 * GIB)


def test_samples_give_the_fullest_cards_peak_and_the_mean_use_and_no_figure_is_made_up():
    small, large = Reading(8, 8, 10), Reading(16, 16, 30)
    use = meter.with_sample(GpuUse(), [(small, 5), (large, 3)])
    assert meter.with_sample(use, [(large, 4)]) == GpuUse(5, 8, 25, 2)
    assert meter.with_sample(GpuUse(), [(Reading(8, 8), 0)]) == GpuUse()


def test_other_programs_memory_counts_as_a_neighbour_and_a_gap_marks_the_figures(tmp_path):
    gauge = meter.Gauge(None, [], tmp_path)
    for used in (2, 4, 2, 4):
        gauge.note([(Reading(16 * GIB, used * GIB), 2 * GIB)])
    assert not gauge.had_neighbour and not gauge.figures(final=True).partial
    gauge.note([(Reading(16 * GIB, 4 * GIB), 2 * GIB)])
    gauge.looked -= 60
    assert gauge.had_neighbour and gauge.figures(final=True).partial
