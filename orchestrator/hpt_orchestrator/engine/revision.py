"""What a stored study's points mean under a new definition, and the version that records it."""

from collections.abc import Sequence
from dataclasses import replace

from hpt_orchestrator.formats.differences import differences
from hpt_orchestrator.model.records import Event, Point, StoredStudy, Version
from hpt_orchestrator.model.space import Params, Space
from hpt_orchestrator.model.study import Lineage, Study
from hpt_orchestrator.search.revision import point_state
from hpt_orchestrator.store.store import Changes

_MOST_LINES = 30


def lineage_of(study: Study, former: Lineage, points: Sequence[Point], revised: bool) -> Lineage:
    space, waiting = study.space, _still_to_run(study.space, points)
    outside = 0
    if space.size is not None:
        outside = sum(not space.holds(point.params) for point in points)
        outside += 0 if space.is_list else sum(bool(space.strays(one)) for one in waiting)
    last = len(points) + len(waiting)
    if revised and waiting:
        # Points that an earlier revision asked for may still be running.
        first = former.listed_from if former.least_points >= len(points) > 0 else len(points)
        former = replace(former, listed_from=first, least_points=last)
    return replace(former, outside_points=outside, least_points=min(former.least_points, last))


def _still_to_run(space: Space, points: Sequence[Point]) -> list[Params]:
    waiting = list(space.points)
    for point in points:
        done = next((one for one in waiting if space.completes(point.params, one)), None)
        waiting = waiting if done is None else [one for one in waiting if one is not done]
    return waiting


def revise(
    stored: StoredStudy,
    before: Study,
    study: Study,
    points: Sequence[Point],
    trials: int,
    changes: Changes,
    now: float,
) -> None:
    """Add a version to `changes`, if the study has changed."""
    record, lines = changes.study, differences(before, study)
    assert record is not None
    if not lines:
        changes.events.append(Event(now, "notice", "Nothing has changed, so nothing is revised."))
        return
    lineage = replace(record.lineage, version=record.lineage.version + 1)
    if stored.record.lineage.version == 1:
        changes.versions.append(Version(1, stored.record.spec, stored.record.create_time))
    changes.versions.append(Version(lineage.version, study.long_form, now, trials, tuple(lines)))
    if before.space.differences(study.space):
        lineage, record = (
            replace(lineage, earlier_points=len(points)),
            replace(record, search_state={}),
        )
        for point in points:
            if (state := point_state(point.search_state)) != point.search_state:
                changes.points[point.number] = replace(point, search_state=state)
    if before.space.constants != study.space.constants:
        record = replace(record, max_step=None)  # One of them may be the number of epochs.
    changes.study = replace(record, lineage=lineage)
    shown = [*lines[:_MOST_LINES], *(["and more"] if lines[_MOST_LINES:] else [])]
    said = "\n  ".join([f"Revised. Version {lineage.version} changes:", *shown])
    changes.events.append(Event(now, "notice", said))
