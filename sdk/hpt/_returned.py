"""What a tuned function's return value adds to its reports. See docs/python.md."""

from __future__ import annotations

import math
import statistics
import sys
from typing import TYPE_CHECKING, Any, Callable, Mapping, Sequence

from hpt import _records
from hpt._arguments import as_name, as_value

if TYPE_CHECKING:
    from hpt._reporter import Reporter

_SCORES: dict[str, Sequence[Callable[[list[float]], float]]] = {
    "best": (min, max),
    "first": (lambda values: values[0],),
    "mean": (statistics.fmean,),
    "median": (statistics.median,),
    "min": (min,),
    "max": (max,),
}


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else as_value("", value)
    except (TypeError, ValueError):
        return None


def _is_same(one: float, other: float) -> bool:
    # One of them may have been a float32.
    return math.isclose(one, other, rel_tol=1e-6) or (math.isnan(one) and math.isnan(other))


def by_name(returned: Any, objectives: Sequence[str]) -> dict[str, float]:
    """Return the metrics in a return value. A model, or a tuple of another length, holds none."""
    if hasattr(returned, "_asdict") and set(objectives) & set(returned._fields):
        returned = returned._asdict()
    if not isinstance(returned, Mapping):
        names = objectives or ["value"]
        is_row = isinstance(returned, (tuple, list)) or getattr(returned, "ndim", 0) == 1
        values = list(returned) if is_row else [returned]
        returned = dict(zip(names, values)) if len(values) == len(names) else {}
    numbers = ((name, _number(value)) for name, value in returned.items() if isinstance(name, str))
    return {as_name(name): number for name, number in numbers if number is not None}


class Reported:
    """Keeps the objectives' curves, as this process reports them."""

    def __init__(self, reporter: Reporter | None) -> None:
        self._reporter = reporter
        self._curves: dict[str, dict[int, float]] = {}
        self._steps: dict[str, int] = {}
        if reporter is not None:
            self._objectives = reporter.environment.objectives
            self._report = reporter.report
            reporter.report = self._keep  # type: ignore[method-assign]

    def _keep(
        self, metrics: Sequence[tuple[str, float]], step: int | None, polled: bool = False
    ) -> None:
        for name, value in metrics:
            last = self._steps.get(name, 0)
            at = last + 1 if step is None else step
            self._steps[name] = max(at, last)
            if name in self._objectives:
                self._curves.setdefault(name, {})[at] = value
        self._report(metrics, step, polled)

    def conclude(self, returned: Any) -> None:
        """Report what the function returned, or exit if that leaves its score in doubt."""
        reporter = self._reporter
        if reporter is None:
            print(f"The function returned {returned!r}")
            return
        metrics = by_name(returned, self._objectives)
        missing = [name for name in self._objectives if name not in {**metrics, **self._curves}]
        if self._curves and reporter._pruned():
            return
        # With None, another process may have reported. With a dict, hpt names the nearest key.
        if missing and returned is not None and not (metrics and isinstance(returned, Mapping)):
            wanted = "a number" if len(self._objectives) == 1 else "a tuple with a number for each"
            sys.exit(
                f"The function returned {' '.join(repr(returned)[:80].split())}, which is no score "
                f"for {' and '.join(self._objectives)}. Return {wanted}, or a dict of metrics."
            )
        uses = dict(zip(self._objectives, reporter.environment.uses or ()))
        for name in [name for name in metrics if name in self._curves]:
            if self._agrees(name, metrics[name], uses.get(name, "last")):
                del metrics[name]
            else:
                reporter._note(_records.RETURNED, name)
        # A further step would make this training look longer than it was.
        end = max((self._steps[name] for name in self._curves), default=None)
        for name, value in metrics.items():
            self._report([(name, value)], self._steps.get(name, end), True)

    def _agrees(self, name: str, returned: float, use: str) -> bool:
        values = [value for _, value in sorted(self._curves[name].items())]
        scores = [values[-1], *(score(values) for score in _SCORES.get(use, ()))]
        agrees = any(_is_same(returned, score) for score in scores)
        if not agrees and use != "last":
            sys.exit(
                f"The function returned {returned:.6g}, but the study scores {name} by the {use} "
                "of its reports, which is another value. Return nothing, or remove objective.use."
            )
        return agrees
