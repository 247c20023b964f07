"""Results from elsewhere that a study starts from. They guide its sampler, and nothing else."""

from dataclasses import dataclass

from hpt_orchestrator.model.space import Params

MOST_PRIORS = 5_000
MOST_BYTES = 3 << 20
"""Of all a study's priors as JSON, so that they fit in one gRPC message beside the study."""


@dataclass(frozen=True)
class Prior:
    params: Params
    """By this study's names. A value may be missing, or lie outside the space."""
    values: tuple[float, ...]
    """A finite score for each objective."""
    source: int = 0
    """Its place in `warm_start`. Scores from two sources may be on different scales."""
    trained: float = 1.0
    """The share of a full training that the scores are from: less for a pruned trial."""


def share_trained(step: float | None, last: float | None) -> float:
    """Return `trained` for a trial pruned at `step`, where a full one ends at `last`."""
    if step is None or last is None or last <= 0:
        return 0.5  # The source does not say.
    return min(max(step, 0.5) / last, 0.99)  # Steps may count from 0.
