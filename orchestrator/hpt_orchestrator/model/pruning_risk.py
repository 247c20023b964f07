"""What pruning risked: the evidence that a study holds on whether early ranks predict final ones.

A pruned trial has no final value, so the evidence comes from the trials that trained on. They are
few, and were chosen for starting well. It can show that a pruner is wrong, but never that it is
right, so every figure is given with its count.
"""

import functools
import itertools
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.curve import Curve, Series
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.model.study import Objective, Study
from hpt_orchestrator.model.wording import count, listing

_FEWEST_TRIALS = 5
_MOST_TRIALS = 200
"""For each figure. More are sampled, since each costs a read of the store."""
_LATER = 3
# Replays of asha and median on recorded curves set these two. docs/cli.md has the error rates.
_SLOW_START = 0.4
_NEAR_CHANCE = 0.55

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Agreement:
    """How often the better of two trials at the early step was still the better one later."""

    share: float
    compared: int
    eligible: int
    """More than `compared` if that is a sample."""

    @property
    def is_near_chance(self) -> bool:
        return self.share <= _NEAR_CHANCE


@dataclass(frozen=True)
class Risk:
    """With repeats, it counts points."""

    step: int
    """At least half of the pruned trials went no further."""
    pruned: int
    pruned_by_step: int
    finished: int
    full_length: int
    ranks: tuple[int, ...]
    """Those of the winner and two runners-up at `step`. Empty if the winner has no value there."""
    ranked: int
    reached: int
    """More than `ranked` if that is a sample."""
    final: Agreement | None
    later: Agreement | None
    """With `later_step`, which more trials reach than the end."""

    @property
    def later_step(self) -> int:
        return _LATER * self.step

    @property
    def winner_started_slowly(self) -> bool:
        if not self.ranks or self.ranked < _FEWEST_TRIALS:
            return False
        return (self.ranks[0] - 1) / (self.ranked - 1) >= _SLOW_START

    @property
    def order_is_near_chance(self) -> bool:
        return any(one.is_near_chance for one in (self.final, self.later) if one)


def assess(
    study: Study, trials: Sequence[Trial], read: Callable[[int, int], Series]
) -> Risk | None:
    """Return None if nothing was cut short, or if several objectives leave no single order.

    `read(trial, step)` gives the objective's curve, at least to its first report from that step on.
    """
    # Ranks at one step say nothing where trials count their steps differently.
    if len(study.objectives) != 1 or any(t.scale and not t.excluded for t in trials):
        return None
    results = ranking.results(trials, len(study.space.repeats))
    # A pruner judges a point by its first trial, and the ranking by the mean of all.
    firsts = [r.trials[0] for r in results if r.trials[0].state is not TrialState.FAILED]
    firsts = [trial for trial in firsts if not trial.excluded]
    stops = [_length(t) for t in firsts if t.state is TrialState.PRUNED and _length(t)]
    if not stops:
        return None
    order = ranking.ranked(study.objectives, results)
    step = statistics.median_low(stops)
    full_length = study.max_step(max((_length(r.succeeded[0]) for r in order), default=0)) or 0
    if 0 < full_length <= step:
        return None

    @functools.cache
    def loss(number: int, at: int) -> float:
        return _loss(study.objectives[0], read(number, at), at)

    reached = [trial.number for trial in firsts if _length(trial) >= step]
    leaders = [r.trials[0].number for r in order[:3]]
    leaders = list(itertools.takewhile(set(reached).__contains__, leaders))
    others = _sample([n for n in reached if n not in leaders], _MOST_TRIALS - len(leaders))
    early = [loss(number, step) for number in (*leaders, *others)]

    trained = [r for r in order if _length(r.trials[0]) > step and not r.trials[0].excluded]
    final = [
        (loss(r.trials[0].number, step), ranking.losses(study.objectives, r.values)[0])
        for r in _sample(trained, _MOST_TRIALS)
    ]
    went_on = [trial.number for trial in firsts if _length(trial) >= _LATER * step]
    if len(went_on) <= len(trained):
        went_on = []  # It would add no trial to what the final values show.
    later = [(loss(n, step), loss(n, _LATER * step)) for n in _sample(went_on, _MOST_TRIALS)]
    return Risk(
        step=step,
        pruned=len(stops),
        pruned_by_step=sum(stop <= step for stop in stops),
        finished=len(order),
        full_length=full_length,
        ranks=tuple(_rank(own, early) for own in early[: len(leaders)]),
        ranked=len(early),
        reached=len(reached),
        final=_agreement(final, len(trained)),
        later=_agreement(later, len(went_on)),
    )


def _length(trial: Trial) -> int:
    return trial.summary.last_step or 0


def _sample(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    return items if len(items) <= most else [items[at * len(items) // most] for at in range(most)]


def _loss(objective: Objective, series: Series, step: int) -> float:
    """Return the score, lower being better, at the report that a pruner would judge for a step."""
    curve = Curve(objective)
    for at, value in zip(series.steps, series.numbers, strict=True):
        curve.add(0, "", at, value)
        if at >= step:
            break
    score = curve.score()
    if score is None or not math.isfinite(score):
        return math.inf
    return ranking.losses([objective], [score])[0]


def _rank(own: float, losses: Sequence[float]) -> int:
    """Equal values share their middle rank."""
    return sum(other < own for other in losses) + (losses.count(own) + 1) // 2


def _agreement(losses: Sequence[tuple[float, float]], eligible: int) -> Agreement | None:
    """A pair that was level early counts as a coin's toss, and one that ends level not at all."""
    held = [
        0.5 if early == other_early else float((early < other_early) == (late < other_late))
        for (early, late), (other_early, other_late) in itertools.combinations(losses, 2)
        if late != other_late
    ]
    if len(held) < math.comb(_FEWEST_TRIALS, 2):
        return None
    return Agreement(statistics.fmean(held), len(losses), eligible)


def describe(study: Study, risk: Risk) -> str:
    """Return the evidence, a sentence or two to a line."""
    noun = "trial" if len(study.space.repeats) == 1 else "point"
    lines = [_standing(risk, noun)] if risk.ranks else []
    if risk.final:
        lines.append(
            f"Among {_counted(risk.final)} fully trained {noun}s, "
            f"{_held(risk.step, 'to the end', risk.final)}"
        )
    else:
        lines.append(
            f"{_too_few(risk.finished, noun)} to tell whether early ranks predict final ones. "
            f"A pruned {noun} might have won."
        )
    # An order that holds for a few more steps may still break later, so that is no comfort.
    if risk.later and risk.later.is_near_chance:
        lines.append(
            f"Among {_counted(risk.later)} {noun}s that reached step "
            f"{risk.later_step:,}, {_held(risk.step, 'until then', risk.later)}"
        )
    return "\n".join(lines)


def _too_few(finished: int, noun: str) -> str:
    if finished >= _FEWEST_TRIALS:
        return f"The {finished:,} fully trained {noun}s ended too level or too soon"
    if finished > 1:
        return f"Only {finished} {noun}s were fully trained, too few"
    if finished:
        return f"Only 1 {noun} was fully trained, too few"
    return f"No {noun} was fully trained, so there is no way"


def _counted(agreement: Agreement) -> str:
    sample = f"{agreement.compared} of " if agreement.compared < agreement.eligible else ""
    return f"{sample}the {agreement.eligible:,}"


def _held(step: int, until: str, agreement: Agreement) -> str:
    return (
        f"the order at step {step:,} held {until} in {agreement.share:.0%} of pairs "
        "(chance gives 50%)."
    )


def _standing(risk: Risk, noun: str) -> str:
    winner, *runners_up = risk.ranks
    among = "of" if risk.ranked == risk.reached else "in a sample of"
    line = (
        f"{risk.pruned_by_step:,} of {count(risk.pruned, f'pruned {noun}')} went no further than "
        f"step {risk.step:,}. There the winner ranked {winner} {among} {risk.ranked}"
    )
    if risk.winner_started_slowly:
        line += ", a slow start"
    if runners_up:
        line += f", and the runner{'s' * (len(runners_up) > 1)}-up {listing(runners_up)}"
    return f"{line}."


def warning(pruner: str, risk: Risk) -> str:
    """Return what to do about a pruner that trusts early ranks, or "" if it seems right to."""
    signs = []
    if risk.winner_started_slowly:
        signs.append("the winner started slowly")
    if risk.order_is_near_chance:
        signs.append(f"ranks at step {risk.step:,} say little about later ones")
    if not signs:
        return ""
    # On recorded curves, winners are among the leaders by a third of the way.
    later = max(risk.full_length // 3, 2 * risk.step)
    wait = "" if 0 < risk.full_length <= later else f", or set `pruner.min_step: {later}`"
    return (
        f"{pruner} may be dropping winners: {', and '.join(signs)}. "
        f"In the next study, use `pruner: auto`{wait}."
    )
