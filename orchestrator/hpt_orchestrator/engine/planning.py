"""Chooses what a free slot runs next: a repeat, a paused trial, or a new point."""

from hpt_orchestrator.engine import checkpoints
from hpt_orchestrator.engine.ledger import Ledger
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.search.scheduler import Resume, Slot, Start


class Planner:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._exhausted = False
        self.winding_down = False
        """A budget allows no new point."""

    @property
    def points_left(self) -> int:
        if self._exhausted or self.winding_down:
            return 0
        return max(self._ledger.study.planned_points - len(self._ledger.points), 0)

    def add_work(self) -> bool:
        """Make at least one more trial pending, and return whether there was one."""
        return self._repeat() or self._suggest() or self._spare()

    def _repeat(self) -> bool:
        ledger = self._ledger
        if not ledger.owed:
            return False
        with ledger.transaction():
            self._add_trials(min(ledger.owed), len(ledger.study.space.repeats))
        return True

    def _suggest(self) -> bool:
        ledger = self._ledger
        if not self.points_left and not ledger.paused:
            return False
        paused = {ledger.trials[number].point: number for number in ledger.paused}
        slot = Slot(self.points_left, paused.keys(), len(ledger.open), ledger.steps)
        suggestion = ledger.scheduler.suggest(slot)
        with ledger.transaction():
            match suggestion:
                case Start(point):
                    ledger.update_study(search_state=ledger.scheduler.state())
                    ledger.put_point(point)
                    repeats = 1 if ledger.study.pruner else len(ledger.study.space.repeats)
                    self._add_trials(point.number, repeats)
                case Resume(number):
                    ledger.save_search_state(number)
                    ledger.update_trial(paused[number], state=TrialState.PENDING, reason=None)
                case None:
                    self._exhausted = not ledger.open
        return suggestion is not None

    def _add_trials(self, point: int, total: int) -> None:
        ledger = self._ledger
        ledger.owed.discard(point)
        for repeat in range(len(ledger.by_point[point]), total):
            params = {**ledger.points[point].params, **ledger.study.space.repeats[repeat]}
            ledger.put_trial(Trial(len(ledger.trials), point, params, repeat=repeat))

    def _spare(self) -> bool:
        """Train a trial that was cut short to the end, if those that beat it have all failed."""
        ledger = self._ledger
        if ledger.open or not promises_a_result(ledger):
            return False
        with ledger.transaction():
            results = ledger.results()
            cut_short = [result for result in results if result.state in ("pruned", "paused")]
            if not cut_short or any(result.succeeded for result in results):
                return False
        number = checkpoints.furthest_first(ledger.study, cut_short)[0].trials[0].number
        # If it outran its verdict, its checkpoint may leave it no step to report.
        summary = ledger.whole_summary(number)
        with ledger.transaction():
            ledger.update_trial(
                number,
                state=TrialState.PENDING,
                reason=None,
                end_time=None,
                summary=summary,
                spared=True,
            )
            ledger.tell(f"No trial was trained to the end, so trial {number} goes on.", False)
        return True


def promises_a_result(ledger: Ledger) -> bool:
    """Return whether the study may not end before some trial is fully trained."""
    pruner = ledger.study.pruner
    return pruner is not None and (pruner.pause or ledger.scheduler.promises_a_result)
