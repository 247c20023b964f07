"""The Kubernetes back end's threads wake the engine, and keep a fault to the study that has it."""

import json
from dataclasses import replace

import pytest

from hpt_orchestrator.backends.interface import Phase
from hpt_orchestrator.backends.kubernetes import labels
from hpt_orchestrator.backends.kubernetes.history import History
from hpt_orchestrator.backends.kubernetes.log_cursor import LogCursor
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.reasons import Cause, Reason
from tests.support.pods import RUNNING, event, exited, stored_pod, unschedulable, waiting
from tests.support.waiting import wait_for


@pytest.fixture
def launch(api_server, woken_bench, monkeypatch):
    monkeypatch.setattr("hpt_orchestrator.backends.kubernetes.status.QUIET_SECONDS", 0.2)

    def launch(**settings):
        bench = woken_bench(
            backend="kubernetes", kubernetes={"kind": "Job", "image": "train:1", **settings}
        )
        bench.launch()
        return bench

    return launch


def pod_of(bench, state=None, **status):
    name = bench.job.name
    return stored_pod(f"{name}-abcde", "train", state, {labels.JOB: name}, **status)


def run(api_server, bench):
    name = api_server.put("pods", pod_of(bench, RUNNING))["metadata"]["name"]
    bench.look_until_phase(Phase.RUNNING)
    return name


def test_fault_over_one_studys_pod_is_raised_to_it_and_freezes_no_other(api_server, launch):
    faulty, other = launch(), launch()
    run(api_server, faulty)
    run(api_server, other)
    api_server.put("pods", pod_of(faulty, containerStatuses=[{"of": "no name"}]))
    api_server.put("pods", pod_of(other, exited(0)))
    assert other.look_until_phase(Phase.ENDED).exit_code == 0
    with pytest.raises(KeyError, match="name"):
        faulty.look_until_phase(Phase.ENDED)


def test_watch_that_is_sent_nonsense_says_so_and_lists_again(api_server, launch, caplog):
    bench = launch()
    run(api_server, bench)
    api_server.send("pods", json.dumps({"neither": "type nor object"}))
    api_server.put("pods", pod_of(bench, exited(0)))
    assert bench.look_until_phase(Phase.ENDED).exit_code == 0
    assert "KeyError" in caplog.text


def test_fault_in_reading_a_log_is_logged_and_costs_no_line(
    api_server, launch, monkeypatch, caplog
):
    faults, take = [RuntimeError("only once")], LogCursor.take

    def take_or_fail(cursor, line):
        if faults:
            raise faults.pop()
        return take(cursor, line)

    monkeypatch.setattr(LogCursor, "take", take_or_fail)
    bench = launch()
    api_server.print(run(api_server, bench), "first")
    wait_for(lambda: bench.backend.status(bench.job) and bench.log() == "first\n")
    assert "only once" in caplog.text


def test_event_wakes_the_engine(api_server, launch):
    bench = launch()
    api_server.put("pods", pod_of(bench, waiting("ContainerCreating")))
    bench.look_until(lambda status: status.place)
    api_server.put("events", event("FailedMount", "timed out", f"{bench.job.name}-abcde"))
    bench.look_until(lambda status: status.reason and "timed out" in status.reason.message)


def test_end_of_patience_wakes_the_engine(api_server, launch):
    bench = launch(patience="2s")
    api_server.put("pods", pod_of(bench, waiting("CreateContainerConfigError", "no secret")))
    assert bench.look_until(lambda status: status.reason).phase is Phase.WAITING
    assert "no secret" in bench.look_until_phase(Phase.ENDED).reason.message


def test_queue_timeout_wakes_the_engine(api_server, launch):
    bench = launch(queue_timeout="1s")
    api_server.put("pods", pod_of(bench, conditions=unschedulable("1 Insufficient cpu")))
    assert "queue_timeout" in bench.look_until_phase(Phase.ENDED).reason.message


def test_time_to_try_a_launch_again_wakes_the_engine(api_server, launch):
    api_server.refusals["POST", "jobs"] = {"code": 503, "message": "busy"}
    bench = launch()
    while bench.backend.status(bench.job) is not None:  # Then the engine launches it again.
        assert bench.woken.wait(20)
        bench.woken.clear()


def test_time_to_try_out_a_pod_wakes_the_engine(api_server, launch):
    api_server.refusals["POST", "pods"] = {"code": 403, "message": "violates PodSecurity"}
    launch().look_until(lambda status: status.reason and "PodSecurity" in status.reason.message)


def test_watch_that_fails_or_recovers_wakes_the_engine(api_server, launch):
    bench = launch()
    run(api_server, bench)
    api_server.refusals["GET", "events"] = {"code": 503, "message": "busy"}
    api_server.send("events", json.dumps({"type": "ERROR", "object": {"code": 410}}))
    assert bench.look_until(lambda status: status.reason).phase is Phase.UNKNOWN
    api_server.refusals.clear()
    bench.look_until_phase(Phase.RUNNING)


FORBIDDEN = 'jobs.batch is forbidden: User "u" cannot create resource "jobs" in API group "batch"'


@pytest.mark.parametrize(
    ("refusal", "words"),
    [
        ({"code": 404, "details": {"kind": "namespaces"}}, "change kubernetes.namespace"),
        ({"code": 404, "details": {"kind": "jobs"}}, "The cluster refused its Job"),
        ({"code": 403, "message": FORBIDDEN}, "RBAC forbids it"),
        ({"code": 403, "message": "a webhook denied it"}, "The cluster refused its Job"),
        ({"code": 409, "reason": "Conflict"}, "The cluster refused its Job"),
    ],
)
def test_refused_launch_is_explained_by_the_answers_fields(api_server, launch, refusal, words):
    api_server.refusals["POST", "jobs"] = {"message": "no", **refusal}
    assert words in launch().look_until_phase(Phase.ENDED).reason.message


def test_second_launch_finds_the_job_of_the_first(api_server, launch):
    bench = launch()
    bench.launch()
    run(api_server, bench)
    assert len(api_server.streams["jobs"]) == 1


def test_queue_that_nothing_heeds_is_refused_by_the_check(api_server, woken_bench):
    bench = woken_bench(
        backend="kubernetes", kubernetes={"kind": "Job", "image": "train:1", "queue": "team"}
    )
    with pytest.raises(InputError, match="Nothing would hold its Jobs to the queue team"):
        bench.backend.check()
    assert not api_server.objects["jobs"]


def test_queue_that_is_ignored_only_later_fails_the_trial(api_server, launch, monkeypatch):
    put = api_server.put

    def put_with_generation(plural, manifest, *change):
        manifest["metadata"]["generation"] = 1
        return put(plural, manifest, *change)

    monkeypatch.setattr(api_server, "put", put_with_generation)
    assert "Nothing would hold" in launch(queue="team").look_until_phase(Phase.ENDED).reason.message
    assert not api_server.objects["jobs"]


@pytest.mark.parametrize("stopped", [False, True])
def test_on_a_full_disk_a_job_stays_until_its_result_is_saved_or_it_is_stopped(
    api_server, launch, stopped
):
    bench = launch()
    draft = bench.job.folder / "result.json.new"
    draft.symlink_to("/dev/full")
    api_server.put("pods", pod_of(bench, exited(3)))
    reason = bench.look_until(lambda status: status.reason).reason
    assert (reason.code, "No space left" in reason.message) == ("queued", True)
    assert api_server.objects["jobs"]
    bench.backend.stop(bench.job, 0) if stopped else draft.unlink()
    assert bench.look_until_phase(Phase.ENDED).exit_code == 3


@pytest.mark.parametrize(
    ("earlier", "resumes", "late_runs"),
    [
        ([("preempted", 1)], True, 0),
        ([("preempted", None)], False, 0),
        ([("paused", 1), ("late_node", None), ("late_node", None)], True, 2),
        ([("preempted", 1), ("late_node", None), ("exit_code", 1)], False, 0),
    ],
)
def test_history_goes_back_to_the_trials_last_failure(launch, earlier, resumes, late_runs):
    job = launch().job
    attempts = [
        replace(job.attempt, reason=Reason(Cause(code), ""), start_time=start)
        for code, start in earlier
    ]
    history = History.of(replace(job, earlier=attempts))
    assert (history.resumes, history.late_runs) == (resumes, late_runs)
