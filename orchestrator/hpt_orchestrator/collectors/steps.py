"""Tells a field called `step` that counts through a training from one that does not."""

import math
from collections.abc import Iterator, Sequence

from hpt_orchestrator.collectors.found import MOST_NAMES, Found, as_step, is_name
from hpt_orchestrator.model.patterns import STEP


class Steps:
    """A step that decreases is counting batches within an epoch. Used as is, it would overwrite
    earlier values, so from then on the metric's reports are counted instead.
    """

    def __init__(self) -> None:
        self._highest: dict[str, float] = {}

    def apply(self, fields: Sequence[Found]) -> Iterator[Found]:
        """Yield one line's metrics, with the step that stands among them."""
        step = next((as_step(field.value) for field in fields if field.name == STEP), None)
        for field in fields:
            if field.name != STEP and is_name(field.name):
                yield field._replace(step=self._checked(field.name, step))

    def _checked(self, name: str, step: int | None) -> int | None:
        if step is None or (name not in self._highest and len(self._highest) >= MOST_NAMES):
            return step
        went_back = step < self._highest.get(name, 0)
        self._highest[name] = math.inf if went_back else step
        return None if went_back else step
