"""What an editor says of each key. A block inherits the keys of its bases."""

from collections.abc import Mapping

from hpt_orchestrator.formats.native import algorithms

_STARTUP = {"n_startup_trials": "How many points are drawn at random first."}
_INTERVAL = {"interval_steps": "Judge only every so many steps."}
_PAUSE = {"pause": "Pause a trial that is behind, and resume it if it earns promotion."}

MEANINGS: Mapping[type, Mapping[str, str]] = {
    algorithms.Tpe: {
        **_STARTUP,
        "n_ei_candidates": "How many candidates each point is chosen from.",
        "multivariate": "Model the parameters jointly.",
        "group": "Model conditional parameters jointly, in the groups in which they occur.",
        "constant_liar": "Steer away from points that are still running.",
    },
    algorithms.CmaEs: {
        **_STARTUP,
        "popsize": "Points in a generation.",
        "sigma0": "The first standard deviation.",
        "consider_pruned_trials": "Learn from pruned trials too.",
        "use_separable_cma": "A diagonal covariance, for many parameters.",
        "with_margin": "CMA-ES with margin, for stepped parameters.",
        "lr_adapt": "Adapt its learning rate, for noisy objectives.",
    },
    algorithms.Gp: {**_STARTUP, "deterministic_objective": "Assume that scores have no noise."},
    algorithms.Qmc: {"qmc_type": "Which sequence.", "scramble": "Randomise the sequence."},
    algorithms.Nsga2: {
        "population_size": "Points in a generation.",
        "mutation_prob": "The chance that a parameter is drawn anew.",
        "crossover_prob": "The chance that a child has two parents.",
        "swapping_prob": "The chance that a crossover swaps a parameter.",
    },
    algorithms.Steps: {
        "min_step": "The first step that is judged, in the script's own steps.",
        "max_step": "The step at which training is complete. No trial is pruned from there on.",
    },
    algorithms.Hyperband: {
        "reduction_factor": "One in so many trials passes each rung.",
        "bootstrap_count": "How many trials must reach a rung before any passes it.",
    },
    algorithms.Asha: {**_PAUSE, "min_early_stopping_rate": "How many rungs are skipped at first."},
    algorithms.Auto: _PAUSE,
    algorithms.Median: {
        "n_startup_trials": "Nothing is pruned until this many trials have succeeded.",
        "n_min_trials": "How many trials must have reached a step before it is judged.",
        **_INTERVAL,
    },
    algorithms.Threshold: {
        "lower": "Prune a trial that reports less.",
        "upper": "Prune a trial that reports more.",
        **_INTERVAL,
    },
}
