"""What the watcher needs of an object that asks for a study, and what it tells that object."""

import hashlib
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

from hpt_orchestrator.backends.kubernetes.api import Api
from hpt_orchestrator.backends.kubernetes.resources import EVENTS
from hpt_orchestrator.client.space_changes import beside_space
from hpt_orchestrator.client.views import StudyView
from hpt_orchestrator.model.callers import Caller
from hpt_orchestrator.model.nested_data import Manifest
from hpt_orchestrator.model.records import ClusterObject
from hpt_orchestrator.model.study import Study

STARTED_STATES = ("running", "succeeded", "failed", "stopped")
LOST = "Its study is no longer in hpt's store, so nothing watches the jobs that it may still have."
_IN_A_SPEC = {
    "--name starts": "another name starts",
    "pass another --name": "use another name",
    "--trials": "`trials`",
}
_EVENTS = {
    "waiting": ("Normal", "TuningWaiting"),
    "invalid": ("Warning", "InvalidTuningConfig"),
    "running": ("Normal", "TuningStarted"),
    "succeeded": ("Normal", "TuningSucceeded"),
    "failed": ("Warning", "TuningFailed"),
    "stopped": ("Normal", "TuningStopped"),
}


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def without_flags(message: str) -> str:
    """Put advice for the command line in a spec's own words."""
    for flags, words in _IN_A_SPEC.items():
        message = message.replace(flags, words)
    return message


@dataclass(frozen=True)
class Answer:
    """What has come of the study that an object now asks for."""

    reason: Literal["Started", "Resumed", "Revised", "Waiting", "Invalid"]
    message: str = ""

    @property
    def is_accepted(self) -> bool:
        return self.reason not in ("Waiting", "Invalid")


@dataclass(frozen=True)
class Standing:
    study: StudyView | None
    answer: Answer | None = None
    """None if the stored study is as asked, and has been for some time."""
    trouble: str = ""
    """Why a trial waits or has failed."""
    warnings: tuple[str, ...] = ()

    @property
    def is_lost(self) -> bool:
        """Whether the object has had a study, which the store no longer holds."""
        return self.study is None and self.answer is None

    @property
    def refusal(self) -> Answer | None:
        return self.answer if self.answer and not self.answer.is_accepted else None

    @property
    def state(self) -> str:
        if self.study is None:
            return self.refusal.reason.lower() if self.refusal else "stopped"
        return "running" if self.study.state == "interrupted" else self.study.state

    @property
    def message(self) -> str:
        study, refusal = self.study, self.refusal
        if study is None:
            return refusal.message if refusal else LOST
        if refusal:
            said = [f"The edit is not applied. {refusal.message}"]
        else:
            said = [study.reason.message if study.reason else "", self.trouble]
        return without_flags(" ".join(filter(None, [*said, *self.best_warnings])))

    @property
    def best_warnings(self) -> list[str]:
        study = self.study
        if study is None or study.best is None:
            return []
        why = beside_space(study, study.best)
        return [*study.best_warnings, *([f"The best does not fit the spec: {why}."] * bool(why))]


class Asker(ABC):
    """One object, for as long as its uid lasts. It remembers what we last wrote on it, since the
    watch may not show that yet."""

    owns_jobs: ClassVar[bool] = False
    to_start_afresh: ClassVar[str]

    def __init__(self, api: Api, manifest: Manifest) -> None:
        self._api = api
        self.manifest = manifest

    @staticmethod
    @abstractmethod
    def study_name(manifest: Manifest) -> str: ...

    @property
    @abstractmethod
    def definition(self) -> str:
        """The text whose change is an edit of the study."""

    @property
    @abstractmethod
    def has_run(self) -> bool:
        """Whether it shows that it has had a study, and an answer to its present definition."""

    @abstractmethod
    def read(self, stored: Study | None) -> Study | Answer:
        """Return the study that it asks for, or what that waits for. Raise InputError."""

    @abstractmethod
    def show(self, standing: Standing) -> None:
        """Write what has changed."""

    @property
    def namespace(self) -> str:
        return str(self.manifest["metadata"]["namespace"])

    @property
    def caller(self) -> Caller:
        """Who made the object is in the cluster's own audit log."""
        return Caller(f"{self.manifest['kind']}/{self.manifest['metadata']['name']}")

    @property
    def link(self) -> ClusterObject:
        manifest, metadata = self.manifest, self.manifest["metadata"]
        digest = hashlib.sha256(self.definition.encode(errors="replace")).hexdigest()[:16]
        named = (manifest["apiVersion"], manifest["kind"], metadata["name"], metadata["uid"])
        return ClusterObject(*named, digest, self.owns_jobs)

    def announce(self, was: str | None, state: str, message: str, best: str, is_new: bool) -> None:
        """Add the Event for a new state, or else for a `best` that `is_new`."""
        if state != was or state == "invalid":
            about = message or f"Study {self.study_name(self.manifest)} is {state}."
            self.tell(*_EVENTS[state], f"{about} {best}".strip())
        elif best and is_new:
            self.tell("Normal", "NewBestTrial", best)

    def tell(self, kind: str, reason: str, message: str) -> None:
        """Add an Event."""
        metadata, now = self.manifest["metadata"], timestamp()
        about = {key: metadata[key] for key in ("name", "namespace", "uid")}
        event = {
            "metadata": {"generateName": f"{metadata['name'][:200].rstrip('.-')}-"},
            "involvedObject": {key: self.manifest[key] for key in ("apiVersion", "kind")} | about,
            "type": kind,
            "reason": reason,
            "message": message[:1000],
            "source": {"component": "hpt"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        self._api.request("POST", EVENTS.path(self.namespace), event)
