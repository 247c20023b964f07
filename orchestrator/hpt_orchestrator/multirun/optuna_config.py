"""Settings that were written for hydra-optuna-sweeper as ours, and its file of results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import did_you_mean, listing
from hpt_orchestrator.multirun.settings import TRIALS, Settings, is_grid
from hpt_orchestrator.multirun.spaces import Sweep
from hpt_orchestrator.search.samplers import SAMPLERS

_ONLY_OPTUNAS = ("storage", "max_failure_rate", "search_space", "custom_search_space")
_SAMPLERS = {
    "TPESampler": "tpe",
    "MOTPESampler": "tpe",  # Optuna has merged the two.
    "RandomSampler": "random",
    "CmaEsSampler": "cmaes",
    "NSGAIISampler": "nsga2",
    "GridSampler": "grid",
    "BruteForceSampler": "grid",
    "GPSampler": "gp",
    "QMCSampler": "qmc",
}
_RENAMED = {"n_ehvi_candidates": "n_ei_candidates"}
# Where that sweeper is installed it fills these in, so they say nothing of what the user wants.
_DEFAULTS = {
    "consider_prior": True,
    "prior_weight": 1.0,
    "consider_magic_clip": True,
    "consider_endpoints": False,
    "inc_popsize": 2,
}
_DISTRIBUTION_KEYS = ("type", "choices", "low", "high", "log", "step")


def is_replaced(config: DictConfig, loader: ConfigLoader) -> bool:
    """Return whether the app's defaults lists choose that sweeper, and the command line ours."""
    typed: Any = OmegaConf.to_container(config.hydra.overrides)
    lines = [*typed["hydra"], *typed["task"]]
    others = [line for line in lines if not line.lstrip("+~").startswith("hydra/sweeper")]
    try:
        found = loader.compute_defaults_list(config.hydra.job.config_name, others, RunMode.MULTIRUN)
    except MissingConfigException as error:  # It need not be installed.
        return error.missing_cfg_file == "hydra/sweeper/optuna"
    except HydraException:
        return False  # The lists need our sweeper, as when they choose its sampler.
    return bool(found.overrides.known_choices.get("hydra/sweeper") == "optuna")


def translate(settings: Settings, replaces_it: bool = False) -> tuple[Settings, list[str]]:
    """Return the settings in our terms, and a note for each that means something else here."""
    given, notes = dict(settings.sweeper), list[str]()
    if given["custom_search_space"]:
        raise InputError(
            "hydra.sweeper.custom_search_space: hpt needs the whole space before it starts, so it "
            "cannot call a function of an Optuna trial. State the ranges in hydra.sweeper.params, "
            "and set this to null."
        )
    sampler = given["sampler"]
    their_sampler = isinstance(sampler, dict) and "name" not in sampler
    their_keys = their_sampler or any(given[key] is not None for key in _ONLY_OPTUNAS)
    is_theirs = (their_keys or replaces_it) if given["optuna"] is None else given["optuna"]
    if their_sampler:
        given["sampler"] = _sampler(sampler, notes)
        given["seed"] = sampler.get("seed") if given["seed"] is None else given["seed"]
    if given["search_space"] and given["params"] is not None:
        notes.append(
            "hydra.sweeper.search_space is not used beside hydra.sweeper.params, as in the Optuna "
            "sweeper."
        )
    elif given["search_space"]:
        given["params"] = {key: _expression(key, one) for key, one in given["search_space"].items()}
    if given["storage"] is not None:  # Its URL may hold a password, so it is not shown.
        notes.append(
            "hydra.sweeper.storage is neither read nor written: hpt has its own store. "
            "`hpt export --format optuna` makes an Optuna storage of a study."
        )
    if not is_theirs:
        return replace(settings, sweeper=given), notes
    given["sampler"] = given["sampler"] or "tpe"
    given["n_trials"] = TRIALS if given["n_trials"] is None else given["n_trials"]
    # That sweeper's grid leaves out the end of a range, and its other samplers do not.
    with_ends, anew = not is_grid(given["sampler"]), given["storage"] is None
    return replace(settings, sweeper=given, starts_anew=anew, with_ends=with_ends), notes


def _sampler(given: Mapping[str, Any], notes: list[str]) -> dict[str, Any]:
    target = str(given.get("_target_", "optuna.samplers.TPESampler"))
    name = _SAMPLERS.get(target.rpartition(".")[2]) if target.startswith("optuna.") else None
    if name is None:
        raise InputError(
            f"hydra.sweeper.sampler._target_: hpt cannot use {target}. Of optuna.samplers it has "
            f"{listing(_SAMPLERS)}."
        )
    sampler, known = {"name": name}, SAMPLERS[name].options.model_fields
    for key, value in given.items():
        if value is None or key == "seed" or str(key).startswith(("_", "warn_")):
            continue
        if key == "constraints_func":
            raise InputError(
                "hydra.sweeper.sampler.constraints_func: hpt cannot call it, and without it a "
                "point that breaks it could win. Set it to null, and state a rule on the "
                "parameters in +hydra.sweeper.study.require."
            )
        if _RENAMED.get(key, key) in known:
            sampler[_RENAMED.get(key, key)] = value
        elif _DEFAULTS.get(key) != value:
            others = did_you_mean(str(key), known) if known else ""
            notes.append(f"hydra.sweeper.sampler.{key} has no effect on hpt's {name}.{others}")
    return sampler


def _expression(key: str, given: Any) -> str:
    """Return an entry of `search_space` as the sweep expression that means the same."""
    place = f"hydra.sweeper.search_space.{key}"
    kind = given.get("type") if isinstance(given, dict) else None
    if kind not in ("int", "float", "categorical"):
        raise InputError(f"{place}: needs a type, which is int, float or categorical.")
    for other in (other for other in given if other not in _DISTRIBUTION_KEYS):
        raise InputError(
            f"{place}.{other}: unknown key.{did_you_mean(str(other), _DISTRIBUTION_KEYS)}"
        )
    if kind == "categorical":
        choices = given.get("choices")
        if not (isinstance(choices, list) and choices):
            raise InputError(f"{place}.choices: must list the values, as in [a, b].")
        return ",".join("null" if one is None else str(one) for one in choices)
    number = int if kind == "int" else float
    try:
        ends = f"{number(given['low'])},{number(given['high'])}"
        if given.get("step") is not None and not given.get("log"):
            return f"range({ends},{number(given['step'])})"
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"{place}: needs numbers for low and high, and for any step.") from None
    interval = f"{kind}(interval({ends}))"
    return f"tag(log,{interval})" if given.get("log") else interval


def results(study: StudyView, trials: Sequence[TrialView], sweep: Sweep) -> dict[str, Any] | None:
    """Return what that sweeper writes to optimization_results.yaml, which scripts go on to read."""

    def params(trial: TrialView) -> dict[str, Any]:
        # A trial from before a revision may lack a key, or have another value for a constant.
        return {
            sweep.keys.get(name, name): value
            for name, value in study.point_params(trial).items()
            if sweep.forms.get(name) != {"value": value}
        }

    if study.best is None:
        return None
    if not study.objectives[1:]:
        return {"name": "optuna", "best_params": params(study.best), "best_value": study.best_value}
    front = ranking.front(study.objectives, study.results(trials))
    solutions = [{"params": params(one.trials[0]), "values": list(one.values)} for one in front]
    return {"name": "optuna", "solutions": solutions}
