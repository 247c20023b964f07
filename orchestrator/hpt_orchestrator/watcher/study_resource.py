"""A Study resource. Only its status is ever written, so a GitOps tool sees no drift."""

import json
from dataclasses import replace

from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.resources import STUDIES
from hpt_orchestrator.client.views import StudyView
from hpt_orchestrator.formats import study_resource
from hpt_orchestrator.model.callers import Caller
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import short
from hpt_orchestrator.watcher.interface import (
    STARTED_STATES,
    Answer,
    Asker,
    Standing,
    timestamp,
    without_flags,
)

_LONGEST_TEXT = 4000
_MOST_WARNINGS = 20


class StudyResource(Asker):
    owns_jobs = True
    to_start_afresh = "give the Study another name"

    def __init__(self, api: Api, manifest: Manifest) -> None:
        super().__init__(api, manifest)
        self._status: Manifest = manifest.get("status") or {}

    @staticmethod
    def study_name(manifest: Manifest) -> str:
        return str(manifest["metadata"]["name"])

    @property
    def definition(self) -> str:
        return json.dumps(self.manifest.get("spec"), sort_keys=True)

    @property
    def caller(self) -> Caller:
        return Caller(super().caller.user, (self.namespace,))

    @property
    def has_run(self) -> bool:
        shown = self._condition_shown("Accepted")
        is_answered = shown.get("observedGeneration") == self._generation
        return (
            self._status.get("state") in STARTED_STATES
            and is_answered
            and shown["reason"] != "Waiting"
        )

    def read(self, stored: Study | None) -> Study:
        return study_resource.read_resource(self.manifest)

    def show(self, standing: Standing) -> None:
        before, status = self._status, self._status_for(standing)
        if status == before:
            return
        metadata = self.manifest["metadata"]
        # A merge patch would keep the parameters that only an earlier best had.
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": metadata["uid"]},
            {"op": "add", "path": "/status", "value": status},
        ]
        self._api.request(
            "PATCH", f"{STUDIES.path(self.namespace, metadata['name'])}/status", patch
        )
        self._status, best = status, ""
        if found := status.get("best"):
            best = (
                f"Best: trial {found['trial']}, {found['summary']}, {json.dumps(found['params'])}"
            )
        is_new = dig(status, "best", "trial") != dig(before, "best", "trial")
        self.announce(before.get("state"), status["state"], status.get("message", ""), best, is_new)
        for warning in status.get("warnings", ()):
            if warning not in before.get("warnings", ()):
                self.tell("Warning", "TuningWarning", warning)

    @property
    def _generation(self) -> int:
        return int(self.manifest["metadata"]["generation"])

    def _condition_shown(self, kind: str) -> Manifest:
        shown = (one for one in self._status.get("conditions") or () if one.get("type") == kind)
        return next(shown, {})

    def _acceptance(self) -> Manifest | None:
        """Return the condition that says that this generation was accepted, if it was."""
        shown = self._condition_shown("Accepted")
        holds = (
            shown.get("status") == "True" and shown.get("observedGeneration") == self._generation
        )
        return shown if holds else None

    def _status_for(self, standing: Standing) -> Manifest:
        study, is_lost = standing.study, standing.is_lost
        if is_lost and self._status["state"] != "running":
            return self._status
        warnings = [*standing.warnings]
        if study is not None and standing.refusal is None:
            warnings += study_resource.doubts(self.manifest)
        status = {
            **(self._status if is_lost else {}),
            **({} if study is None else _results(study, standing.best_warnings)),
            "state": standing.state,
            "message": standing.message[:_LONGEST_TEXT],
            "warnings": [without_flags(text)[:_LONGEST_TEXT] for text in dict.fromkeys(warnings)][
                -_MOST_WARNINGS:
            ],
            "observedGeneration": self._generation,
            "conditions": self._conditions(standing),
        }
        return {key: value for key, value in status.items() if value}

    def _conditions(self, standing: Standing) -> list[Manifest]:
        shown = self._condition_shown("Accepted")
        if standing.is_lost:  # The last answer stands.
            standing = replace(standing, answer=Answer(shown["reason"], shown["message"]))
            state = "stopped"
        else:
            state = standing.state
        answer, refusal = standing.answer, standing.refusal
        earlier = self._acceptance() or {"reason": "Applied", "message": ""}
        said = (
            (answer.reason, answer.message) if answer else (earlier["reason"], earlier["message"])
        )
        is_invalid = refusal is not None and refusal.reason == "Invalid"
        has_ended = state != "running" and (refusal is None or is_invalid)
        # What ran under an earlier spec is no success of this one.
        holding = {
            "Running": state == "running",
            "Succeeded": state == "succeeded" and refusal is None,
            "Failed": has_ended and (state == "failed" or is_invalid),
            "Finished": has_ended,
            "Stalled": is_invalid,  # Flux and its kind call an object unhealthy by this one.
        }
        reason = refusal.reason if refusal and state != "running" else state.capitalize()
        return [
            self._condition("Accepted", refusal is None, *said),
            *(self._condition(kind, holds, reason, "") for kind, holds in holding.items()),
        ]

    def _condition(self, kind: str, holds: bool, reason: str, message: str) -> Manifest:
        shown = self._condition_shown(kind)
        is_as_shown = shown.get("status") == str(holds)
        return {
            "type": kind,
            "status": str(holds),
            "reason": reason,
            "message": message[:_LONGEST_TEXT],
            # With this, `kubectl wait` does not take a condition from before an edit.
            "observedGeneration": self._generation,
            "lastTransitionTime": shown["lastTransitionTime"] if is_as_shown else timestamp(),
        }


def _results(study: StudyView, warnings: list[str]) -> Manifest:
    results: Manifest = {
        "progress": f"{study.ended_trials}/{study.planned_trials}",
        "trials": dict(study.trial_counts),
        "version": study.version,
    }
    if study.best is not None:
        results["best"] = {
            "trial": study.best.number,
            "value": study.best_value,
            "values": list(study.best_values),
            "params": study.point_params(study.best),
            "warnings": warnings,
            "summary": short(study.best_value, 6) + " (?)" * bool(warnings),
        }
    return results
