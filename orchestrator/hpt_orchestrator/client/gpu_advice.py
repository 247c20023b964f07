"""Which share of a card would do, where trials leave most of theirs idle."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.views import AttemptView, GpuUseView, StudyView, TrialView
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.wording import size

_SHARES = {8: 0.125, 5: 0.2, 4: 0.25, 3: 0.33, 2: 0.5}
"""By how many trials they put on a card."""
_USABLE_MEMORY = 0.8
"""Samples can miss a brief peak, and a later point may need more."""
_IDLE_PERCENT = 50


class Fit(NamedTuple):
    text: str
    action: str


def smaller_share(
    client: Client, study: StudyView, trials: Sequence[TrialView] | None
) -> Fit | None:
    """Without `trials`, they are read only if the best one leaves room for doubt."""
    definition = study.definition
    stated = definition.resources.gpus
    if study.state == "running" or not definition.shares_files or stated == 0 or (stated or 0) > 1:
        return None
    if study.best is not None and not _memory_share(study.best.gpu):
        return None
    if trials is None:
        trials = client.trials(study.name) if study.best or stated else ()
    return _fit(study, [trial for trial in trials if not trial.excluded], stated or 1)


def _memory_share(use: GpuUseView | None) -> float:
    if use is None or not use.peak_memory_bytes or not use.card_memory_bytes:
        return 0
    return use.peak_memory_bytes / use.card_memory_bytes


def _fit(study: StudyView, trials: Sequence[TrialView], share: float) -> Fit | None:
    attempts = [one for trial in trials for one in trial.attempts[trial.first_attempt - 1 :]]
    if any(one.reason and one.reason.code == Cause.OUT_OF_MEMORY for one in attempts):
        return None
    # Only a trial that was watched to its end shows what training needs.
    whole = [t.gpu for t in trials if t.state == "succeeded" and _memory_share(t.gpu)]
    rates = [
        (one.gpu.utilization, one.seconds, _company(one, attempts))
        for one in attempts[-100:]
        if one.gpu and one.gpu.utilization is not None and one.gpu.share == share and one.seconds
    ]
    if not rates or all(use is None or use.partial for use in whole):
        return None
    percents, seconds, company = zip(*rates, strict=True)
    busy = sum(p * s for p, s in zip(percents, seconds, strict=True)) / sum(seconds)
    largest = max((one.gpu for one in attempts if one.gpu), key=_memory_share)
    room = min(
        _USABLE_MEMORY / _memory_share(largest), 100 * statistics.fmean(company) / max(busy, 1)
    )
    fitting = next((number for number in _SHARES if number <= room), 0)
    if busy >= _IDLE_PERCENT or fitting < 2 * int(1 / share + 1e-6):
        return None
    parallel = " Raise `parallel` too, or leave it out." if study.definition.parallel else ""
    return Fit(
        f"No trial was seen to hold more than {size(largest.peak_memory_bytes or 0)} of its "
        f"card's {size(largest.card_memory_bytes or 0)}, and the cards were {busy:.0f}% busy.",
        f"With --gpus {_SHARES[fitting]}, {fitting} trials would fit on each.{parallel}",
    )


def _company(attempt: AttemptView, attempts: Sequence[AttemptView]) -> int:
    """Return how many of the study's attempts were on its card halfway through it, itself too."""
    middle = (attempt.start_time or 0) + attempt.seconds / 2
    beside = (one for one in attempts if one.place == attempt.place and one.start_time)
    return max(sum((one.start_time or 0) <= middle <= (one.end_time or 0) for one in beside), 1)
