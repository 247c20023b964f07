"""What has happened to a trial that its job and its present Pods do not show."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from hpt_orchestrator.backends.interface import Job
from hpt_orchestrator.backends.kubernetes.pods import Pod
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Attempt

_CUT_SHORT = (Cause.PREEMPTED, Cause.PAUSED, Cause.INTERRUPTED, Cause.LOST, Cause.LATE_NODE)


@dataclass(frozen=True)
class History:
    started: bool = False
    """This job has trained, with all the nodes that it needs."""
    resumes: bool = False
    """It goes on from an attempt that had trained, and was preempted or paused."""
    late_runs: int = 0
    """How many attempts in a row, just before this one, ended for a late node."""
    late_seconds: float = 0.0
    seen_success: float = math.inf
    """When we first saw the job's own condition of a success, on the clock of `Pod.seen_ending`."""
    dismissed: Sequence[Pod] = ()
    """The job's Pods from before it was last suspended."""

    @classmethod
    def of(cls, job: Job) -> "History":
        late = _latest(job, Cause.LATE_NODE)
        return cls(
            started=job.attempt.start_time is not None,
            resumes=any(
                one.start_time is not None and one not in late for one in _latest(job, *_CUT_SHORT)
            ),
            late_runs=len(late),
            late_seconds=job.attempt.create_time - late[-1].create_time if late else 0.0,
        )


def _latest(job: Job, *causes: Cause) -> list[Attempt]:
    """Return the latest attempts in a row that ended for one of these causes, the last first."""
    return list(
        itertools.takewhile(
            lambda one: one.reason is not None and one.reason.code in causes, reversed(job.earlier)
        )
    )
