"""A job with a study in an annotation. It is told how that stands, in further annotations."""

import copy
import json

from hpt_orchestrator.backends.kubernetes.api import Api, ApiError
from hpt_orchestrator.backends.kubernetes.kinds import KINDS
from hpt_orchestrator.backends.kubernetes.settings import KubernetesSettings
from hpt_orchestrator.formats import annotated
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.watcher import suspension
from hpt_orchestrator.watcher.interface import STARTED_STATES, Answer, Asker, Standing

_STUDY_NAME = "hpt/study-name"
_STATE = "hpt/state"
_MESSAGE = "hpt/message"
_PROGRESS = "hpt/progress"
_BEST_TRIAL = "hpt/best-trial"
_BEST_VALUE = "hpt/best-value"
_BEST_PARAMS = "hpt/best-params"
_ANSWERED = "hpt/answered"
MARKS = (
    _STUDY_NAME,
    _STATE,
    _MESSAGE,
    _PROGRESS,
    _BEST_TRIAL,
    _BEST_VALUE,
    _BEST_PARAMS,
    _ANSWERED,
)


class AnnotatedJob(Asker):
    to_start_afresh = "create another job"

    def __init__(self, api: Api, manifest: Manifest) -> None:
        super().__init__(api, manifest)
        annotations = manifest["metadata"]["annotations"]
        is_ours = annotations.get(_STUDY_NAME) == self.study_name(manifest)  # It may be a copy.
        self._marks = {key: annotations[key] for key in MARKS if is_ours and key in annotations}
        self._held: tuple[object, Manifest] = (None, {})

    @staticmethod
    def study_name(manifest: Manifest) -> str:
        return annotated.study_name(manifest)

    @property
    def definition(self) -> str:
        return str(
            self.manifest["metadata"]["annotations"][annotated.annotation_key(self.manifest)]
        )

    @property
    def has_run(self) -> bool:
        is_edited = self._marks.get(_ANSWERED) not in (None, self.link.digest)
        return self._marks.get(_STATE) in STARTED_STATES and not is_edited

    def read(self, stored: Study | None) -> Study | Answer:
        version = self.manifest["metadata"]["resourceVersion"]
        if self._held[0] != version:
            try:
                original = suspension.hold(self._api, self.manifest)
            except ApiError as error:
                if error.passing:
                    raise
                return Answer("Waiting", f"hpt cannot suspend the job: {error}")
            if original is None:
                return Answer("Waiting", "Kueue has not made the job's Workload yet.")
            self._held = (version, original)
        job = self._held[1]
        return annotated.read_annotated(_before_holding(job, stored) if stored else job)

    def show(self, standing: Standing) -> None:
        before, marks = self._marks, self._marks_for(standing)
        if marks == before:
            return
        annotations = {key: marks.get(key) for key in MARKS}
        patch = {"metadata": {"uid": self.manifest["metadata"]["uid"], "annotations": annotations}}
        self._api.request("PATCH", suspension.job_path(self.manifest), patch)
        self._marks, best = marks, ""
        if _BEST_TRIAL in marks:
            best = f"Best: trial {marks[_BEST_TRIAL]}, {marks[_BEST_VALUE]}, {marks[_BEST_PARAMS]}"
        is_new = marks.get(_BEST_TRIAL) != before.get(_BEST_TRIAL)
        self.announce(before.get(_STATE), marks[_STATE], marks.get(_MESSAGE, ""), best, is_new)

    def _marks_for(self, standing: Standing) -> dict[str, str]:
        study = standing.study
        marks = {_STUDY_NAME: self.study_name(self.manifest), _STATE: standing.state}
        marks |= {_MESSAGE: standing.message} if standing.message else {}
        if standing.is_lost:
            is_cut_short = self._marks[_STATE] == "running"
            return self._marks | (marks if is_cut_short else {}) | {_ANSWERED: self.link.digest}
        if study is None:
            return marks
        counts = ", ".join(f"{number} {state}" for state, number in study.trial_counts.items())
        marks[_PROGRESS] = f"{study.ended_trials}/{study.planned_trials}"
        marks[_PROGRESS] += f" ({counts})" if counts else ""
        waits = standing.answer is not None and standing.answer.reason == "Waiting"
        marks[_ANSWERED] = self._marks.get(_ANSWERED, "") if waits else self.link.digest
        if study.best is not None:
            marks[_BEST_TRIAL], marks[_BEST_VALUE] = str(study.best.number), str(study.best_value)
            marks[_BEST_PARAMS] = json.dumps(study.point_params(study.best))
        return marks


def _before_holding(job: Manifest, stored: Study) -> Manifest:
    """Our own suspension of the job must not count as a change to its study's template."""
    job, path = copy.deepcopy(job), KINDS[job["kind"]].policy_path
    policy = dig(job, *path) or {}
    was = dig(next(iter(KubernetesSettings.of(stored).template), {}), *path)
    policy.pop("suspend", None)
    if was is not None and "suspend" in was:
        policy["suspend"] = was["suspend"]
    elif was is None and not policy:
        dig(job, *path[:-1]).pop(path[-1], None)
    return job
