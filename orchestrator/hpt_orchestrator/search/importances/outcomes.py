"""The score that each point ended on, or would have if it had not been cut short."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.curve import Curve, Series
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.study import Objective, Study

Read = Callable[[int, int], Series]
"""Given a trial's number and a step, its objective's curve at least as far as that step."""

_BEATEN = (Cause.PRUNED, Cause.PAUSED, Cause.NOT_FINITE)
_FIRST, _MOST_LATER = 200, 800
_MOST_REFERENCES = 12
"""Each costs a read of the store."""


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    """The point's first, which is the one that a pruner judges."""
    loss: float
    """Lower is better. It is infinite if the point diverged."""
    untrained: float = 0.0
    """The share of its training that it did not get."""


def outcomes(study: Study, trials: Sequence[Trial], read: Read) -> list[Outcome]:
    """A point that was cut short is taken to gain as much as those that went on gained from there.

    Leaving out the pruned and the diverged would hide the parameter that made them so.
    """
    objective = study.objectives[0]
    finished, diverged, cut_short = [], [], []
    results = ranking.results(trials, len(study.space.repeats))
    counted = [result for result in results if result.values or _is_beaten(result.trials[0])]
    # A sampler's first points are its most widely spread, so none of those is passed over.
    stride = len(counted) // _MOST_LATER + 1
    for result in (*counted[:_FIRST], *counted[_FIRST::stride]):
        first = result.trials[0]
        if result.values:
            finished.append(Outcome(result.succeeded[0], _loss(objective, result.values[0])))
        elif first.blames_its_point or _loss(objective, first.value) == math.inf:
            diverged.append(Outcome(first, math.inf))
        else:
            cut_short.append(first)
    carried = _carried_on(objective, cut_short, finished, read)
    return sorted([*finished, *diverged, *carried], key=lambda one: one.trial.point)


def _is_beaten(trial: Trial) -> bool:
    return not trial.excluded and trial.reason is not None and trial.reason.code in _BEATEN


def _carried_on(
    objective: Objective, cut_short: list[Trial], finished: list[Outcome], read: Read
) -> Iterable[Outcome]:
    steps = sorted({trial.length for trial in cut_short})
    gains: dict[int, list[float]] = {step: [] for step in steps}

    def refer_to(one: Outcome) -> None:
        passed = [step for step in steps if step < one.trial.length]
        for step, loss in zip(passed, _losses_at(objective, one.trial, passed, read), strict=False):
            if math.isfinite(loss - one.loss):
                gains[step].append(loss - one.loss)

    references = finished[:: len(finished) // _MOST_REFERENCES + 1]
    for one in references:
        refer_to(one)
    full = max((trial.length for trial in (*cut_short, *(o.trial for o in finished))), default=0)
    best = min((one.loss for one in finished), default=-math.inf)
    for at, trial in enumerate(sorted(cut_short, key=lambda t: -t.length), len(references)):
        gain = statistics.median(gains[trial.length] or [0])
        untrained = 1 - trial.length / full if full else 0
        one = Outcome(trial, max(_loss(objective, trial.value) - gain, best), untrained)
        if at < _MOST_REFERENCES:
            refer_to(one)
        yield one


def _losses_at(objective: Objective, trial: Trial, steps: list[int], read: Read) -> list[float]:
    """Return its losses at the reports that a pruner would judge for these steps."""
    found: list[float] = []
    series = read(trial.number, trial.own_step(steps[-1])) if steps else Series()
    curve = Curve(objective)
    for step, value in zip(series.steps, series.numbers, strict=True):
        curve.add(0, "", step, value)
        while len(found) < len(steps) and trial.own_step(steps[len(found)]) <= step:
            found.append(_loss(objective, curve.score()))
    return found


def _loss(objective: Objective, score: float | None) -> float:
    if score is None or not math.isfinite(score):
        return math.inf
    return ranking.losses([objective], [score])[0]
