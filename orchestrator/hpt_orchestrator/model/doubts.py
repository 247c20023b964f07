"""The warnings that bear on which trial is best. They are shown wherever the best is."""

import shlex
from collections.abc import Iterable

from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.records import Event, StudyRecord, Trial
from hpt_orchestrator.model.study import Study

SCORE = "score:"
"""Starts the key of such a warning."""

_KINDS = (SCORE, "twice:", "ends_unread", "cut_short", "damaged", "ambiguous")
# These come again with each edit or each loss.
_IN_BRIEF = {
    "code": "Not all trials ran the same code, so their scores may not compare.",
    "lost": "Some reports were lost, so a score may not be its trial's true one.",
}
RECIPE_CHANGED = "Results may not be comparable."
"""Ends a warning that is stored with no key, or with one that starts with COMMAND."""
COMMAND = "command:"
LONGER = f"{SCORE}longer:"
_MOST = 10


def settled(warnings: Iterable[Event], are_alike: bool, since: float | None) -> tuple[float, ...]:
    """Return the times of the warnings about a change that no longer sets trials apart.

    `are_alike`: the trials that count ran one code, and the study's command. None started
    before `since`.
    """
    return tuple(
        event.time
        for event in warnings
        if (are_alike and _is_of_setup(event))
        or (_is_of_change(event) and (since is None or event.time <= since))
    )


def standing(record: StudyRecord, events: Iterable[Event]) -> list[Event]:
    """Leave out the settled warnings. Another of the same commit may have the same time."""
    return [
        event
        for event in events
        if event.time not in record.settled or not (_is_of_setup(event) or _is_of_change(event))
    ]


def _is_of_change(event: Event) -> bool:
    return event.message.endswith(RECIPE_CHANGED) or (event.key or "").startswith(LONGER)


def _is_of_setup(event: Event) -> bool:
    return (event.key or "").startswith(("code:", COMMAND))


def _outdated(study: Study, best: Result[Trial], difference: str, latest: int) -> str:
    return (
        f"The best, {best.label}, ran under {difference} than the latest trial, {latest}. If the "
        f"change was a fix, `hpt exclude {shlex.quote(study.name)} --outdated` leaves the old "
        "trials out."
    )


def about(
    study: Study,
    best: Result[Trial],
    warnings: Iterable[Event],
    behind: tuple[str, int] | None = None,
) -> list[str]:
    """Return what to say beside the best point, given a study's warnings.

    `behind` is how the best's setup differs from the latest trial's, and that trial.
    """
    found, params = [_outdated(study, best, *behind)] if behind else [], best.trials[0].params
    fixed = study.space.constants
    for name in () if study.space.is_list else study.space.strays(params):
        if name in fixed:
            found.append(
                f"The best ran with {name}={params[name]}, but the study now holds {name} at "
                f"{fixed[name].value_at(0)}."
            )
    if study.space.require and study.space.complete(params) is None:
        found.append("The best does not meet the study's present `require`.")
    for event in warnings:
        key = event.key or ""
        if brief := _IN_BRIEF.get(key.partition(":")[0]):
            found.append(f"{brief} `hpt show` says which.")
        elif key.startswith(_KINDS) or event.message.endswith(RECIPE_CHANGED):
            found.append(event.message)
    if not best.complete:
        found.append(
            f"No point has all its {best.repeats} repeats, so the best one's mean is of only "
            f"{len(best.succeeded)}."
        )
    return list(dict.fromkeys(found))[:_MOST]
