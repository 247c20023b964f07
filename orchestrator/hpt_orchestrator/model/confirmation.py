"""What a confirmation's runs show: which point to ship, or why that is still open.

The leader is the point that `ranking` puts first. It wins only if a paired t-test at 95% puts it
ahead of every other point. That needs no correction for the number of points: the test is
two-sided, which pays for choosing the leader, and each further point is one more test to pass.
"""

import itertools
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.estimates import estimate
from hpt_orchestrator.model.space import identity
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import listing

Result = ranking.Result[Any]
Outcome = Literal[
    "winner",
    "only_point",
    "tie",
    "trade_off",
    "one_run",
    "same_scores",
    "not_fresh",
    "mixed_code",
    "incomplete",
    "no_result",
]

_SEED = re.compile(r"(^|[._/-])(seed|random[_-]state)($|[._/-])|[a-z]Seed$|^(SEED|Seed)$|_SEED$")
_ROUNDING = 1e-12


def seed_among(names: Iterable[str]) -> str | None:
    """Return the name that is most plainly a seed's. A fold or a split is none."""
    found = [name for name in names if _SEED.search(name)]
    return min(found, key=lambda name: len(name.rpartition(".")[2]), default=None)


@dataclass(frozen=True)
class Gap:
    """How far the leader is ahead of another point in one objective."""

    mean: float
    interval: tuple[float, float] | None
    pairs: int

    @property
    def is_ahead(self) -> bool:
        return self.interval is not None and self.interval[0] > 0

    @property
    def is_behind(self) -> bool:
        return self.interval is not None and self.interval[1] < 0


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    order: tuple[Result, ...]
    """The points with a score, best first, and then those with none."""
    gaps: dict[int, tuple[Gap, ...]]
    """By point, for each objective. Empty if it shares no finished repeat with the leader."""
    rivals: tuple[int, ...] = ()
    """The points that the leader is not shown to beat."""


def judge(study: Study, results: Sequence[Result]) -> Finding:
    scored = ranking.ranked(study.objectives, results)
    order = (*scored, *(result for result in results if not result.values))
    if not scored:
        return Finding("no_result", order, {})
    leader, others = order[0], order[1:]
    gaps = {other.point: _gaps(study, leader, other) for other in others}
    unbeaten = [
        other
        for other in others
        if not (gaps[other.point] and all(gap.is_ahead for gap in gaps[other.point]))
    ]
    outcome: Outcome
    if leader.repeats > 1 and _never_vary(study, scored):
        outcome, unbeaten = "same_scores", list(others)
    elif not all(result.complete for result in (leader, *unbeaten)):
        outcome = "incomplete"
    elif not others:
        outcome = "only_point"
    elif leader.repeats == 1:
        outcome = "one_run"
    elif any(gap.is_behind for other in unbeaten for gap in gaps[other.point]):
        outcome = "trade_off"
    else:
        outcome = "tie" if unbeaten else "winner"
    return Finding(outcome, order, gaps, tuple(other.point for other in unbeaten))


def doubts(study: Study, results: Sequence[Result]) -> list[str]:
    """Return what goes beside a confirmation's best, where the ranking's ties say too little."""
    found = judge(study, results)
    if found.outcome == "same_scores":
        return [f"{same_scores(study)} So this is no confirmation."]
    if found.outcome == "one_run":
        return ["Each point ran once, so the best one's lead may be luck."]
    tied = {result.point for result in ranking.ties(study.objectives, results)}
    unsaid = [point for point in found.rivals if point not in tied or study.objectives[1:]]
    if not unsaid:
        return []
    return [f"The best is not shown to beat point{'s' if unsaid[1:] else ''} {listing(unsaid)}."]


def same_scores(study: Study) -> str:
    name = _seed(study) or listing(study.space.repeats[0])
    return f"No point's score changed with {name}, so the script seems to ignore it."


def _seed(study: Study) -> str | None:
    """Return the seed's name, if it has several values."""
    rows = study.space.repeats
    return seed_among(name for name in rows[0] if len({identity(r[name]) for r in rows}) > 1)


def _never_vary(study: Study, scored: Sequence[Result]) -> bool:
    """Folds differ even where the seed is ignored, so scores are compared within each fold."""
    seed, rows = _seed(study), study.space.repeats
    folds = [identity({**row, seed: None}) if seed else "" for row in rows]
    groups: dict[tuple[int, str], list[float]] = defaultdict(list)
    for result in scored:
        for trial in result.succeeded:
            groups[result.point, folds[trial.repeat]].append(trial.values[0])
    repeated = [values for values in groups.values() if values[1:]]
    return bool(repeated) and all(
        math.isclose(min(values), max(values), rel_tol=_ROUNDING) for values in repeated
    )


def _gaps(study: Study, leader: Result, other: Result) -> tuple[Gap, ...]:
    ours = {t.repeat: ranking.losses(study.objectives, t.values) for t in leader.succeeded}
    theirs = {t.repeat: ranking.losses(study.objectives, t.values) for t in other.succeeded}
    shared = sorted(ours.keys() & theirs.keys())
    seed, rows = _seed(study), study.space.repeats
    seeds = [identity(rows[repeat][seed]) if seed else str(repeat) for repeat in shared]
    return tuple(
        _gap([ours[r][at] for r in shared], [theirs[r][at] for r in shared], seeds)
        for at in range(len(study.objectives) if shared else 0)
    )


def _gap(ours: Sequence[float], theirs: Sequence[float], seeds: Sequence[str]) -> Gap:
    """Of three ways to bound the mean difference in loss, take the widest."""
    differences = [other - own for own, other in zip(ours, theirs, strict=True)]
    by_seed = defaultdict(list)
    for seed, difference in zip(seeds, differences, strict=True):
        by_seed[seed].append(difference)
    plain = estimate(differences)
    # The folds of one seed share its luck, so they count as one run.
    grouped = estimate([statistics.mean(group) for group in by_seed.values()])
    assert plain is not None and grouped is not None
    if grouped.interval is None:
        return Gap(plain.mean, None, plain.count)
    # An accuracy on a small set moves in steps, so two differences may well be equal by chance.
    # Their spread is taken to be no less than rounding to such steps would give.
    levels = sorted({*ours, *theirs})
    step = min((high - low for low, high in itertools.pairwise(levels)), default=0.0)
    rounded = replace(plain, std=step / math.sqrt(12))
    lows, highs = zip(*filter(None, (w.interval for w in (plain, grouped, rounded))), strict=True)
    return Gap(plain.mean, (min(lows), max(highs)), plain.count)
