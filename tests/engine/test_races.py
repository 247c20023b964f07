"""Each test holds one call of the engine up, and checks what the rest does meanwhile."""

import threading
import time

import pytest

from hpt_orchestrator.backends.local.backend import LocalBackend
from hpt_orchestrator.engine.attempts import logs
from hpt_orchestrator.engine.reports.sources.log import LogSource
from hpt_orchestrator.engine.study_runner import Runner
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model.errors import LeaseLostError, UnavailableError
from hpt_orchestrator.model.reasons import Reason
from tests.support.leases import take_from_elsewhere
from tests.support.waiting import wait_for

ONE, TWO = {"parameters": {"x": [0]}}, {"parameters": {"x": [0, 1]}, "parallel": 2}
ON_THE_ONE_GPU = {**ONE, "local": {"devices": [0]}}
HOLDS = """
    note("began", hpt.trial().study)
    hold()
    note("ended", hpt.trial().study)
    hpt.report_metric("score", hpt.params()["x"])
"""


def test_study_does_not_end_while_its_last_trial_reports(project, service, monkeypatch):
    class SlowToChange(set):
        def discard(self, member):
            super().discard(member)
            time.sleep(0.15)  # Stands for a thread that loses the processor just here.

    def load(ledger, *arguments, real=Ledger.__init__):
        real(ledger, *arguments)
        ledger.open = SlowToChange(ledger.open)

    def slow_status(backend, job, real=LocalBackend.status):
        time.sleep(0.1)  # So a report comes between a step's first transaction and its decision.
        return real(backend, job)

    monkeypatch.setattr(Ledger, "__init__", load)
    monkeypatch.setattr(LocalBackend, "status", slow_status)
    script = """
        for step in range(1, 9):
            hpt.report_metric("score", step + hpt.params()["x"], step)
            time.sleep(0.25)
    """
    runner = service.submit(script=script, **ONE)
    wait_for(lambda: runner.wake() or not runner.running)
    assert [(trial.state, trial.value) for trial in project.trials()] == [("succeeded", 8)]


@pytest.mark.parametrize("read", ["its reports", "its log's tail"])
def test_one_trials_slow_file_holds_up_no_other_trials_reports(project, service, read):
    if read == "its reports":
        gate = service.gate(LogSource, "read", lambda log, _: "trial-0" in str(vars(log)))
    else:
        gate = service.gate(logs, "evidence")
    script = """
        hold("started" if hpt.params()["x"] == 0 else "go")
        assert hpt.params()["x"]
        hpt.report_metric("score", 7)
        hold("end")
    """
    runner = service.submit(script=script, **TWO)
    wait_for(lambda: project.states() == ["running"] * 2)
    project.release("started")
    gate.wait_until_reached()
    project.release()
    wait_for(lambda: project.trials()[1].value == 7, seconds=20)
    gate.open()
    project.release("end")
    assert runner.wait(60)
    assert project.states() == ["failed", "succeeded"]


@pytest.mark.parametrize("cause", ["restart", "retry", "outage"])
def test_gpu_stays_with_its_job_until_that_is_adopted(project, service, monkeypatch, cause):
    holder = service.submit("holder", HOLDS, **ON_THE_ONE_GPU)
    project.wait_for_notes(1)
    waiter = service.submit("waiter", HOLDS, **ON_THE_ONE_GPU)
    wait_for(lambda: any(trial.reason for trial in project.trials("waiter")))
    if cause == "restart":
        service.detach()
        service.start()
    answers, adoption = [], service.gate(LocalBackend, "adopt", lambda _, jobs: bool(jobs))

    def reserve(backend, name, real=LocalBackend.reserve):
        answers.append(answer := real(backend, name))
        return answer

    def fail_once(lease, changes, real=service.store.commit):
        if lease != holder.lease:
            return real(lease, changes)
        monkeypatch.setattr(service.store, "commit", real)
        raise UnavailableError("The store is down.")

    if cause == "restart":
        service.orchestrator.resume_served()
    elif cause == "retry":
        service.orchestrator.retry("holder")
    else:
        monkeypatch.setattr(service.store, "commit", fail_once)
        (next(project.folder.glob(".hpt/studies/holder-*/*/*/log"))).write_text("#hpt1 other=1\n")
    adoption.wait_until_reached()
    monkeypatch.setattr(LocalBackend, "reserve", reserve)
    wait_for(lambda: waiter.wake() or answers or len(project.notes()) > 1)
    assert answers
    assert all(isinstance(answer, Reason) for answer in answers)
    adoption.open()
    project.release()
    wait_for(lambda: project.states("waiter") == ["succeeded"])
    assert project.notes() == ["began holder", "ended holder", "began waiter", "ended waiter"]


def test_attempt_that_was_stored_but_not_launched_waits_for_its_gpu(project, service, monkeypatch):
    def fail_once(backend, job, real=LocalBackend.launch):
        monkeypatch.setattr(LocalBackend, "launch", real)
        raise UnavailableError("Not now.")

    adoption = service.gate(LocalBackend, "adopt", lambda _, jobs: bool(jobs))
    monkeypatch.setattr(LocalBackend, "launch", fail_once)
    service.submit("late", HOLDS, **ON_THE_ONE_GPU)
    adoption.wait_until_reached()
    service.submit("quick", HOLDS, **ON_THE_ONE_GPU)
    project.wait_for_notes(1)
    adoption.open()
    wait_for(lambda: project.trials("late")[0].reason or len(project.notes()) > 1)
    project.release()
    wait_for(lambda: project.states("late") == ["succeeded"])
    assert project.notes() == ["began quick", "ended quick", "began late", "ended late"]


def test_slow_check_holds_up_no_other_studys_stop_or_submit(project, service):
    service.submit("running", HOLDS, **ONE)
    project.wait_for_notes(1)
    gate = service.gate(LocalBackend, "check", lambda backend: backend._study.name == "slow")
    slow = service.in_thread(service.submit, "slow", HOLDS, **ONE)
    gate.wait_until_reached()
    service.in_thread(service.orchestrator.stop_study, "running").result(20)
    service.in_thread(service.submit, "other", HOLDS, **ONE).result(20)
    service.in_thread(service.orchestrator.resume_served).result(20)
    assert project.states("running") == ["stopped"]
    assert not slow.done()


def test_retry_that_races_a_submit_is_not_lost(project, service, monkeypatch):
    script = """
        assert hpt.params()["x"] or hpt.trial().attempt > 1
        hpt.report_metric("score", 1)
    """
    keys = {"parameters": {"x": [0, 1, 2]}, "sampler": "grid"}
    assert service.submit(script=script, trials=2, **keys).wait(60)
    gate = service.gate(service.store, "commit", lambda _, changes: changes.study is not None)
    submitted = service.in_thread(service.submit, trials=3, **keys)
    gate.wait_until_reached()
    asked = threading.Event()
    monkeypatch.setattr(Runner, "wake", lambda self, real=Runner.wake: (asked.set(), real(self)))
    retried = service.in_thread(service.orchestrator.retry, "s")
    wait_for(asked.is_set)
    gate.open()
    assert retried.result(60) == [0]
    assert submitted.result(60).wait(60)
    assert project.states() == ["succeeded"] * 3


def test_served_study_is_resumed_once_whoever_took_its_lease_has_gone(project, service):
    runner = service.submit(script=HOLDS, **ONE)
    wait_for(lambda: project.states() == ["running"])
    lease = take_from_elsewhere(service.store)
    assert runner.wait(60)
    assert isinstance(runner.error, LeaseLostError)
    service.orchestrator.resume_served()
    assert service.stored().epoch == lease.epoch, "its new owner is alive"
    service.store.release(lease)
    service.orchestrator.resume_served()
    project.release()
    wait_for(lambda: project.states() == ["succeeded"], seconds=20)
    assert project.notes() == ["began s", "ended s"]


def test_served_study_that_hit_a_fault_of_ours_is_not_resumed(service, monkeypatch):
    monkeypatch.setattr(LocalBackend, "reserve", lambda *_: 1 / 0)
    runner = service.submit(script=HOLDS, **ONE)
    assert runner.wait(60)
    service.orchestrator.resume_served()
    assert service.stored().epoch == runner.lease.epoch


def test_idle_studies_hold_no_thread_and_share_one_write(project, service, monkeypatch):
    before, names = set(threading.enumerate()), [f"s{number}" for number in range(6)]
    for name in names:
        service.submit(name, HOLDS, **ONE)
    wait_for(lambda: all(project.states(name) == ["running"] for name in names))
    # One waits for each job's end, and all share those for the files and the leases.
    wait_for(lambda: len(set(threading.enumerate()) - before) <= len(names) + 2, seconds=20)
    commits = []
    with monkeypatch.context() as patch:
        patch.setattr(service.store, "commit", lambda *arguments: commits.append(arguments))
        service.wait_for_renewal("s0")
    assert not commits
    with service.store.snapshot() as snapshot:
        assert len({stored.owner_time for stored in snapshot.studies()}) == 1


def test_trial_that_waits_for_a_gpu_is_woken_when_it_is_freed(project, service, monkeypatch):
    monkeypatch.setattr("hpt_orchestrator.engine.study_runner._SHORTEST_REST_SECONDS", 1e6)
    monkeypatch.setattr(
        "hpt_orchestrator.engine.study_runner.rest_after", lambda shortest, _: shortest
    )
    service.submit("holder", HOLDS, **ON_THE_ONE_GPU)
    project.wait_for_notes(1)
    service.detach()
    service.start()
    service.orchestrator.resume_served()  # The end of an adopted job is announced too.
    service.submit("waiter", HOLDS, **ON_THE_ONE_GPU)
    wait_for(lambda: any(trial.reason for trial in project.trials("waiter")))
    project.release()
    wait_for(lambda: project.states("waiter") == ["succeeded"])


def test_reading_a_study_anew_adds_no_thread_for_its_jobs(project, service):
    service.submit(script=HOLDS, **TWO)
    project.wait_for_notes(2)
    for _ in range(3):
        service.orchestrator.retry("s")
    service.wait_for_renewal()
    jobs = {trial.attempts[0].job for trial in project.trials()}
    assert sum(thread.name in jobs for thread in threading.enumerate()) == 2


def test_trial_that_uses_up_the_limit_of_processes_is_still_stopped(
    project, service, monkeypatch, caplog
):
    def refuse(thread):
        raise RuntimeError("can't start new thread")  # A stand-in: root has no such limit.

    monkeypatch.setattr(threading.Thread, "start", refuse)
    script = "hpt.report_metric('score', hpt.params()['x']); hold()"
    runner = service.submit(script=script, trial_timeout="4s", **ONE)
    service.wait_for_renewal()
    assert runner.wait(60)
    assert [trial.reason.code for trial in project.trials()] == ["timeout"]
    assert len(project.metrics()) == 1
    assert caplog.text.count("hpt cannot start a thread") == 1
