"""Optuna's samplers, by the names that a study file uses."""

import importlib.util
import warnings
from collections.abc import Callable, Mapping

import optuna
from optuna import samplers

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Sampler

# Optuna's advice is about code that our users do not write.
optuna.logging.set_verbosity(optuna.logging.ERROR)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
warnings.filterwarnings("ignore", "Clip non-finite values")
warnings.filterwarnings("ignore", category=FutureWarning, module=r"hpt_orchestrator\.search")
warnings.filterwarnings("ignore", category=UserWarning, module=r"hpt_orchestrator\.search")

_SAMPLERS: Mapping[str, Callable[..., samplers.BaseSampler]] = {
    "tpe": samplers.TPESampler,
    "random": samplers.RandomSampler,
    # We walk the grid ourselves, since Optuna's holds it in memory and knows no conditions.
    "grid": samplers.RandomSampler,
    "cmaes": samplers.CmaEsSampler,
    "gp": samplers.GPSampler,
    "qmc": samplers.QMCSampler,
    "nsga2": samplers.NSGAIISampler,
}
_NEEDS = {"gp": ("scipy", "torch"), "qmc": ("scipy",)}


def check_installed(sampler: Sampler) -> None:
    missing = [name for name in _NEEDS.get(sampler.name, ()) if not importlib.util.find_spec(name)]
    if missing:
        raise InputError(
            f"sampler: {sampler.name} needs more packages where hpt runs. "
            f"Run: pip install {' '.join(missing)}"
        )


def build_sampler(sampler: Sampler, study_seed: int, draw_seed: int) -> samplers.BaseSampler:
    if sampler.name == "qmc":
        # Its seed chooses the sequence, so it stays the same for the whole study.
        return samplers.QMCSampler(
            seed=study_seed,
            independent_sampler=samplers.RandomSampler(draw_seed),
            **sampler.options,
        )
    return _SAMPLERS[sampler.name](seed=draw_seed, **sampler.options)
