"""Advice from a study's results: on its winner, its ranges, its parameters and its pruning."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from hpt_orchestrator.client.views import PruningRiskView, StudyView, TrialView
from hpt_orchestrator.model import dimensions, ranking
from hpt_orchestrator.model.space import Choices, Range
from hpt_orchestrator.model.wording import count, listing, short

Result = ranking.Result[TrialView]

_EDGE = 0.1
_NEAR_EDGE = 0.2
_FEWEST_LEADERS = 8
_SHORTEST_CURVE = 10


@dataclass(frozen=True)
class Advice:
    kind: Literal["noise", "edge", "unimportant", "pruning"]
    title: str
    text: str


def advise(
    study: StudyView,
    trials: Sequence[TrialView],
    importances: Mapping[str, float],
    best_curve: Sequence[float] = (),
) -> list[Advice]:
    """`best_curve` is every value of the first objective that the best trial reported."""
    results = study.results(trials)
    order = ranking.ranked(study.objectives, results)
    if not order or study.objectives[1:]:
        return []  # What is bad for one objective may be just what another needs.
    searched = dimensions.searched(study.definition.space)
    tried = [result for result in results if result.values or result.state in ("pruned", "paused")]
    idle = list(_unimportant(searched, order, len(tried), importances))
    found = list(_noise(study, order, best_curve))
    enough = len(tried) >= 3 if len(searched) == 1 else len(tried) >= 10 and len(order) >= 3
    for name, domain in searched.items():
        if name not in idle and enough:
            found += _edge(name, domain, _leaders(order, len(tried), len(searched)), tried)
    if idle:
        one = len(idle) == 1
        found.append(
            Advice(
                "unimportant",
                f"{listing(idle)} {'does' if one else 'do'} not seem to matter",
                f"The best points are spread over {'its range' if one else 'their ranges'}. Hold "
                f"{'it' if one else 'them'} constant, and spend the trials on the others.",
            )
        )
    return found


def on_pruning(study: StudyView, risk: PruningRiskView | None) -> list[Advice]:
    if risk is not None and risk.warning:
        return [
            Advice(
                "pruning", "Pruning may have lost the best point", f"{risk.message}\n{risk.warning}"
            )
        ]
    if risk is not None and study.state != "running":
        return [Advice("pruning", "What pruning risked", risk.message)]
    return []


def _leaders(order: Sequence[Result], tried: int, searched: int) -> Sequence[Result]:
    """Return the best few points and any tied with them, so that a plateau is not split."""
    few = min(max(tried // 8, 1 if searched == 1 else 3), 20, len(order))
    return [*order[:few], *(r for r in order[few:] if r.values == order[few - 1].values)]


def _positions(name: str, domain: Range | Choices, results: Sequence[Result]) -> list[float]:
    held = (r.trials[0].params[name] for r in results if name in r.trials[0].params)
    return [at for value in held if (at := dimensions.position(domain, value)) is not None]


def _edge(
    name: str, domain: Range | Choices, leaders: Sequence[Result], tried: Sequence[Result]
) -> Iterator[Advice]:
    if isinstance(domain, Range):
        ends = (domain.min, domain.snap(domain.max))
    elif all(map(dimensions.is_number, domain.values)):
        ends = (domain.values[0], domain.values[-1])
    else:
        return
    if domain.size == 2 or not _positions(name, domain, leaders[:1]):
        return
    places, others = _positions(name, domain, leaders), _positions(name, domain, tried)
    for side, bound, word, way in ((0, ends[0], "lower", "below"), (1, ends[1], "upper", "above")):
        # Nothing lies below a rate of 0 or a count of 1, or above a share of 1.
        counts = type(bound) is int
        if bound == 0 or (bound == 1 and counts == (side == 0)):
            continue
        gaps = [abs(place - side) for place in places]
        crowded = sum(gap <= _NEAR_EDGE for gap in gaps) >= 0.75 * len(gaps)
        compared = any(abs(place - side) > 2 * _NEAR_EDGE for place in others)
        if gaps[0] <= _EDGE and crowded and compared:
            yield Advice(
                "edge",
                f"The best values of {name} are at the {word} edge of its range",
                f"The best point has {short(leaders[0].trials[0].params[name])}, and the range "
                f"ends at {short(bound)}. Something better may lie {way} it: try a study with a "
                "wider range.",
            )


def _unimportant(
    searched: dimensions.Dimensions,
    order: Sequence[Result],
    tried: int,
    importances: Mapping[str, float],
) -> Iterator[str]:
    """Low importance is not enough: a sampler that has settled on one value also causes that."""
    if tried < max(20, 5 * len(searched)):
        return
    leaders = order[: max(tried // 10, _FEWEST_LEADERS)]
    for name, share in importances.items():
        if name in searched and share < min(0.05, 0.3 / len(importances)):
            places = _positions(name, searched[name], leaders)
            if len(places) >= _FEWEST_LEADERS and _is_spread(searched[name], places):
                yield name


def _is_spread(domain: Range | Choices, places: Sequence[float]) -> bool:
    if isinstance(domain, Choices):
        commonest = Counter(places).most_common(1)[0][1]
        return commonest / len(places) <= 1 / domain.size + 0.15
    return statistics.pstdev(places) >= 0.2 and abs(statistics.fmean(places) - 0.5) <= 0.15


def _noise(study: StudyView, order: Sequence[Result], curve: Sequence[float]) -> Iterator[Advice]:
    title = "The winner is within noise"
    if study.repeats > 1:
        if tied := ranking.ties(study.objectives, order):
            points = f"point{'s' * (len(tied) > 1)} {listing((r.point for r in tied), most=5)}"
            yield Advice(
                "noise",
                title,
                f"Over {count(len(order[0].succeeded), 'repeat')}, a paired t-test at 95% cannot "
                f"tell point {order[0].point} from {points}. Take the cheapest of them, or add "
                "repeats.",
            )
    elif order[1:] and study.objectives[0].use not in ("mean", "median"):
        lead, wobble = abs(order[0].values[0] - order[1].values[0]), _wobble(curve)
        if lead < wobble:
            yield Advice(
                "noise",
                title,
                f"Trial {order[0].trials[0].number} leads trial {order[1].trials[0].number} by "
                f"{short(lead, 2)}, but its own {study.objectives[0].metric} wanders by about "
                f"{short(wobble, 2)} from step to step. Run the best few with "
                "`repeats: {seed: [0, 1, 2]}` before you choose.",
            )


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
