"""What StudyService works out from a study's records, rather than just reads."""

import json
from collections.abc import Sequence

from hpt_orchestrator.api import paging
from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.model import dimensions, ranking, thinning
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.store.snapshot import Snapshot

_DEFAULT_STEPS = 400
_FEWEST_POINTS = 8
_BEATEN = (Cause.PRUNED, Cause.PAUSED, Cause.NOT_FINITE)


def curves(snapshot: Snapshot, request: pb.GetCurvesRequest) -> list[pb.Curve]:
    most = request.max_steps or _DEFAULT_STEPS
    if not thinning.FEWEST_STEPS <= most <= paging.LARGEST_SIZE:
        raise InputError(
            f"max_steps must be from {thinning.FEWEST_STEPS} to {paging.LARGEST_SIZE}, "
            f"but it is {most}."
        )
    if len(request.sources) > paging.MOST_CURVES:
        raise InputError(f"Ask for at most {paging.MOST_CURVES} curves at a time.")
    if "\0" in request.metric:  # PostgreSQL refuses to look for it.
        raise InputError("A metric's name cannot hold a NUL character.")
    study = snapshot.study(request.study).id
    found = []
    for source in request.sources:
        whole = thinning.band(
            [snapshot.curve(study, n, request.metric, source.first_step) for n in source.trials]
        )
        kept, several = thinning.thin(whole, most), len(source.trials) > 1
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


def importances(study: Study, trials: Sequence[Trial]) -> dict[str, float]:
    searched = dimensions.searched(json.loads(study.long_form))
    scored, beaten = [], []
    for result in ranking.results(trials, len(study.space.repeats)):
        first = result.trials[0]
        if result.values and study.objectives:
            scored.append((first.params, ranking.losses(study.objectives, result.values)[0]))
        elif first.reason is not None and first.reason.code in _BEATEN:
            beaten.append(first.params)
    all_alike = not beaten and len({loss for _, loss in scored}) == 1
    if not searched or len(scored) < 2 or len(scored) + len(beaten) < _FEWEST_POINTS or all_alike:
        return {}
    from hpt_orchestrator.search.importances import importances as weigh

    return weigh(searched, scored, beaten)
