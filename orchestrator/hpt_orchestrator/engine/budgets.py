"""When a study has reached its target or used up a budget."""

from collections.abc import Mapping, Sequence

from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import Attempt, Trial
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count, listing, short


def target_reached(study: Study, results: Sequence[Result[Trial]]) -> Reason | None:
    """One point must reach every target that is stated, with its mean if it has repeats."""
    aims = [(at, one) for at, one in enumerate(study.objectives) if one.target is not None]
    for result in results if aims else ():
        if result.complete and all(one.is_reached(result.values[at]) for at, one in aims):
            who = f"Trial {result.trials[0].number}"
            who = f"Point {result.point}" if result.repeats > 1 else who
            targets = listing(one.target for _, one in aims)
            return Reason(Cause.TARGET_REACHED, f"{who} reached the target of {targets}.")
    return None


def no_progress(
    study: Study, results: Sequence[Result[Trial]], attempts: Mapping[int, Sequence[Attempt]]
) -> Reason | None:
    """Progress is a new best point, or with several objectives a new one on the Pareto front."""
    patience = study.budget.patience
    if patience is None:
        return None

    def rested(result: Result[Trial]) -> float:
        ends = (a.end_time or 0 for trial in result.trials for a in attempts.get(trial.number, ()))
        return max(ends, default=0)

    leaders = ranking.front(study.objectives, (result for result in results if result.complete))
    if not leaders:
        return None
    # To equal the best is no progress, so of equal points the earliest counts.
    since = max({r.values: rested(r) for r in sorted(leaders, key=rested, reverse=True)}.values())
    tried = (result for result in results if result.state in ("succeeded", "pruned", "paused"))
    if sum(rested(result) > since for result in tried) < patience:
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
