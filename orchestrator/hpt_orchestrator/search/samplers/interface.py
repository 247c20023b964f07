"""A row of the table of samplers. Reading a study file imports it, so Optuna is imported late."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from hpt_orchestrator.spec.document import Document
from hpt_orchestrator.spec.fields import Block

if TYPE_CHECKING:
    from optuna.samplers import BaseSampler

Build = Callable[[Mapping[str, Any], int, int], "BaseSampler"]
"""Takes the options, the study's seed and the draw's. Each draw gets a new sampler."""


class SamplerOptions(Block):
    called_elsewhere: ClassVar[dict[str, str]] = {"seed": "seed, at the top of the file"}

    def checked(self, document: Document) -> dict[str, Any]:
        """Return the options to store, or raise the document's error if they do not go together."""
        return self.model_dump(exclude_none=True)


@dataclass(frozen=True)
class SamplerKind:
    build: Build
    options: type[SamplerOptions] = SamplerOptions
    learns: bool = True
    """It needs an objective."""
    takes_several_objectives: bool = True
    ranks_pruned_last: bool = False
    """It takes a pruned trial with no curve for the worst, and needs no value for it."""
    has_generations: bool = False
    """What it has once made of a generation's results is final."""
    forecasts: bool = False
    """hpt's own model draws its points. `build` serves when that has none to offer."""
    walks_grid: bool = False
    start_option: str | None = None
    """The option that takes the values around which it begins."""
    is_object: bool = False
    """A Python program has passed it, and `build` is not used."""
    packages: tuple[str, ...] = ()
    """What it needs beyond hpt's own dependencies."""
