"""Chooses what a free slot runs next: a repeat, a paused trial, or a new point.

The scheduler thinks on a thread of its own. A quick answer is waited for; a slow one wakes the
study's loop, which looks after the jobs meanwhile.
"""

import functools
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from typing import Any

from hpt_orchestrator.engine.attempts.retirement import why_retired
from hpt_orchestrator.engine.budgets import promises_a_result
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.engine.tasks import wait_or_wake
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.records import Trial, TrialState
from hpt_orchestrator.search.scheduler import Resume, Slot, Start


@dataclass(frozen=True)
class _Question:
    """While all of this stays the same, so does the scheduler's answer."""

    slot: Slot
    verdicts: int
    ends: int


class Planner:
    def __init__(
        self,
        ledger: Ledger,
        submit: Callable[[Callable[[], Any]], "Future[Any]"],
        wake: Callable[[], None],
    ) -> None:
        """`submit` makes calls in order, on another thread."""
        self._ledger = ledger
        self._submit = submit
        self._wake = wake
        self._calls: list[Future[Any]] = []
        self._asked: tuple[_Question, Future[Any]] | None = None
        self._declined: _Question | None = None
        self._ends = 0
        self._exhausted = False
        self.winding_down = False
        """A budget allows no new point."""

    @property
    def points_left(self) -> int:
        if self._exhausted:
            return 0
        if self.winding_down:
            return self._ledger.listed_points_left
        return max(self._ledger.study.planned_points - len(self._ledger.points), 0)

    @property
    def is_thinking(self) -> bool:
        return self._asked is not None

    def tell_scheduler(self) -> None:
        """Pass on the points that have ended, and raise what an earlier call has raised."""
        ledger = self._ledger
        while ledger.ended_points:
            self._ends += 1
            self._call(functools.partial(ledger.scheduler.on_end, ledger.ended_points.pop(0)))
        while self._calls and self._calls[0].done():
            self._calls.pop(0).result()

    def add_work(self) -> bool:
        """Make at least one more trial pending, and return whether there was one."""
        added = self._repeat() or self._suggest() or (not self.is_thinking and self._spare())
        if added or not (self.points_left or self._ledger.paused):
            self._ledger.slot_awaits_verdict = False
        return added

    def close(self) -> None:
        """Let the current call finish: native code may crash if the process exits under it."""
        wait([call for call in self._calls if not call.cancel()])

    def _call(self, call: Callable[[], Any]) -> "Future[Any]":
        is_free = not self._calls or self._calls[-1].done()
        self._calls.append(future := self._submit(call))
        wait_or_wake(future, self._wake, is_free)
        return future

    def _repeat(self) -> bool:
        ledger = self._ledger
        if not ledger.repeats_due:
            return False
        with ledger.transaction():
            self._add_trials(min(ledger.repeats_due), len(ledger.study.space.repeats))
        return True

    def _suggest(self) -> bool:
        ledger = self._ledger
        if self._asked is None and not self.points_left and not ledger.paused:
            return False
        self.tell_scheduler()
        ledger.slot_awaits_verdict = True  # Before it is asked, so that no verdict is missed.
        paused = {ledger.trials[number].point: number for number in ledger.paused}
        # A point that a revision listed goes before any paused one.
        offered = () if ledger.listed_points_left and self.points_left else paused
        slot = Slot(self.points_left, frozenset(offered), len(ledger.open), ledger.steps)
        question = _Question(slot, ledger.verdicts, self._ends)
        if self._asked is None:
            if question == self._declined:
                return False
            self._asked = question, self._call(functools.partial(self._ask, slot))
        asked, answer = self._asked
        if not answer.done():
            return False
        self._asked = None
        match answer.result():
            case Start(point), state:
                with ledger.transaction():
                    ledger.update_study(search_state=state)
                    ledger.put_point(point)
                    repeats = 1 if ledger.study.pruner else len(ledger.study.space.repeats)
                    self._add_trials(point.number, repeats)
                return True
            case Resume(number), state if number in paused:
                with ledger.transaction():
                    ledger.save_search_state(number, state)
                    ledger.update_trial(paused[number], state=TrialState.PENDING, reason=None)
                return True
            case Resume(number), _ if number not in asked.slot.paused:
                raise ValueError(f"The scheduler resumed point {number}, which is not paused.")
        if asked != question:  # The inputs changed meanwhile, so the answer is stale.
            return self._suggest()
        self._declined = question
        self._exhausted |= slot.points_left > 0 and not ledger.open
        return False

    def _ask(self, slot: Slot) -> tuple[Start | Resume | None, dict[str, Any]]:
        """Return the suggestion, and the state that is to be stored with it."""
        scheduler = self._ledger.scheduler
        suggestion = scheduler.suggest(slot)
        if suggestion is None:
            return None, {}
        return suggestion, scheduler.state(
            None if isinstance(suggestion, Start) else suggestion.point
        )

    def _add_trials(self, point: int, total: int) -> None:
        ledger = self._ledger
        ledger.repeats_due.discard(point)
        for repeat in range(len(ledger.by_point[point]), total):
            params = {**ledger.points[point].params, **ledger.study.space.repeats[repeat]}
            ledger.put_trial(Trial(len(ledger.trials), point, params, repeat=repeat))

    def _spare(self) -> bool:
        """Train a trial that was cut short to the end, if those that beat it have all failed."""
        ledger = self._ledger
        if ledger.open or not promises_a_result(ledger.study):
            return False
        results = ledger.results()
        cut_short = [result for result in results if result.state in ("pruned", "paused")]
        cut_short = [r for r in cut_short if not why_retired(ledger.study, r.trials[0])]
        if not cut_short or any(result.succeeded for result in results):
            return False
        number = ranking.furthest_first(ledger.study.objectives, cut_short)[0].trials[0].number
        trial = replace(ledger.trials[number], spared=True)
        if trial.discarded:  # It had lost to a trial that has since been excluded.
            trial = replace(trial, first_attempt=len(ledger.attempts[number]) + 1)
        # If it trained past its verdict, its checkpoint may leave it no step to report.
        summary = ledger.stored_progress(trial).summary()
        with ledger.transaction():
            ledger.put_trial(
                replace(
                    trial, state=TrialState.PENDING, reason=None, end_time=None, summary=summary
                )
            )
            ledger.tell(f"No trial was trained to the end, so trial {number} goes on.", False)
        return True
