"""Trials that may not be launched again: excluded ones, and those that a revision left behind."""

from collections.abc import Sequence
from dataclasses import replace

from hpt_orchestrator.model.placeholders import ARGS, PARAMS
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Attempt, Trial, TrialState
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import listing

EXCLUDED = Reason(Cause.EXCLUDED, "It was excluded before it had finished.")


def _missing_values(study: Study, params: Params) -> list[str]:
    """Return the names that the script may now need, and that the trial has no value for."""
    space, known = study.space, params.keys()
    derived = (name for name, rule in space.derived.items() if rule.names <= known)
    return [*space.lacks(params), *(name for name in derived if name not in known)]


def _dropped_values(study: Study, params: Params) -> list[str]:
    """Return the trial's values that a command which names each parameter no longer names."""
    names, used = study.space.names, study.placeholders
    if used.isdisjoint(names) or not used.isdisjoint((ARGS, PARAMS)) or study.config:
        return []
    return [name for name in params if name not in names]


def why_left_behind(study: Study, params: Params) -> str | None:
    """Say why a launch under the revised study would not train the point with these values."""
    if study.lineage.version == 1:
        return None
    if missing := _missing_values(study, params):
        return f"It has no value for {listing(missing)}, which came later."
    if dropped := _dropped_values(study, params):
        return f"The study no longer passes on its value of {listing(dropped)}."
    return None


def why_retired(study: Study, trial: Trial) -> Reason | None:
    if trial.excluded:
        return EXCLUDED
    why = why_left_behind(study, trial.params)
    return Reason(Cause.REVISED, why) if why else None


def retired(study: Study, trial: Trial, now: float) -> Trial:
    """Given a trial with no job, end it if it would wait in vain. A later change may revive it."""
    if trial.state.ended or (reason := why_retired(study, trial)) is None:
        return trial
    if trial.state is TrialState.PAUSED:
        said = Reason(Cause.PRUNED, trial.reason.message if trial.reason else "")
        return replace(trial, state=TrialState.PRUNED, reason=said, end_time=now)
    return replace(trial, state=TrialState.STOPPED, reason=reason, end_time=now)


def pending(trial: Trial) -> Trial:
    return replace(trial, state=TrialState.PENDING, reason=None, failures=0, end_time=None)


def revived(study: Study, trial: Trial, attempts: Sequence[Attempt]) -> Trial:
    """Return an ended trial as it is to go on, if it was only cut short or left paused."""
    if why_retired(study, trial):
        return trial
    if trial.state is TrialState.STOPPED:
        by_user = trial.reason is not None and trial.reason.code is Cause.STOPPED
        return trial if by_user else pending(trial)
    was_paused = bool(attempts) and attempts[-1].paused_at is not None and not trial.discarded
    if trial.state is TrialState.PRUNED and was_paused and study.pruner and study.pruner.pause:
        reason = attempts[-1].reason
        return replace(trial, state=TrialState.PAUSED, reason=reason, end_time=None, waits=False)
    return trial
