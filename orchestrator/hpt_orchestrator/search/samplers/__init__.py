"""The samplers, by the names that a study file uses."""

import importlib.util

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Sampler
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.search.samplers import objects, optuna_samplers
from hpt_orchestrator.search.samplers.interface import SamplerKind

SAMPLERS: dict[str, SamplerKind] = {
    "auto": SamplerKind(optuna_samplers.RANDOM.build, forecasts=True),
    "tpe": optuna_samplers.TPE,
    "grid": optuna_samplers.GRID,
    "random": optuna_samplers.RANDOM,
    "cmaes": optuna_samplers.CMAES,
    "gp": optuna_samplers.GP,
    "qmc": optuna_samplers.QMC,
    "nsga2": optuna_samplers.NSGA2,
    objects.NAME: objects.OBJECT,
}


def kind_of(sampler: Sampler) -> SamplerKind:
    if sampler.name not in SAMPLERS:
        raise InputError(
            f"sampler: this hpt has no {sampler.name}. "
            f"Upgrade it, or use {listing(SAMPLERS, 'or')}."
        )
    return SAMPLERS[sampler.name]


def check_installed(sampler: Sampler) -> None:
    if kind_of(sampler).is_object:
        objects.check_held(sampler)
    missing = [name for name in kind_of(sampler).packages if not importlib.util.find_spec(name)]
    if missing:
        raise InputError(
            f"sampler: {sampler.name} needs more packages where hpt runs. "
            f"Run: pip install {' '.join(missing)}"
        )
