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
            int(domain.min), high, domain.log, int(domain.step or 1)
        )
    return distributions.FloatDistribution(domain.min, high, domain.log, domain.step)


def to_optuna(domain: Range | Choices, value: Any) -> Any:
    return domain.index(value) if isinstance(domain, Choices) else value


def from_optuna(domain: Range | Choices, value: Any) -> Any:
    return domain.value_at(int(value)) if isinstance(domain, Choices) else domain.snap(float(value))
