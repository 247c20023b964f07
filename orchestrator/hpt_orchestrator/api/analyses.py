"""What StudyService works out from a study's records, rather than just reads."""

from collections.abc import Iterator

from hpt_orchestrator.api import pages
from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.model import curve_buckets, pruning_risk
from hpt_orchestrator.model.curve import Series
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.records import TrialState
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.search.schedulers import SCHEDULERS
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Store

_DEFAULT_STEPS = 400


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


def importances(store: Store, study_id: int, study: Study) -> dict[str, float]:
    """Each read has its own snapshot, so that none is held open while the model is fitted."""
    from hpt_orchestrator.search.importances import shares  # It needs NumPy.

    def read(trial: int, step: int) -> Series:
        with store.snapshot() as snapshot:
            return snapshot.start_of_curve(study_id, trial, study.objectives[0].metric, step)

    with store.snapshot() as snapshot:
        trials = snapshot.trials(study_id)
    return shares.importances(study, trials, read)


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
