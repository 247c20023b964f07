"""Whether a trial has saved anything to resume from, and whose checkpoints may go."""

import os
from collections.abc import Sequence

from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.records import Trial
from hpt_orchestrator.model.study import Study


def has_checkpoint(study: Study, trial: Trial) -> bool | None:
    """Return None where the folder is on another machine."""
    if not study.shares_files:
        return None
    try:
        with os.scandir(trial.checkpoint_dir) as entries:
            return any(entries)
    except OSError:
        return False  # The back end makes the folder at launch, and reports it if it cannot.


def losers(study: Study, results: Sequence[Result[Trial]]) -> list[Trial]:
    """Return the trials outside the best `checkpoints.keep` points, whose folders can go.

    The whole Pareto front is kept. So is any point that may run again: one with a trial that is
    paused, failed or stopped.
    """
    objectives, room = study.objectives, study.checkpoints_kept or 0
    order = ranking.ranked(objectives, (result for result in results if result.complete))
    if objectives[1:] and room:
        front = {result.point for result in ranking.front(objectives, order)}
        order.sort(key=lambda result: result.point not in front)
        room = max(room, len(front))
    order += furthest_first(study, [result for result in results if result.state == "pruned"])
    trials = (trial for result in order[room:] for trial in result.trials)
    return [trial for trial in trials if trial.checkpoint_dir and not trial.discarded]


def furthest_first(study: Study, cut_short: Sequence[Result[Trial]]) -> list[Result[Trial]]:
    def key(result: Result[Trial]) -> tuple[int, tuple[float, ...]]:
        summary = result.trials[0].summary
        return -(summary.last_step or 0), ranking.losses(study.objectives, summary.values)

    return sorted(cut_short, key=key)
