"""The warnings that bear on which trial is best. They are shown wherever the best is."""

from collections.abc import Iterable

from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.records import Event, Trial

SCORE = "score:"
"""Starts the key of such a warning."""

_KINDS = (SCORE, "code:", "lost:", "cut_short", "damaged", "ambiguous")
# This one is stored with no key.
_RECIPE_CHANGED = "Results may not be comparable."
_MOST = 10


def about(best: Result[Trial], warnings: Iterable[Event]) -> list[str]:
    """Return the first warning of each kind. Code that is edited all day has one for each edit."""
    found: dict[str, str] = {}
    for event in warnings:
        key = event.key or ""
        if key.startswith(_KINDS) or event.message.endswith(_RECIPE_CHANGED):
            kind = key if key.startswith(SCORE) else key.partition(":")[0]
            found.setdefault(kind or event.message, event.message)
    if not best.complete:
        found["repeats"] = (
            f"No point has all its {best.repeats} repeats, so the best one's mean is of only "
            f"{len(best.succeeded)}."
        )
    return list(found.values())[:_MOST]
