"""Optuna's NSGA-II, for a study whose finished trials can be withdrawn."""

import optuna
from optuna.trial import FrozenTrial, TrialState


# The keys of its stored notes come from the class's name.
class NSGAIISampler(optuna.samplers.NSGAIISampler):
    def get_parent_population(self, study: optuna.Study, generation: int) -> list[FrozenTrial]:
        """Leave out parents that were excluded or run again since. A child needs two."""
        chosen = super().get_parent_population(study, generation)
        parents = [trial for trial in chosen if trial.state is TrialState.COMPLETE]
        return parents if len(parents) > 1 else []
