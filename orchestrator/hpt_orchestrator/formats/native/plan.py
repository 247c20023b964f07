"""`sampler` and `trials`: how points are drawn, and how many."""

from typing import Any

from hpt_orchestrator.formats.native import algorithms
from hpt_orchestrator.model.errors import InputError, NoObjectiveError
from hpt_orchestrator.model.space import MOST_WALKED, Space
from hpt_orchestrator.model.study import Objective, Pruner, Sampler
from hpt_orchestrator.search.samplers import kind_of
from hpt_orchestrator.spec.document import Document

WHOLE_GRID_SIZE = 100


def read_plan(
    document: Document,
    stated: Any,
    trials: int | None,
    space: Space,
    objectives: tuple[Objective, ...],
    pruner: Pruner | None,
    left_open: bool,
) -> tuple[Sampler, int]:
    """Return the sampler and the number of trials. The default of each depends on the other."""
    size, objective = space.size, next(iter(objectives), None)
    small = size is not None and (size <= WHOLE_GRID_SIZE or space.is_list)
    if stated is not None:
        sampler = algorithms.read_sampler(document, stated, len(objectives))
    elif (
        objective is None or space.is_list or (small and (trials is None or trials >= (size or 0)))
    ):
        sampler = Sampler("grid")
    else:
        # The other pruners keep the sampler that they are known with, and so does a Pareto front
        # with no pruner, on which `auto` has not been measured.
        suits_auto = pruner.name == "auto" if pruner else len(objectives) == 1
        sampler = Sampler("auto" if suits_auto else "tpe")

    kind = kind_of(sampler)
    if kind.walks_grid and size is None:
        endless = next(p.name for p in space.parameters if p.domain.size is None)
        other_way = "choose another sampler" if objective else "add an objective or sampler: random"
        raise document.error(
            ("parameters", endless),
            f"is continuous, so it makes no grid. Give it a step or choices, or {other_way}.",
            InputError if objective else NoObjectiveError,
        )
    if kind.walks_grid and space.require and (space.span or 0) > MOST_WALKED:
        raise document.error(
            ("require",), f"cannot sift a grid of over {MOST_WALKED:,} points. Use sampler: random."
        )
    if objective is None and kind.learns:
        raise document.error(
            ("sampler",),
            f"{sampler.name} learns from an objective. Add one, or use random.",
            NoObjectiveError,
        )
    if trials is None and size is not None and (small or (stated and kind.walks_grid)):
        trials = min(size, 10**9)
    if trials is None and left_open:
        return sampler, 1
    if trials is None:
        extent = "has no end" if size is None else f"has {size:,} points"
        raise document.error(
            ("trials",), f"is missing, and the space {extent}. Add trials: 40, or pass --trials 40."
        )
    return sampler, trials
