"""Tells an annotated job how its study stands, so that `kubectl describe` is enough."""

import json
import time
from dataclasses import dataclass

from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.resources import EVENTS
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats.annotated import study_name
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.watcher.suspension import job_path

STUDY_NAME = "hpt/study-name"
STATE = "hpt/state"
MESSAGE = "hpt/message"
_PROGRESS = "hpt/progress"
_BEST_TRIAL = "hpt/best-trial"
_BEST_VALUE = "hpt/best-value"
_BEST_PARAMS = "hpt/best-params"
_ALL = (STUDY_NAME, STATE, MESSAGE, _PROGRESS, _BEST_TRIAL, _BEST_VALUE, _BEST_PARAMS)

_EVENTS = {
    "waiting": ("Normal", "TuningWaiting"),
    "invalid": ("Warning", "InvalidTuningConfig"),
    "running": ("Normal", "TuningStarted"),
    "succeeded": ("Normal", "TuningSucceeded"),
    "failed": ("Warning", "TuningFailed"),
    "stopped": ("Normal", "TuningStopped"),
}

Marks = dict[str, str]


def marks_on(job: Manifest) -> Marks:
    """Return the annotations that we wrote on this job, but none copied from another job."""
    annotations = dig(job, "metadata", "annotations") or {}
    ours = annotations.get(STUDY_NAME) == study_name(job)
    return {key: annotations[key] for key in _ALL if ours and key in annotations}


def marks_for(study: StudyView, troubled: TrialView | None) -> Marks:
    counts = ", ".join(f"{number} {state}" for state, number in study.trial_counts.items())
    marks = {
        STATE: "running" if study.state == "interrupted" else study.state,
        _PROGRESS: f"{study.ended_trials}/{study.planned_trials}"
        + (f" ({counts})" if counts else ""),
    }
    said = [study.reason.message] if study.reason else []
    if troubled is not None and troubled.reason is not None:
        verb = "failed" if troubled.state == "failed" else "waits"
        said.append(f"Trial {troubled.number} {verb}: {troubled.reason.message}")
    said += study.best_warnings
    if said:
        marks[MESSAGE] = " ".join(said)
    if study.best is not None:
        marks[_BEST_TRIAL], marks[_BEST_VALUE] = str(study.best.number), str(study.best_value)
        marks[_BEST_PARAMS] = json.dumps(study.point_params(study.best))
    return marks


@dataclass(frozen=True)
class Writer:
    api: Api

    def write(self, job: Manifest, before: Marks, marks: Marks) -> None:
        metadata = job["metadata"]
        annotations = {key: marks.get(key) for key in _ALL}
        self.api.request(
            "PATCH",
            job_path(job),
            {"metadata": {"uid": metadata["uid"], "annotations": annotations}},
        )
        best = ""
        if _BEST_TRIAL in marks:
            best = f"Best: trial {marks[_BEST_TRIAL]}, {marks[_BEST_VALUE]}, {marks[_BEST_PARAMS]}"
        state = marks[STATE]
        if state != before.get(STATE) or (state == "invalid" and marks != before):
            about = marks.get(MESSAGE) or f"Study {marks[STUDY_NAME]} is {state}."
            self._event(job, *_EVENTS[state], f"{about} {best}".strip())
        elif marks.get(_BEST_TRIAL) != before.get(_BEST_TRIAL):
            self._event(job, "Normal", "NewBestTrial", best)

    def _event(self, job: Manifest, kind: str, reason: str, message: str) -> None:
        metadata, now = job["metadata"], time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        about = {key: metadata[key] for key in ("name", "namespace", "uid")}
        event = {
            "metadata": {"generateName": f"{metadata['name']}-"},
            "involvedObject": {"apiVersion": job["apiVersion"], "kind": job["kind"], **about},
            "type": kind,
            "reason": reason,
            "message": message[:1000],
            "source": {"component": "hpt"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        self.api.request("POST", EVENTS.path(metadata["namespace"]), event)
