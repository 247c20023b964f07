"""Why a trial or a study ended, or what it waits for."""

from dataclasses import dataclass
from enum import Enum


class Cause(str, Enum):
    """The codes that users' programs match on. Add; do not rename."""

    EXIT_CODE = "exit_code"
    SIGNAL = "signal"
    OUT_OF_MEMORY = "out_of_memory"
    METRIC_MISSING = "metric_missing"
    NOT_FINITE = "not_finite"
    LAUNCH_REJECTED = "launch_rejected"
    LOST = "lost"
    PREEMPTED = "preempted"
    LATE_NODE = "late_node"
    UNSCHEDULABLE = "unschedulable"
    QUOTA = "quota"
    QUEUED = "queued"
    HELD = "held"
    IMAGE_PULL = "image_pull"
    CRASH_LOOP = "crash_loop"
    TIMEOUT = "timeout"
    STALLED = "stalled"
    PRUNED = "pruned"
    PAUSED = "paused"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    STUDY_ENDED = "study_ended"
    EXCLUDED = "excluded"
    REVISED = "revised"
    # For studies.
    COMPLETED = "completed"
    TARGET_REACHED = "target_reached"
    BUDGET_SPENT = "budget_spent"
    NO_PROGRESS = "no_progress"
    SPACE_EXHAUSTED = "space_exhausted"
    TOO_MANY_FAILURES = "too_many_failures"
    SAMPLER_FAILED = "sampler_failed"

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True)
class Reason:
    code: Cause
    message: str
    log_tail: str = ""
