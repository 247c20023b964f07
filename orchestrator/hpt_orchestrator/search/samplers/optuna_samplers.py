"""Optuna's samplers. Options keep Optuna's names, and only those that are data are offered."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from hpt_orchestrator.search.samplers.interface import Build, SamplerKind, SamplerOptions
from hpt_orchestrator.spec.document import Document
from hpt_orchestrator.spec.fields import Count, Real, Whole, one_of

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

Probability = Annotated[Real, Field(ge=0, le=1)]
Startup = Annotated[Whole | None, Field(description="How many points are drawn at random first.")]


class Tpe(SamplerOptions):
    n_startup_trials: Startup = None
    n_ei_candidates: Annotated[Count, Field(le=10_000)] | None = Field(
        None, description="How many candidates each point is chosen from."
    )
    multivariate: bool | None = Field(None, description="Model the parameters jointly.")
    group: bool | None = Field(
        None, description="Model conditional parameters jointly, in the groups in which they occur."
    )
    constant_liar: bool | None = Field(
        None, description="Steer away from points that are still running."
    )

    def checked(self, document: Document) -> dict[str, Any]:
        options = super().checked(document)
        if self.group and not options.setdefault("multivariate", True):
            raise document.error(("sampler", "group"), "needs multivariate: true.")
        return options


class CmaEs(SamplerOptions):
    n_startup_trials: Startup = None
    popsize: Annotated[Count, Field(ge=4, le=10_000)] | None = Field(
        None, description="Points in a generation."
    )
    sigma0: Annotated[Real, Field(gt=0)] | None = Field(
        None, description="The first standard deviation."
    )
    consider_pruned_trials: bool | None = Field(None, description="Learn from pruned trials too.")
    use_separable_cma: bool | None = Field(
        None, description="A diagonal covariance, for many parameters."
    )
    with_margin: bool | None = Field(
        None, description="CMA-ES with margin, for stepped parameters."
    )
    lr_adapt: bool | None = Field(
        None, description="Adapt its learning rate, for noisy objectives."
    )

    def checked(self, document: Document) -> dict[str, Any]:
        options = super().checked(document)
        chosen = [
            key for key in ("use_separable_cma", "with_margin", "lr_adapt") if options.get(key)
        ]
        if len(chosen) > 1:
            raise document.error(("sampler", chosen[1]), f"excludes {chosen[0]}. Remove one.")
        return options


class Gp(SamplerOptions):
    n_startup_trials: Startup = None
    deterministic_objective: bool | None = Field(
        None, description="Assume that scores have no noise."
    )


class Qmc(SamplerOptions):
    qmc_type: Annotated[str, one_of("sobol", "halton")] | None = Field(
        None, description="Which sequence."
    )
    scramble: bool | None = Field(None, description="Randomise the sequence.")


class Nsga2(SamplerOptions):
    population_size: Annotated[Count, Field(ge=2)] | None = Field(
        None, description="Points in a generation."
    )
    mutation_prob: Probability | None = Field(
        None, description="The chance that a parameter is drawn anew."
    )
    crossover_prob: Probability | None = Field(
        None, description="The chance that a child has two parents."
    )
    swapping_prob: Probability | None = Field(
        None, description="The chance that a crossover swaps a parameter."
    )


def _optunas(name: str) -> Build:
    def build(options: Mapping[str, Any], study_seed: int, draw_seed: int) -> "BaseSampler":
        from optuna import samplers

        sampler: BaseSampler = getattr(samplers, name)(seed=draw_seed, **options)
        return sampler

    return build


def _qmc(options: Mapping[str, Any], study_seed: int, draw_seed: int) -> "BaseSampler":
    from optuna.samplers import QMCSampler, RandomSampler

    # Its seed chooses the sequence, so it stays the same for the whole study.
    return QMCSampler(seed=study_seed, independent_sampler=RandomSampler(draw_seed), **options)


def _nsga2(options: Mapping[str, Any], study_seed: int, draw_seed: int) -> "BaseSampler":
    from hpt_orchestrator.search.samplers.nsga2 import NSGAIISampler

    return NSGAIISampler(seed=draw_seed, **options)


TPE = SamplerKind(_optunas("TPESampler"), Tpe, ranks_pruned_last=True)
RANDOM = SamplerKind(_optunas("RandomSampler"), learns=False)
# We walk the grid ourselves, since Optuna's holds it in memory and knows no conditions.
GRID = SamplerKind(RANDOM.build, learns=False, walks_grid=True)
CMAES = SamplerKind(
    _optunas("CmaEsSampler"),
    CmaEs,
    takes_several_objectives=False,
    has_generations=True,
    start_option="x0",
)
GP = SamplerKind(_optunas("GPSampler"), Gp, packages=("scipy", "torch"))
QMC = SamplerKind(_qmc, Qmc, learns=False, packages=("scipy",))
NSGA2 = SamplerKind(_nsga2, Nsga2, has_generations=True)
