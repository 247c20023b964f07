"""When a running attempt has timed out or stalled."""

import math

from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import duration


def seconds_left(study: Study, running: float, silent: float) -> float:
    return min(
        (study.trial_timeout or math.inf) - running, (study.stall_timeout or math.inf) - silent
    )


def overdue(study: Study, running: float, silent: float) -> Reason | None:
    """`running` and `silent` are seconds, and neither includes time in a queue."""
    if study.trial_timeout is not None and running >= study.trial_timeout:
        return Reason(
            Cause.TIMEOUT,
            f"It ran for its trial_timeout of {duration(study.trial_timeout)}. "
            "Raise that, or train for fewer steps.",
        )
    if study.stall_timeout is not None and silent >= study.stall_timeout:
        return Reason(
            Cause.STALLED,
            f"It reported nothing for its stall_timeout of {duration(study.stall_timeout)}. "
            "Look for a hung DataLoader or collective, or raise that if a step takes longer.",
        )
    return None
