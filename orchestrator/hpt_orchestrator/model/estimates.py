"""A mean over repeats, and how far it can be trusted."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

COLUMNS = ("mean", "std", "low", "high")

# Student's t at 97.5%, for 1 to 5 degrees of freedom. SciPy would add 100 MB to the install.
_FEW = (12.706205, 4.302653, 3.182446, 2.776445, 2.570582)


def t_quantile(freedom: int) -> float:
    """Return how many standard errors a 95% interval reaches each way."""
    if freedom <= len(_FEW):
        return _FEW[freedom - 1]
    # The Cornish-Fisher expansion, which from here on is within 0.0002.
    z = statistics.NormalDist().inv_cdf(0.975)
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


@dataclass(frozen=True)
class Estimate:
    mean: float
    count: int
    std: float | None = None
    """The sample's standard deviation. One value has none."""

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% confidence interval of the mean."""
        if self.std is None:
            return None
        reach = t_quantile(self.count - 1) * self.std / math.sqrt(self.count)
        return self.mean - reach, self.mean + reach

    @property
    def cells(self) -> dict[str, float | None]:
        """Its figures, by the names of their columns in a table."""
        figures = (self.mean, self.std, *(self.interval or (None, None)))
        return dict(zip(COLUMNS, figures, strict=True))


def estimate(values: Sequence[float]) -> Estimate | None:
    if not values:
        return None
    if not all(map(math.isfinite, values)):
        return Estimate(sum(values), len(values))
    mean = statistics.mean(values)  # Exact, so huge values do not overflow on the way.
    if len(values) == 1:
        return Estimate(mean, 1)
    spread = math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1)
    return Estimate(mean, len(values), spread)
