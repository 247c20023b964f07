"""What failed trials mean for their point, and for their study."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from hpt_orchestrator.model.failures import untried
from hpt_orchestrator.model.failures.endings import Ending, by_point
from hpt_orchestrator.model.failures.shared_values import findings, regions_of
from hpt_orchestrator.model.failures.untried import FEWEST_CRASHES, MOST_CRASHES
from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.upload import AFTER_AN_EDIT
from hpt_orchestrator.model.wording import count

_WORKING = (TrialState.SUCCEEDED, TrialState.PRUNED, TrialState.PAUSED)
_LIKELY = 1.0
"""The evidence, in bits, at which a region's crashes no longer count towards the default limit."""


def point_outcome(trials: Sequence[Trial]) -> Trial:
    """Return the ended trials of a point as the one trial that its sampler is told of."""
    for trial in trials:
        if trial.blames_its_point:
            return trial
    result = Result(trials[0].point, tuple(trials), len(trials))
    if not result.values:
        return next((trial for trial in trials if Ending.of(trial).crashed), trials[0])
    first, (value, *others) = result.succeeded[0], result.values
    return replace(first, summary=replace(first.summary, value=value, others=tuple(others)))


def too_many_failures(study: Study, trials: Collection[Trial], since: float) -> Reason | None:
    """Apply the failure limit to the trials that had not ended by `since`."""
    counted = [trial for trial in trials if trial.end_time is None or trial.end_time >= since]
    failed = [trial for trial in counted if trial.state is TrialState.FAILED]
    if study.max_failed_trials is None:
        why = _past_the_default(study, trials, counted, failed) if failed else None
    elif len(failed) >= max(study.max_failed_trials, 1):
        failures = count(len(failed), "trial")
        why = f"{failures} failed, and max_failed_trials is {study.max_failed_trials}."
    else:
        why = None
    if why is None:
        return None
    shared = findings(study.space, [*map(Ending.of, trials)])
    ways_on = "Mend the cause, then `hpt retry` runs the failed trials again and goes on."
    if study.upload_folder:
        ways_on += f" {AFTER_AN_EDIT}"
    return Reason(Cause.TOO_MANY_FAILURES, " ".join([why, *map(str, shared), ways_on]))


def _past_the_default(
    study: Study, trials: Collection[Trial], counted: Sequence[Trial], failed: Sequence[Trial]
) -> str | None:
    """The default is for a broken script or cluster, not for a space with a bad corner."""
    opening = list(itertools.takewhile(lambda trial: trial.state is TrialState.FAILED, counted))
    planned = study.expected_trials(sum(trial.repeat == 0 for trial in trials), len(trials))
    works = any(trial.state in _WORKING for trial in counted)
    if not works and _show_a_fault(study, opening, trials, 0):
        return f"Its first {len(opening)} trials all failed."
    if _show_a_fault(study, failed, trials, planned / 4):
        return (
            f"{count(len(failed), 'trial')} of {planned} failed, and max_failed_trials is not set."
        )
    if len(trials) >= planned and all(trial.state is TrialState.FAILED for trial in trials):
        return "Every trial failed."
    return None


def _show_a_fault(
    study: Study, failed: Sequence[Trial], trials: Collection[Trial], enough: float
) -> bool:
    """Return whether enough of these failures cannot be put down to their parameters."""

    def are_enough(endings: Sequence[Ending]) -> bool:
        # One bad point fails in every repeat, and says nothing of the others.
        return len(endings) >= enough and len({one.point for one in endings}) >= FEWEST_CRASHES

    rest = [*map(Ending.of, failed)]
    if not are_enough(rest):
        return False
    endings = [*map(Ending.of, trials)]
    regions = [one for one in regions_of(study.space, endings) if one.evidence >= _LIKELY]
    rest = [one for one in rest if not (one.crashed and any(r.holds(one.params) for r in regions))]
    if not are_enough(rest):
        return False
    points = by_point(rest).values()
    return not (all(one.crashed for one in points) and _may_be_their_own(study, points, endings))


def _may_be_their_own(study: Study, crashes: Collection[Ending], endings: Sequence[Ending]) -> bool:
    """Return whether further trials could yet show that these crashes follow the parameters."""
    space, crashed = study.space, [one.params for one in crashes]
    survivors = [one for one in endings if one.state == "succeeded"]
    survived = [one.params for one in survivors]
    if survived and untried.keep_to_a_corner(space, crashed, survived):
        return True
    latest = max((one.point for one in survivors), default=-1)
    # Trials that were started together may all end before the first of another kind can.
    if sum(one.point > latest for one in crashes) >= MOST_CRASHES + (study.parallel or 1) - 1:
        return False
    if not survived:
        return bool(untried.untried(space, crashed))
    # A whole space is walked in order, so there any lasting fault sets its crashes apart.
    is_sampled = space.size is None or study.planned_points < space.size
    return is_sampled and untried.are_apart(space, crashed, survived)
