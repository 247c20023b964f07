"""What to do next, going by the results: widen a range, confirm a winner, or waste less time."""

import math
import shlex
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from hpt_orchestrator.api.pages import LARGEST_SIZE, MOST_SAMPLED
from hpt_orchestrator.client import gpu_advice, preload_advice, revision_steps
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.definitions import read_definition
from hpt_orchestrator.client.revision_steps import Domains, Step
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.formats.native.origin import origin_of
from hpt_orchestrator.model import dimensions, ranking, widening
from hpt_orchestrator.model.space import Choices, Constant, Range
from hpt_orchestrator.model.widening import Side
from hpt_orchestrator.model.wording import count, listing, short

Result = ranking.Result[TrialView]

_EDGE = 0.1
_NEAR_EDGE = 0.2
_SHORTEST_CURVE = 10
_FEWEST_MORE_POINTS = 10
_MOST_READ = 1000
"""Of more trials, only the best and a sample are read."""
_SIDES: dict[Side, int] = {"min": 0, "max": 1}


@dataclass(frozen=True)
class Advice:
    kind: Literal["noise", "edge", "unimportant", "pruning", "gpus", "preload"]
    title: str
    text: str
    """What was found."""
    action: str = ""
    """What to do about it, or what `command` does."""
    command: str | None = None
    parameters: tuple[str, ...] = ()
    """Those that are at an edge."""


class _Edge(NamedTuple):
    name: str
    domain: Range | Choices
    side: Side


def advise(
    client: Client,
    study: StudyView,
    trials: Sequence[TrialView] | None = None,
    reach: Mapping[str, str] | None = None,
) -> list[Advice]:
    """Without `trials`, they are read only if the best one gives cause to look at the others.

    `reach` has the flags, such as --server, that a command needs to come to the same study.
    """
    found = _on_results(client, study, trials, reach)
    if fit := gpu_advice.smaller_share(client, study, trials):
        found.append(Advice("gpus", "Trials left most of their GPU idle", *fit))
    if slow := preload_advice.slow_start(client, study, trials):
        found.append(Advice("preload", "Trials were slow to start", *slow))
    return found


def _on_results(
    client: Client,
    study: StudyView,
    trials: Sequence[TrialView] | None,
    reach: Mapping[str, str] | None,
) -> list[Advice]:
    if study.best is None or study.objectives[1:]:
        return []  # What is bad for one objective may be just what another needs.
    if origin_of(study.long_form) and study.repeats == 1:
        return []  # The warning beside its best says that one run shows little.
    edges = _edges_of_best(client, study, study.best)
    wobble = _wobble(_curve(client, study, study.best))
    if not (edges or wobble or study.repeats > 1):
        return []
    total = sum(study.trial_counts.values())
    is_large = study.repeats == 1 and total > _MOST_READ
    if trials is None:
        trials = client.trials(study.name, MOST_SAMPLED if is_large else 0)
    results = study.results(trials)
    order = ranking.ranked(study.objectives, results)
    # A running study may have another best by now.
    if not order or order[0].point != study.best.point:
        return []
    found = []
    searched, known = len(dimensions.searched(study.definition.space)), tried(results)
    if edges := [edge for edge in edges if _holds_back(edge, order, known, searched)]:
        points = total if is_large else len(results)
        found.append(_on_edges(study, edges, order[0], points, reach or {}))
    return [*found, *_noise(study, order, wobble, reach or {})]


def tried(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.values or result.state in ("pruned", "paused")]


def positions(name: str, domain: Range | Choices, results: Sequence[Result]) -> list[float]:
    held = (r.trials[0].params[name] for r in results if name in r.trials[0].params)
    return [at for value in held if (at := dimensions.position(domain, value)) is not None]


def _is_confirmation(study: StudyView) -> bool:
    return study.definition.space.is_list and study.repeats > 1


def _is_numeric(domain: Range | Choices) -> bool:
    return isinstance(domain, Range) or all(map(dimensions.is_number, domain.values))


def _edges_of_best(client: Client, study: StudyView, best: TrialView) -> list[_Edge]:
    if _is_confirmation(study):
        return []  # Its few points were picked, and span no range.
    found = []
    for name, domain in dimensions.searched(study.definition.space).items():
        if name in best.params and domain.size != 2 and _is_numeric(domain):
            place = dimensions.position(domain, best.params[name])
            for side, at in _SIDES.items():
                if (
                    place is not None
                    and abs(place - at) <= _EDGE
                    and widening.widened(domain, side)
                ):
                    found.append(_Edge(name, domain, side))
    if not found or study.version == 1:
        return found
    earlier = [one for one in client.versions(study.name) if one.first_trial <= best.number]
    then = dimensions.searched(read_definition(earlier[-1].long_form).space) if earlier else {}
    return [edge for edge in found if not _was_widened(edge, then.get(edge.name))]


def _was_widened(edge: _Edge, then: Range | Choices | None) -> bool:
    """Since the best point was drawn. Nothing better has been found out there, or not yet."""
    if then is None or not _is_numeric(then):
        return False
    ends = (widening.end(domain, edge.side) for domain in (edge.domain, then))
    return widening.is_beyond(next(ends), next(ends), edge.side)


def _holds_back(
    edge: _Edge, order: Sequence[Result], known: Sequence[Result], searched: int
) -> bool:
    """Return whether the other leaders crowd the same edge, and nothing past it was tried."""
    name, domain, side = edge
    others = positions(name, domain, known)
    if len(others) < (3 if searched == 1 else 10) or (searched > 1 and len(order) < 3):
        return False
    bound, values = widening.end(domain, side), (r.trials[0].params.get(name) for r in known)
    if any(dimensions.is_number(v) and widening.is_beyond(v or 0, bound, side) for v in values):
        return False
    # With any that are tied with them, so that a plateau is not split.
    few = min(max(len(known) // 8, 1 if searched == 1 else 3), 20, len(order))
    leaders = [*order[:few], *(r for r in order[few:] if r.values == order[few - 1].values)]
    gaps = [abs(place - _SIDES[side]) for place in positions(name, domain, leaders)]
    crowded = sum(gap <= _NEAR_EDGE for gap in gaps) >= 0.75 * len(gaps)
    return crowded and any(abs(place - _SIDES[side]) > 2 * _NEAR_EDGE for place in others)


def _on_edges(
    study: StudyView, edges: Sequence[_Edge], best: Result, points: int, reach: Mapping[str, str]
) -> Advice:
    names, params = tuple(edge.name for edge in edges), best.trials[0].params
    values = listing(f"{name}={short(params[name])}" for name in names)
    ends = listing(short(widening.end(edge.domain, edge.side)) for edge in edges)
    if edges[1:]:
        where, rest = "the edges of their ranges", f"ranges end at {ends}. Better may lie beyond."
    else:
        word, way = ("lower", "below") if edges[0].side == "min" else ("upper", "above")
        where, rest = (
            f"the {word} edge of its range",
            f"range ends at {ends}. Better may lie {way}.",
        )
    declared = {one.name: one.domain for one in study.definition.space.parameters}
    wider = {
        edge.name: domain
        for edge in edges
        if (domain := _declared_wider(declared.get(edge.name), edge))
    }
    step = Step("Add points beyond that to `points`, and run it again.")
    if wider:
        step = revision_steps.to_widen(study, wider, _points_wanted(study, wider, points), reach)
    title = f"The best values of {listing(names)} are at {where}"
    return Advice("edge", title, f"The best point has {values}, and the {rest}", *step, names)


def _declared_wider(declared: Range | Choices | None, edge: _Edge) -> Range | Choices | None:
    """Return None for a parameter that varies only among listed points."""
    wider = widening.widened(edge.domain, edge.side)
    if declared is None or isinstance(declared, Constant):
        return None
    if isinstance(declared, Choices) and isinstance(wider, Choices):
        return Choices((*declared.values, widening.end(wider, edge.side)))
    return wider


def _points_wanted(study: StudyView, wider: Domains, points: int) -> int:
    """Return a value for `trials`: half as many again, or what completes a grid."""
    definition, space = study.definition, study.definition.space
    parameters = [replace(one, domain=wider.get(one.name, one.domain)) for one in space.parameters]
    size = replace(space, parameters=tuple(parameters)).size
    planned = max(points, definition.planned_points) if study.state == "running" else points
    if size and space.size and planned >= space.size:
        return max(planned + size - space.size, planned + 1)
    return planned + max(planned // 2, _FEWEST_MORE_POINTS)


def _noise(
    study: StudyView, order: Sequence[Result], wobble: float, reach: Mapping[str, str]
) -> Iterator[Advice]:
    title = "The winner is within noise"
    step = Step(
        "This runs the best few again on fresh seeds, and says which to ship.",
        shlex.join(["hpt", "confirm", study.name, *(w for pair in reach.items() for w in pair)]),
    )
    if study.repeats > 1:
        if tied := ranking.ties(study.objectives, order):
            if origin := origin_of(study.long_form):
                again = f"hpt confirm {shlex.quote(origin.study)}"
                step = Step(f"Take the cheapest of them, or give `{again}` more seeds.")
            elif _is_confirmation(study):
                step = Step("Run it again with more seeds, or take the cheapest of them.")
            yield Advice(
                "noise",
                title,
                f"Point{'s' * (len(tied) > 1)} {listing((r.point for r in tied), most=5)} cannot "
                f"be told apart from the best over {count(len(order[0].succeeded), 'repeat')} "
                "(paired t-test, 95%).",
                *step,
            )
    elif order[1:] and (lead := abs(order[0].values[0] - order[1].values[0])) < wobble:
        yield Advice(
            "noise",
            title,
            f"Trial {order[0].trials[0].number} leads trial {order[1].trials[0].number} by "
            f"{short(lead, 2)}, but its own {study.objectives[0].metric} wanders by about "
            f"{short(wobble, 2)} from step to step.",
            *step,
        )


def _curve(client: Client, study: StudyView, best: TrialView) -> Sequence[float]:
    """Return the best trial's values of the objective, if its score is a single one of them."""
    objective = study.objectives[0]
    if study.repeats > 1 or objective.use in ("mean", "median"):
        return ()
    (curve,) = client.thinned_curves(study.name, objective.metric, [[best.number]], LARGEST_SIZE)
    # Thinning keeps the extremes, which would overstate the noise.
    return () if curve.thinned else curve.values


def _wobble(curve: Sequence[float]) -> float:
    """Return the noise late in a curve, as a standard deviation. A steady trend adds nothing."""
    if len(curve) < _SHORTEST_CURVE or not all(map(math.isfinite, curve)):
        return 0
    late = curve[-max(len(curve) // 3, _SHORTEST_CURVE - 3) :]
    bends = [a - 2 * b + c for a, b, c in zip(late, late[1:], late[2:], strict=False)]
    centre = statistics.median(bends)
    # 1.48 scales a median absolute deviation to a standard deviation, and a second difference has
    # six times a value's variance.
    return 1.48 * statistics.median(abs(bend - centre) for bend in bends) / math.sqrt(6)
