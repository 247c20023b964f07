"""`sampler` and `pruner`. Options keep Optuna's names, and only those that are data are offered."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import AliasChoices, Field

from hpt_orchestrator.model.study import Pruner, Sampler
from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.spec.document import Document, shown
from hpt_orchestrator.spec.fields import Block, Count, Real, Whole, one_of

Probability = Annotated[Real, Field(ge=0, le=1)]
AtLeastTwo = Annotated[Count, Field(ge=2)]


class NoOptions(Block):
    called_elsewhere: ClassVar[dict[str, str]] = {"seed": "seed, at the top of the file"}


class Tpe(NoOptions):
    n_startup_trials: Whole | None = None
    n_ei_candidates: Annotated[Count, Field(le=10_000)] | None = None
    multivariate: bool | None = None
    group: bool | None = None
    constant_liar: bool | None = None


class CmaEs(NoOptions):
    n_startup_trials: Whole | None = None
    popsize: Annotated[Count, Field(ge=4, le=10_000)] | None = None
    sigma0: Annotated[Real, Field(gt=0)] | None = None
    consider_pruned_trials: bool | None = None
    use_separable_cma: bool | None = None
    with_margin: bool | None = None
    lr_adapt: bool | None = None


class Gp(NoOptions):
    n_startup_trials: Whole | None = None
    deterministic_objective: bool | None = None


class Qmc(NoOptions):
    qmc_type: Annotated[str, one_of("sobol", "halton")] | None = None
    scramble: bool | None = None


class Nsga2(NoOptions):
    population_size: AtLeastTwo | None = None
    mutation_prob: Probability | None = None
    crossover_prob: Probability | None = None
    swapping_prob: Probability | None = None


class Steps(Block):
    called_elsewhere: ClassVar[dict[str, str]] = {
        "grace_period": "min_step",
        "min_iter": "min_step",
        "max_t": "max_step",
        "max_iter": "max_step",
        "eta": "reduction_factor",
    }

    min_step: Whole | None = Field(
        None, validation_alias=AliasChoices("min_step", "min_resource", "n_warmup_steps")
    )
    max_step: Annotated[Whole, Field(ge=1)] | None = Field(
        None, validation_alias=AliasChoices("max_step", "max_resource")
    )


class Hyperband(Steps):
    reduction_factor: AtLeastTwo = 3
    bootstrap_count: Whole | None = None


class Asha(Hyperband):
    pause: bool | None = None
    min_early_stopping_rate: Annotated[Whole, Field(le=62)] | None = None


class Auto(Steps):
    pause: bool | None = None


class Median(Steps):
    n_startup_trials: Whole | None = None
    n_min_trials: Count | None = None
    interval_steps: Count | None = None


class Threshold(Steps):
    lower: Real | None = None
    upper: Real | None = None
    interval_steps: Count | None = None


_CALLED_ELSEWHERE = {"bayes": "gp", "bayesian": "gp", "sobol": "qmc", "halving": "asha"}
SAMPLERS: Mapping[str, type[Block]] = {
    "tpe": Tpe,
    "grid": NoOptions,
    "random": NoOptions,
    "cmaes": CmaEs,
    "gp": Gp,
    "qmc": Qmc,
    "nsga2": Nsga2,
}
PRUNERS: Mapping[str, type[Block]] = {
    "asha": Asha,
    "median": Median,
    "hyperband": Hyperband,
    "threshold": Threshold,
    "auto": Auto,
}


def _read(
    document: Document, key: str, value: Any, known: Mapping[str, type[Block]]
) -> tuple[str, dict[str, Any]]:
    options = dict(value) if isinstance(value, dict) else {"name": value}
    if "name" not in options:
        raise document.error((key,), f"needs a name, as in {{name: {next(iter(known))}}}.")
    given = options.pop("name")
    name = str(given).lower()
    if name in _CALLED_ELSEWHERE and _CALLED_ELSEWHERE[name] in known:
        raise document.error(
            (key,), f"{name} is not known. Did you mean {_CALLED_ELSEWHERE[name]}?"
        )
    if name not in known:
        raise document.error((key,), f"{shown(given)} is not known.{did_you_mean(name, known)}")
    return name, document.parse(known[name], (key,), options).model_dump(exclude_none=True)


def read_sampler(document: Document, value: Any, objectives: int) -> Sampler:
    name, options = _read(document, "sampler", value, SAMPLERS)
    if objectives > 1 and name == "cmaes":
        raise document.error(
            ("sampler",),
            f"cmaes takes one objective, but there are {objectives}. Use tpe or nsga2.",
        )
    if options.get("group") and not options.setdefault("multivariate", True):
        raise document.error(("sampler", "group"), "needs multivariate: true.")
    variants = [key for key in ("use_separable_cma", "with_margin", "lr_adapt") if options.get(key)]
    if len(variants) > 1:
        raise document.error(("sampler", variants[1]), f"excludes {variants[0]}. Remove one.")
    return Sampler(name, options)


def read_pruner(document: Document, value: Any, objectives: int) -> Pruner | None:
    if value in (None, False, "none"):
        return None
    name, options = _read(document, "pruner", value, PRUNERS)
    first, last = options.pop("min_step", None), options.pop("max_step", None)
    if objectives > 1 and name not in ("asha", "auto"):
        raise document.error(
            ("pruner",),
            f"{name} takes one objective, but there are {objectives}. Use auto or asha.",
        )
    if first == 0 and (name == "auto" or "reduction_factor" in options):
        raise document.error(
            ("pruner", "min_step"), f"{name} multiplies it, so it must be 1 or more, but it is 0."
        )
    if first is not None and last is not None and first >= last:
        raise document.error(
            ("pruner", "min_step"), f"is {first}, which leaves nothing before max_step {last}."
        )
    if name == "threshold":
        if "lower" not in options and "upper" not in options:
            raise document.error(
                ("pruner",), "threshold needs lower or upper, as in {name: threshold, lower: 0.5}."
            )
        if options.get("lower", -float("inf")) > options.get("upper", float("inf")):
            raise document.error(("pruner", "lower"), "is above upper. Swap them.")
    pause = options.pop("pause", False)
    return Pruner(name, first, last, options, pause)
