"""The warnings that bear on which trial is best. They are shown wherever the best is."""

from collections.abc import Iterable

from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.records import Event, Trial

SCORE = "score:"
"""Starts the key of such a warning."""

_KINDS = (SCORE, "twice:", "ends_unread", "cut_short", "damaged", "ambiguous")
# These come again with each edit or each loss.
_IN_BRIEF = {
    "code": "Not all trials ran the same code, so their scores may not compare.",
    "lost": "Some reports were lost, so a score may not be its trial's true one.",
}
# This one is stored with no key.
_RECIPE_CHANGED = "Results may not be comparable."
_MOST = 10


def about(best: Result[Trial], warnings: Iterable[Event]) -> list[str]:
    """Return what to say beside the best point, given a study's warnings."""
    found = []
    for event in warnings:
        key = event.key or ""
        if brief := _IN_BRIEF.get(key.partition(":")[0]):
            found.append(f"{brief} `hpt show` says which.")
        elif key.startswith(_KINDS) or event.message.endswith(_RECIPE_CHANGED):
            found.append(event.message)
    if not best.complete:
        found.append(
            f"No point has all its {best.repeats} repeats, so the best one's mean is of only "
            f"{len(best.succeeded)}."
        )
    return list(dict.fromkeys(found))[:_MOST]
