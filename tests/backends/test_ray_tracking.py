"""Faults that a real Ray cannot be made to show on cue, against a stand-in for its API."""

import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hpt_orchestrator.backends.interface import LOG, Phase
from hpt_orchestrator.backends.ray import diagnosis, job_log, tracker
from hpt_orchestrator.backends.ray.api import RayError, RayJob
from hpt_orchestrator.backends.ray.job_log import JobLog
from hpt_orchestrator.model.reasons import Cause, Reason
from tests.support.studies import make_study

RUNNING = RayJob("job", "RUNNING", "train", node="node")
TIMED_OUT = RayJob("job", "FAILED", message="Job supervisor actor failed to start within 900")


class StandIn:
    def __init__(self, folder):
        self.submitted, self.stopped, self.text, self.fault = [], [], "", None
        attempt = SimpleNamespace(create_time=time.time(), start_time=None)
        job = SimpleNamespace(name="job", folder=folder, attempt=attempt)
        self.tracker = tracker.Tracker(self, make_study(backend="ray"), job, self.submit)

    def submit(self, job_id):
        self.submitted.append(job_id)
        if self.fault:
            raise self.fault

    def stop(self, job_id):
        self.stopped.append(job_id)
        return True

    def log(self, job):
        if self.fault:
            raise self.fault
        return self.text

    def lists(self, *found, at=None):
        self.tracker.advance(found, at or time.monotonic(), lambda: Reason(Cause.QUEUED, "Busy."))
        return self.tracker.status


@pytest.fixture
def ray(tmp_path, monkeypatch):
    monkeypatch.setattr(tracker, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(job_log, "_BYTES_PER_SECOND", float("inf"))
    return StandIn(tmp_path)


def test_listing_from_before_the_launch_does_not_lose_the_job(ray):
    before = time.monotonic()
    ray.tracker.launch()
    assert ray.lists(at=before).phase is Phase.WAITING


def test_lost_answer_is_settled_by_the_next_listing(ray):
    ray.fault = RayError(0, "No answer")
    ray.tracker.launch()
    assert ray.tracker.status.phase is Phase.UNKNOWN
    assert ray.lists() is None
    ray.fault = None
    assert ray.lists(RUNNING).phase is Phase.RUNNING
    ray.tracker.launch()
    assert ray.submitted == ["job"]
    assert ray.lists().reason is diagnosis.VANISHED


def test_refused_request_ends_the_job(ray):
    ray.fault = RayError(413, "Ray answers 413: too large")
    ray.tracker.launch()
    assert ray.lists().reason.code is Cause.LAUNCH_REJECTED


def test_job_that_waited_too_long_is_sent_again_unless_it_is_stopped(ray):
    later = [replace(TIMED_OUT, id=f"job-again-{turn}") for turn in (10, 9)]
    assert ray.lists(TIMED_OUT, *later).phase is Phase.WAITING
    ray.tracker.stop()
    assert ray.lists(replace(TIMED_OUT, id="job-again-11")).phase is Phase.ENDED
    assert ray.submitted == ["job-again-11"]


def test_job_that_starts_just_as_it_is_stopped_is_waited_for(ray):
    ray.tracker.stop()
    assert ray.lists(RayJob("job", "PENDING")).phase is Phase.WAITING
    assert ray.lists(RUNNING).phase is Phase.RUNNING
    assert ray.lists(replace(RUNNING, state="STOPPED")).phase is Phase.ENDED
    assert ray.stopped == ["job"]


def test_job_ends_only_when_its_log_is_saved_or_is_lost_for_good(ray, tmp_path, monkeypatch):
    ray.fault, done = RayError(500, "No such node"), replace(RUNNING, state="SUCCEEDED")
    assert ray.lists(done).phase is not Phase.ENDED
    monkeypatch.setattr(job_log, "_GIVE_UP_SECONDS", 0)
    assert ray.lists(done).exit_code == 0
    assert "the rest of this log is lost" in (tmp_path / LOG).read_text()


def test_log_has_each_line_once_and_none_of_rays_own(ray, tmp_path):
    pieces = [
        "2026\tINFO job_manager.py:1 -- Runtime env is setting up.\none\ntw",
        "Running entrypoint for job job: train\no\n",
        "\x1b[36m(RayTrainWorker pid=7)\x1b[0m #hpt1 []\n",
    ]
    for piece in pieces:
        ray.text += piece
        JobLog(tmp_path, 1 << 20).follow(ray, RUNNING)  # As after a restart.
    ray.text = "emptied, and written again with no newline"
    assert JobLog(tmp_path, 1 << 20).finish(ray, RUNNING)
    assert (tmp_path / LOG).read_text() == f"one\ntwo\n#hpt1 []\n{ray.text}"


@pytest.mark.parametrize(
    ("error", "message", "code"),
    [
        ("UNKNOWN_FAILURE", "killed due to the node running low on memory", "out_of_memory"),
        ("DIED", "The actor died because its node was preempted", "preempted"),
        ("DIED", "Some common causes include: killed by SIGKILL by OOM killer", "lost"),
        ("UNSCHEDULABLE", "infeasible", "unschedulable"),
        ("START_FAILURE", "ValueError: bad", "launch_rejected"),
    ],
)
def test_failure_of_rays_supervisor_has_its_reason(error, message, code):
    job = RayJob("job", "FAILED", message=message, error=f"JOB_SUPERVISOR_ACTOR_{error}")
    assert diagnosis.ending(job)[0].code == code
