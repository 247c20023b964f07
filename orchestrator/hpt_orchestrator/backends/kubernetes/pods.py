"""What a Pod's status says about its training container."""

import math
from dataclasses import dataclass, replace
from datetime import datetime

from hpt_orchestrator.backends.kubernetes.kinds.interface import condition
from hpt_orchestrator.model.nested_data import Manifest, dig

DELETED = "it was deleted"


def seconds(stamp: str | None) -> float | None:
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp() if stamp else None


@dataclass(frozen=True)
class Pod:
    """A Pod as last seen. One that has been deleted is remembered."""

    manifest: Manifest
    role: str
    index: int
    container: str
    gone: bool = False
    seen_ending: float = math.inf
    seen_going: float = math.inf
    """When we first saw its training container end, and first saw the Pod disrupted."""
    before: Manifest | None = None
    """The Pod as last seen before it was disrupted."""

    def updated(self, manifest: Manifest, gone: bool, now: float) -> "Pod":
        pod = replace(self, manifest=manifest, gone=gone)
        return replace(
            pod,
            seen_ending=min(self.seen_ending, now) if pod.ending else math.inf,
            seen_going=min(self.seen_going, now) if pod.disruption else math.inf,
            before=self.before if pod.disruption else manifest,
        )

    @property
    def intact(self) -> "Pod":
        """A deletion overwrites what its containers waited for, and how they had ended."""
        return replace(self, manifest=self.before or self.manifest, gone=False)

    @property
    def ended_by_itself(self) -> bool:
        """A script may catch an eviction's SIGTERM and exit 0. That is no success."""
        return self.seen_ending < self.seen_going

    @property
    def taken(self) -> bool:
        """Whether it was disrupted before its training container had ended."""
        return self.disruption is not None and not self.ended_by_itself

    @property
    def name(self) -> str:
        return str(self.manifest["metadata"]["name"])

    @property
    def uid(self) -> str:
        return str(self.manifest["metadata"]["uid"])

    @property
    def replica(self) -> str:
        return f"{self.role}-{self.index}"

    @property
    def node(self) -> str:
        return str(self.manifest["spec"].get("nodeName", ""))

    @property
    def gated(self) -> bool:
        return not self.gone and bool(self.manifest["spec"].get("schedulingGates"))

    @property
    def active(self) -> bool:
        """Whether it holds its GPUs, or may yet take some."""
        return not self.gone and dig(self.manifest, "status", "phase") not in (
            "Succeeded",
            "Failed",
        )

    @property
    def statuses(self) -> list[Manifest]:
        status = self.manifest.get("status") or {}
        return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]

    @property
    def training(self) -> Manifest:
        return next((status for status in self.statuses if status["name"] == self.container), {})

    @property
    def restarts(self) -> int:
        return int(self.training.get("restartCount", 0))

    @property
    def ending(self) -> Manifest | None:
        """How the training container ended, unless it runs again by now."""
        waiting_to_restart = dig(self.training, "state", "waiting", "reason") == "CrashLoopBackOff"
        ending: Manifest | None = dig(
            self.training, "lastState" if waiting_to_restart else "state", "terminated"
        )
        return ending

    @property
    def exited_with_0(self) -> bool:
        return self.ending is not None and self.ending["exitCode"] == 0

    @property
    def last_ending(self) -> Manifest | None:
        ending: Manifest | None = self.ending or dig(self.training, "lastState", "terminated")
        return ending

    @property
    def failed_init(self) -> tuple[str, Manifest] | None:
        """The name and the ending of an init container that has failed, and not succeeded since."""
        inits = dig(self.manifest, "status", "initContainerStatuses") or ()
        for status in inits if self.start_time is None else ():
            ending = dig(status, "state", "terminated") or dig(status, "lastState", "terminated")
            if ending and ending.get("exitCode"):
                return status["name"], ending
        return None

    @property
    def crashes(self) -> int:
        return self.restarts + bool(self.ending and self.ending["exitCode"])

    @property
    def start_time(self) -> float | None:
        state = dig(self.training, "state", "running") or self.last_ending or {}
        # A container that could not be started is dated 1970.
        return seconds(state.get("startedAt")) or None

    @property
    def disruption(self) -> str | None:
        """Return what disrupted the Pod, such as an eviction or a deletion, if anything has."""
        status = self.manifest.get("status") or {}
        if target := condition(self.manifest, "DisruptionTarget"):
            return str(target.get("message") or target.get("reason"))
        if status.get("phase") == "Failed" and status.get("reason") not in (
            None,
            "DeadlineExceeded",
        ):
            return str(status.get("message") or status["reason"])
        return DELETED if self.gone or "deletionTimestamp" in self.manifest["metadata"] else None
