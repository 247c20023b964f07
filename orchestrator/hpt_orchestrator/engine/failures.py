"""What failed trials mean for their point, and for their study."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count


def point_outcome(trials: Sequence[Trial]) -> Trial:
    """Return the ended trials of a point as the one trial that its sampler is told of."""
    for trial in trials:
        if trial.blames_its_point:
            return trial
    result = Result(trials[0].point, tuple(trials), len(trials))
    if not result.values:
        return trials[0]
    first, (value, *others) = result.succeeded[0], result.values
    return replace(first, summary=replace(first.summary, value=value, others=tuple(others)))


def too_many_failures(study: Study, trials: Collection[Trial], since: float) -> Reason | None:
    """Apply the failure limit to the trials that had not ended by `since`."""
    counted = [trial for trial in trials if trial.end_time is None or trial.end_time >= since]
    failed = [trial for trial in counted if trial.state is TrialState.FAILED]
    opening = list(itertools.takewhile(lambda trial: trial.state is TrialState.FAILED, counted))
    planned = study.expected_trials(sum(trial.repeat == 0 for trial in trials), len(trials))
    failures = count(len(failed), "trial")
    ways_on = "Mend the cause, then `hpt retry` runs the failed trials again and goes on."
    if study.max_failed_trials is not None:
        if len(failed) < max(study.max_failed_trials, 1):
            return None
        why = f"{failures} failed, and max_failed_trials is {study.max_failed_trials}."
    # One bad point fails in every repeat, and says nothing of the others.
    elif len({trial.point for trial in opening}) >= 3:
        why = f"Its first {len(opening)} trials all failed."
    elif len({trial.point for trial in failed}) >= 3 and len(failed) >= planned / 4:
        why = f"{failures} of {planned} failed, and max_failed_trials is not set."
    elif len(trials) >= planned and all(t.state is TrialState.FAILED for t in trials):
        why = "Every trial failed."
    else:
        return None
    return Reason(Cause.TOO_MANY_FAILURES, f"{why} {ways_on}")
