"""How much each parameter matters, by Optuna's PED-ANOVA, which needs no scikit-learn."""

import contextlib
import warnings
from collections.abc import Sequence

import optuna
from optuna.importance import PedAnovaImportanceEvaluator

from hpt_orchestrator.model.dimensions import Dimensions
from hpt_orchestrator.model.space import Params
from hpt_orchestrator.search.distributions import distribution, to_optuna

_FEWEST_GOOD = 5
"""What Optuna asks for, to steady its estimate."""

# Small studies trigger these warnings, and catch_warnings is not thread-safe.
warnings.filterwarnings("ignore", "Some regimes for parameter|Target and region quantiles")


def importances(
    dimensions: Dimensions, standings: Sequence[tuple[Params, tuple[float, ...]]]
) -> dict[str, float]:
    """Return importances that sum to 1. Lower standings are better, and only their order counts."""
    ranks = {one: rank for rank, one in enumerate(sorted({one for _, one in standings}))}
    points = [(params, ranks[standing]) for params, standing in standings]
    distributions = {name: distribution(domain) for name, domain in dimensions.items()}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler())
    for params, rank in points:
        values = {}
        for name, domain in dimensions.items():
            # It may be inactive, or have been added by a revision.
            with contextlib.suppress(LookupError):
                values[name] = to_optuna(domain, domain.find(params[name]))
        own = {name: distributions[name] for name in values}
        study.add_trial(optuna.trial.create_trial(value=rank, params=values, distributions=own))
    good = min(max(len(points) / 10, _FEWEST_GOOD), len(points) / 3)
    # If the top quantile reached into a tie for last place, it would include every point.
    good = min(good, sum(rank < len(ranks) - 1 for _, rank in points) - 0.5)
    evaluator = PedAnovaImportanceEvaluator(target_quantile=good / len(points))
    return optuna.importance.get_param_importances(study, evaluator=evaluator)
