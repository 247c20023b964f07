"""What a kind of job tells of a job's state."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

BY_CONDITION = sys.maxsize
"""As `successes_needed`: no number of Pods decides, only the job's own condition."""


@dataclass(frozen=True)
class Outlook:
    """The state of a job, as read from the job object alone."""

    pods: int
    noticed: bool
    """Its controller has written a status."""
    suspended: bool
    succeeded: bool
    failure: str | None
    """The controller's message, if it has given up on the job."""
    deciding_role: str
    successes_needed: int
    crashes_allowed: int
    submits: bool = False
    """Its `pods` form a cluster. One more Pod, of the deciding role, submits the command to it and
    prints the output. Only the two fields below say how the command ended.
    """
    exit_code: int | None = None
    stopped: bool = False
    spare_role: str | None = None
    """The role of Pods that may come and go without harm, once the command has been submitted."""
    least_pods: int | None = None
    """An elastic job trains with this many, and the others may come and go."""
    host: str | None = None
    """The replica, such as worker-0, at which an elastic job's nodes meet."""
    waiter: str | None = None
    """An init container that the operator adds, to wait for the leading Pod."""
    awaited: str | None = None
    """For a kind that we do not know: which conditions we wait for, and which it has."""
    seems_ended: bool = False
    """It has a condition that usually ends a job, though not one that we wait for."""

    @property
    def leader(self) -> str:
        """The replica whose log is the trial's own."""
        return f"{self.deciding_role}-0"

    def has_enough(self, replicas: Sequence[str]) -> bool:
        """Return whether the job can train on these replicas."""
        return len(replicas) >= (self.least_pods or self.pods) and self.host in (None, *replicas)
