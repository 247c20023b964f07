"""Our parameters as Optuna's distributions.

Optuna is given a choice's position, not its value: it cannot hold a list, and takes true for 1.
"""

from typing import Any

from optuna import distributions
from optuna.distributions import BaseDistribution

from hpt_orchestrator.model.space import Choices, Range


def distribution(domain: Range | Choices) -> BaseDistribution:
    if isinstance(domain, Choices):
        return distributions.CategoricalDistribution(range(domain.size))
    high = domain.snap(domain.max)
    if domain.type == "int":
        return distributions.IntDistribution(
            int(domain.min), high, bool(domain.log), int(domain.step or 1)
        )
    return distributions.FloatDistribution(domain.min, high, bool(domain.log), domain.step)


def to_optuna(domain: Range | Choices, value: Any) -> Any:
    return domain.index(value) if isinstance(domain, Choices) else domain.mirror(value)


def from_optuna(domain: Range | Choices, value: Any) -> Any:
    if isinstance(domain, Choices):
        return domain.value_at(int(value))
    return domain.snap(domain.mirror(float(value)))
