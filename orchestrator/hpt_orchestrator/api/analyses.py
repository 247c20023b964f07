"""What StudyService works out from a study's records, rather than just reads."""

import math
from collections.abc import Iterator, Sequence

from hpt_orchestrator.api import pages
from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.model import curve_buckets, dimensions, extents, pruning_risk, ranking
from hpt_orchestrator.model.curve import Series
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.schedulers import SCHEDULERS
from hpt_orchestrator.store.snapshot import Snapshot

_DEFAULT_STEPS = 400
_FEWEST_POINTS = 8
_BEATEN = (Cause.PRUNED, Cause.PAUSED, Cause.NOT_FINITE)


def check_metric_name(name: str) -> None:
    if "\0" in name:  # PostgreSQL rejects a query that contains NUL.
        raise InputError("A metric's name cannot hold a NUL character.")


def whole_curves(
    snapshot: Snapshot, study: int, trial: int, metric: str
) -> Iterator[pb.ReadCurvesResponse]:
    """Yield a trial's curves, or only the named one, in messages small enough for any client."""
    for name in [metric] if metric else snapshot.metric_names(study, trial):
        series = snapshot.curve(study, trial, name)
        for at in range(0, len(series), pages.LARGEST_SIZE):
            piece = slice(at, at + pages.LARGEST_SIZE)
            yield pb.ReadCurvesResponse(
                trial=trial,
                metric=name,
                steps=series.steps[piece],
                values=series.numbers[piece],
                attempts=series.attempts[piece],
            )


def curves(snapshot: Snapshot, request: pb.GetCurvesRequest) -> list[pb.Curve]:
    most = request.max_steps or _DEFAULT_STEPS
    if not curve_buckets.FEWEST_STEPS <= most <= pages.LARGEST_SIZE:
        raise InputError(
            f"max_steps must be from {curve_buckets.FEWEST_STEPS} to {pages.LARGEST_SIZE}, "
            f"but it is {most}."
        )
    if len(request.sources) > pages.MOST_CURVES:
        raise InputError(f"Ask for at most {pages.MOST_CURVES} curves at a time.")
    check_metric_name(request.metric)
    study = snapshot.study(request.study).id
    found = []
    for source in request.sources:
        first = source.first_step
        each = (snapshot.curve(study, trial, request.metric, first) for trial in source.trials)
        whole = curve_buckets.band([series.from_step(first) for series in each])
        kept, several = curve_buckets.thin(whole, most), len(source.trials) > 1
        found.append(
            pb.Curve(
                steps=kept.steps,
                values=kept.means,
                lows=kept.lows if several else (),
                highs=kept.highs if several else (),
                thinned=kept is not whole,
            )
        )
    return found


def _standing(study: Study, result: ranking.Result[Trial]) -> tuple[float, ...] | None:
    """Rank points as TPE does: by score, then pruned ones by last step, then diverged ones.

    Leaving out the last two would hide the importance of the parameter that made them fail.
    """
    if result.values:
        return 0, ranking.losses(study.objectives, result.values)[0]
    first = result.trials[0]
    if first.excluded or first.reason is None or first.reason.code not in _BEATEN:
        return None
    if first.value is None or not math.isfinite(first.value):
        return (2,)
    return 1, -(first.summary.last_step or 0), ranking.losses(study.objectives, first.values)[0]


def importances(study: Study, trials: Sequence[Trial]) -> dict[str, float]:
    searched = dimensions.searched(study.space)
    if not searched or not study.objectives:
        return {}
    results = ranking.results(trials, len(study.space.repeats))
    points = [(r.trials[0].params, standing) for r in results if (standing := _standing(study, r))]
    if len(points) < _FEWEST_POINTS or len({standing for _, standing in points}) == 1:
        return {}
    from hpt_orchestrator.search.importances import importances as weigh

    # A point outside the present range tells of its parameter too.
    spanned = extents.spanned(study.space, (params for params, _ in points))
    return weigh({name: spanned[name] for name in searched}, points)


def risk_of_pruning(snapshot: Snapshot, study_id: int, study: Study) -> pb.PruningRisk | None:
    def read(trial: int, step: int) -> Series:
        return snapshot.start_of_curve(study_id, trial, study.objectives[0].metric, step)

    if not snapshot.trial_counts(study_id)[TrialState.PRUNED]:
        return None
    risk = pruning_risk.assess(study, snapshot.trials(study_id), read)
    if risk is None:
        return None
    pruner = study.pruner.name if study.pruner else ""
    is_trusting = pruner in SCHEDULERS and SCHEDULERS[pruner].trusts_early_ranks
    return pb.PruningRisk(
        step=risk.step,
        finished=risk.finished,
        agreement=risk.final.share if risk.final else None,
        winner_rank=next(iter(risk.ranks), None),
        ranked=risk.ranked,
        message=pruning_risk.describe(study, risk),
        warning=pruning_risk.warning(pruner, risk) if is_trusting else "",
    )
