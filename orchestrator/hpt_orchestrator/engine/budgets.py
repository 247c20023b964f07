"""When a study has reached its target or used up a budget."""

from collections.abc import Iterable

from hpt_orchestrator.model.errors import ConflictError
from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count, listing, short
from hpt_orchestrator.search.schedulers import SCHEDULERS


def target_reached(study: Study, result: Result[Trial]) -> Reason | None:
    """A complete point must reach every target that is stated, with its mean if it has repeats."""
    aims = [(at, one) for at, one in enumerate(study.objectives) if one.target is not None]
    if not aims or not all(one.is_reached(result.values[at]) for at, one in aims):
        return None
    who = result.label.capitalize()
    targets = listing(one.target for _, one in aims)
    return Reason(Cause.TARGET_REACHED, f"{who} reached the target of {targets}.")


def no_progress(study: Study, points_since_progress: int) -> Reason | None:
    patience = study.budget.patience
    if patience is None or points_since_progress < patience:
        return None
    return Reason(
        Cause.NO_PROGRESS,
        f"{count(patience, 'point')} in a row brought no progress. Raise budget.patience to go on.",
    )


def gpu_hours_spent(study: Study, seconds_run: float) -> Reason | None:
    limit = study.budget.gpu_hours
    if limit is None or seconds_run * study.gpus_per_trial / 3600 < limit:
        return None
    return Reason(
        Cause.BUDGET_SPENT, f"It spent its budget.gpu_hours of {short(limit)}. Raise that to go on."
    )


def promises_a_result(study: Study) -> bool:
    """Return whether the study may not end before some trial is fully trained."""
    pruner = study.pruner
    kind = SCHEDULERS.get(pruner.name) if pruner else None
    return pruner is not None and (pruner.pause or (kind is not None and kind.promises_a_result))


def stops_a_retry(study: Study, trials: Iterable[Trial], seconds_run: float) -> Reason | None:
    """A failed trial that the budget would stop at once would only lose its reason."""
    has_result = any(t.state is TrialState.SUCCEEDED and not t.excluded for t in trials)
    may_overspend = promises_a_result(study) and not has_result
    return None if may_overspend else gpu_hours_spent(study, seconds_run)


def refuse_rerun(study: Study, spent: Reason | None) -> None:
    if spent is not None:
        raise ConflictError(f"Study {study.name} can run no trial again. {spent.message}")
