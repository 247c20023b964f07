"""What the budgets and `checkpoints.keep` need to know of the ranking, kept up point by point.

A point that is complete stays so for as long as a Ledger lives, so nothing is ranked twice.
"""

import bisect

from hpt_orchestrator.engine import budgets
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.ranking import Result
from hpt_orchestrator.model.reasons import Reason
from hpt_orchestrator.model.records import Trial

_TRIED = ("succeeded", "pruned", "paused")


class Standings:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._objectives = ledger.study.objectives
        self.has_result = False
        """Some trial has succeeded."""
        self.target: Reason | None = None
        self._front: dict[tuple[float, ...], float] = {}
        """The Pareto front's losses, each with the time at which a point first scored it."""
        self._best: Result[Trial] | None = None
        self._rested: dict[int, float] = {}
        self._rest_times: list[float] = []
        self._holders: dict[int, Result[Trial]] = {}
        """The complete and the pruned points that have folders, but for near ties."""
        self._ties: dict[int, Result[Trial]] = {}
        self._leaders: dict[int, tuple[float, ...]] = {}
        """The losses of complete points that are kept for being on the front."""

    def update(self) -> None:
        ledger, study = self._ledger, self._ledger.study
        for point in sorted(ledger.take_changed_points()):
            result = ledger.result(point)
            self.has_result |= bool(result.succeeded)
            if not self._objectives:
                continue
            rested = self._note_rest(result) if study.budget.patience else 0.0
            if result.complete:
                self.target = self.target or budgets.target_reached(study, result)
            if result.complete and (study.budget.patience or study.checkpoints_kept is not None):
                self._rank(result, rested)
            if study.checkpoints_kept is not None:
                self._holders.pop(point, None)
                has_folder = any(map(_is_removable, result.trials))
                if has_folder and (result.complete or result.state == "pruned"):
                    self._holders[point] = result

    def points_since_progress(self) -> int:
        """Progress is a new best point, or with several objectives a new one on the front."""
        if not self._front:
            return 0
        since = max(self._front.values())
        return len(self._rest_times) - bisect.bisect_right(self._rest_times, since)

    def take_losers(self) -> list[Trial]:
        """Return the trials that can neither run nor win again, and that `keep` has no room for."""
        room, best = self._ledger.study.checkpoints_kept, self._best
        # Until some point is complete, any pruned one may yet be trained to the end.
        if room is None or best is None:
            return []
        holders = self._holders.values()
        order = ranking.ranked(self._objectives, (r for r in holders if r.complete))
        if self._objectives[1:] and room:
            for result in order:
                if (own := ranking.losses(self._objectives, result.values)) in self._front:
                    self._leaders[result.point] = own
                    self._ties[result.point] = self._holders.pop(result.point)
            order = [result for result in order if result.point in self._holders]
            room = max(room - len(self._leaders), 0)
        pruned = [result for result in holders if not result.complete]
        losers: list[Trial] = []
        for result in [*order, *ranking.furthest_first(self._objectives, pruned)][room:]:
            del self._holders[result.point]
            # More seeds could put a near tie first.
            if self._ledger.study.checkpoints_kept and ranking.within_noise(best, result):
                self._ties[result.point] = result
            else:
                losers += filter(_is_removable, result.trials)
        return losers

    def _note_rest(self, result: Result[Trial]) -> float:
        if (before := self._rested.pop(result.point, None)) is not None:
            del self._rest_times[bisect.bisect_left(self._rest_times, before)]
        attempts = (a for t in result.trials for a in self._ledger.attempts.get(t.number, ()))
        rested = max((attempt.end_time or 0 for attempt in attempts), default=0)
        # Patience starts anew with a changed space.
        if result.state in _TRIED and result.point >= self._ledger.study.lineage.earlier_points:
            self._rested[result.point] = rested
            bisect.insort(self._rest_times, rested)
        return rested

    def _rank(self, result: Result[Trial], rested: float) -> None:
        own = ranking.losses(self._objectives, result.values)
        if not any(ranking.dominates(other, own) for other in self._front):
            # To equal the best is no progress, so of equal points the earliest counts.
            rested = min(rested, self._front.get(own, rested))
            left = {k: v for k, v in self._front.items() if not ranking.dominates(own, k)}
            self._front = {**left, own: rested}
            for point in [p for p, losses in self._leaders.items() if losses not in self._front]:
                del self._leaders[point]
                self._holders[point] = self._ties.pop(point)
        best = ranking.ranked(self._objectives, filter(None, (self._best, result)))[0]
        if best is not self._best:
            self._best = best
            self._holders |= self._ties
            self._ties, self._leaders = {}, {}


def _is_removable(trial: Trial) -> bool:
    is_kept = trial.borrowed or trial.waits or trial.excluded
    return bool(trial.checkpoint_dir) and not (trial.discarded or is_kept)
