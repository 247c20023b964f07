"""What a confirmation's runs show: which point to ship, or why that is still open.

The leader is the point that `ranking` puts first. It wins only if a paired t-test at 95% puts it
ahead of every other point. That needs no correction for the number of points: the test is
two-sided, which pays for choosing the leader, and each further point is one more test to pass.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.space import Params, identity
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

_ROUNDING = 1e-12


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


def doubts(
    study: Study,
    results: Sequence[Result],
    used: Sequence[int] = (),
    searched: Sequence[Sequence[float]] = (),
) -> list[str]:
    """Return what goes beside a confirmation's best. For the last two, see `not_fresh`."""
    found = judge(study, results)
    if found.outcome == "same_scores":
        return [f"{same_scores(study)} So this is no confirmation."]
    said = not_fresh(study, results, used, searched)
    if found.outcome == "one_run":
        said.append("Each point ran once, so the best one's lead may be luck.")
    elif rivals := sorted(found.rivals):
        said.append(
            f"The best is not shown to beat point{'s' * bool(rivals[1:])} {listing(rivals)}."
        )
    return said


def not_fresh(
    study: Study,
    results: Sequence[Result],
    used: Sequence[int],
    searched: Sequence[Sequence[float]],
) -> list[str]:
    """Warn of runs that repeat the search's luck.

    `used` are the repeats that it is known to have run, and `searched` each point's scores in it.
    """
    rows = study.space.repeats
    if used:
        return [already_used([rows[repeat] for repeat in used])]
    # A search that passed no seed ran on the script's default, which only the scores can reveal.
    seed, is_alike = ranking.varied_seed(rows), defaultdict(list)
    for result in results:
        for trial in result.succeeded:
            if seed and result.point < len(searched):
                is_alike[str(trial.params[seed])].append(trial.values[0] in searched[result.point])
    alike = [value for value, runs in is_alike.items() if runs[1:] and all(runs)]
    if len(alike) != 1:  # With several, the scores are too coarse to tell.
        return []
    return [
        f"With {seed} {alike[0]} every point got exactly its score in the search, so that seems "
        "to be the script's default. Those runs are not fresh: they repeat its luck."
    ]


def already_used(stale: Sequence[Params]) -> str:
    values = {name: dict.fromkeys(str(row[name]) for row in stale) for name in stale[0]}
    named = " with ".join(f"{name} {listing(own, most=8)}" for name, own in values.items())
    return f"The search already used {named}. Those runs are not fresh: they repeat its luck."


def same_scores(study: Study) -> str:
    name = ranking.varied_seed(study.space.repeats) or listing(study.space.repeats[0])
    if name == ranking.RERUN:
        return "No point's score changed from run to run, so the script seems to fix its seed."
    return f"No point's score changed with {name}, so the script seems to ignore it."


def _never_vary(study: Study, scored: Sequence[Result]) -> bool:
    """Folds differ even where the seed is ignored, so scores are compared within each fold."""
    rows = study.space.repeats
    seed = ranking.varied_seed(rows)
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
    found = (_gap(leader, other, at, one.goal) for at, one in enumerate(study.objectives))
    return tuple(filter(None, found))


def _gap(leader: Result, other: Result, at: int, goal: str) -> Gap | None:
    """Of three ways to bound the mean difference, take the widest."""
    if not (found := ranking.differences(leader, other, at)):
        return None
    sign = 1 if goal == "maximize" else -1
    # Adding 0 keeps a gap of 0 from being printed as -0.
    plain, grouped = (replace(one, mean=sign * one.mean + 0) for one in found)
    if grouped.interval is None:
        return Gap(plain.mean, None, plain.count)
    # An accuracy on a small set moves in steps, so two differences may well be equal by chance.
    # Their spread is taken to be no less than rounding to such steps would give.
    levels = sorted({trial.values[at] for trial in (*leader.succeeded, *other.succeeded)})
    step = min((high - low for low, high in itertools.pairwise(levels)), default=0.0)
    rounded = replace(plain, std=step / math.sqrt(12))
    lows, highs = zip(*filter(None, (w.interval for w in (plain, grouped, rounded))), strict=True)
    return Gap(plain.mean, (min(lows), max(highs)), plain.count)
