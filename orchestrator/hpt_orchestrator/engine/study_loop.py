"""One pass over a study: look after its jobs, fill its free slots, and end it when it is done."""

from dataclasses import dataclass, field
from enum import IntEnum

from hpt_orchestrator.engine import budgets
from hpt_orchestrator.engine.attempts import outcomes
from hpt_orchestrator.engine.attempts.supervisor import Supervisor
from hpt_orchestrator.engine.failure_watch import FailureWatch
from hpt_orchestrator.engine.planner import Planner
from hpt_orchestrator.engine.run_time import ClockSteps
from hpt_orchestrator.engine.standings import Standings
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import StudyState, TrialState
from hpt_orchestrator.model.wording import duration

_KILL_SECONDS = 15.0
_WHOLE = (Cause.COMPLETED, Cause.SPACE_EXHAUSTED)
BY_USER = Reason(Cause.STOPPED, "Someone ran `hpt stop`.")
INTERRUPTED = Reason(Cause.INTERRUPTED, "The study was interrupted.")
_OUT_OF_BUDGET = Reason(Cause.BUDGET_SPENT, "Its study spent its budget.gpu_hours.")


class Leave(IntEnum):
    """Ways to leave a study unfinished. A later one overrides an earlier one."""

    NO = 0
    ONCE_STOPPED = 1
    """Start nothing, and detach when the trials that are to be stopped have ended."""
    DETACH = 2
    """Let its jobs run on."""
    INTERRUPT = 3
    """Stop its jobs, and return their trials to pending."""
    KILL = 4
    """The same, with no grace."""


@dataclass
class Requests:
    """What users have asked for. Other threads set these."""

    leave: Leave = Leave.NO
    stop_study: bool = False
    stop_trials: frozenset[int] = field(default_factory=frozenset)

    def trials_to_stop(self, ledger: Ledger) -> frozenset[int]:
        return frozenset(n for n in self.stop_trials if n in ledger.open or n in ledger.paused)


@dataclass(frozen=True)
class _Ending:
    state: StudyState
    reason: Reason | None
    trial_state: TrialState
    trial_reason: Reason


def _ending(state: StudyState, reason: Reason) -> _Ending:
    cut_short = Reason(Cause.STUDY_ENDED, f"Its study {state} first.")
    return _Ending(state, reason, TrialState.STOPPED, cut_short)


class Control:
    def __init__(
        self, ledger: Ledger, supervisor: Supervisor, planner: Planner, requests: Requests
    ) -> None:
        self._ledger = ledger
        self._supervisor = supervisor
        self._requests = requests
        self._planner = planner
        self._failures = FailureWatch(ledger)
        self._reviewed: tuple[int, int] | None = None
        self._stagnation: Reason | None = None
        self._standings = Standings(ledger)
        self._clock_steps = ClockSteps(ledger)
        self._ending: _Ending | None = None
        self._kill_time: float | None = None
        self.finished = False

    def step(self) -> bool:
        """Return whether there is more to do at once."""
        ledger, requests = self._ledger, self._requests
        self._clock_steps.discount()
        # Jobs that have already ended get their true result before anything is stopped.
        self._supervisor.tend()
        stopping = requests.trials_to_stop(ledger)
        for number in stopping:
            self._supervisor.stop(number, TrialState.STOPPED, BY_USER)
        # An ending is final: stopping the last trials must not make a study look complete.
        ending = self._ending = self._ending or self._find_ending()
        if ending is not None:
            stopping = frozenset(ledger.open)
            for number in sorted(stopping):
                self._supervisor.stop(number, ending.trial_state, ending.trial_reason)
        if stopping:
            self._supervisor.tend(stopping, 0 if requests.leave is Leave.KILL else None)
        self._planner.tell_scheduler()
        if ending is None and requests.leave is Leave.NO:
            return self._fill_slots()
        if ending is None:
            is_settled = not stopping and not self._planner.is_thinking
            self.finished = requests.leave is Leave.ONCE_STOPPED and is_settled
        elif not ledger.live or self._out_of_patience():
            self._close(ending)
        return False

    def seconds_to_deadline(self) -> float:
        """Return how long the next step can wait, if nothing happens."""
        ledger, study = self._ledger, self._ledger.study
        if self._ending is not None:
            return 0
        waits = [self._supervisor.seconds_to_deadline()]
        if study.study_timeout is not None:
            waits.append(study.study_timeout - self._seconds_since_open())
        if study.budget.gpu_hours is not None and ledger.live and not self._gpu_hours_spent():
            left = study.budget.gpu_hours * 3600 / study.gpus_per_trial - self._seconds_run()
            waits.append(left / len(ledger.live))
        return min(waits)

    def _has_no_work(self) -> bool:
        planner = self._planner
        if self._ledger.open or planner.points_left:
            return False
        return not planner.add_work() and not planner.is_thinking

    def _find_ending(self) -> _Ending | None:
        ledger, requests = self._ledger, self._requests
        if ending := self._review():
            return ending
        spent = self._gpu_hours_spent()
        if spent and (self._standings.has_result or not budgets.promises_a_result(ledger.study)):
            return _Ending(self._state_if_cut_off, spent, TrialState.STOPPED, _OUT_OF_BUDGET)
        cut_off = spent or self._standings.target or self._stagnation
        self._planner.winding_down = cut_off is not None
        if self._has_no_work():
            whole = outcomes.completion(ledger.study, len(ledger.points), len(ledger.trials))
            early = len(ledger.points) < ledger.study.planned_points
            if (samplers := ledger.scheduler.proposer.ending) is not None:
                has_failed = samplers.code is Cause.SAMPLER_FAILED
                return _ending(StudyState.FAILED if has_failed else StudyState.SUCCEEDED, samplers)
            if cut_off is None or not early:
                return _ending(StudyState.SUCCEEDED, whole)
            return _ending(self._state_if_cut_off, cut_off)
        if requests.stop_study:
            return _ending(StudyState.STOPPED, BY_USER)
        limit = ledger.study.study_timeout
        if limit is not None and self._seconds_since_open() >= limit:
            reached = f"reached its study_timeout of {duration(limit)}. Run it again to go on."
            return _Ending(
                self._state_if_cut_off,
                Reason(Cause.TIMEOUT, f"It {reached}"),
                TrialState.STOPPED,
                Reason(Cause.TIMEOUT, f"Its study {reached}"),
            )
        if requests.leave >= Leave.INTERRUPT:
            return _Ending(StudyState.RUNNING, None, TrialState.PENDING, INTERRUPTED)
        return None

    @property
    def _state_if_cut_off(self) -> StudyState:
        return StudyState.SUCCEEDED if self._standings.has_result else StudyState.STOPPED

    def _review(self) -> _Ending | None:
        """Check new results against the target, the patience and the limit on failures."""
        ledger, study = self._ledger, self._ledger.study
        mark = (len(ledger.trials) - len(ledger.open), ledger.attempts_ended)
        if mark == self._reviewed:
            return None
        self._reviewed = mark
        standings = self._standings
        standings.update()
        if standings.target is not None and not ledger.has_asked_work:
            return _ending(StudyState.SUCCEEDED, standings.target)
        self._stagnation = budgets.no_progress(study, standings.points_since_progress())
        if failure := self._failures.review():
            return _ending(StudyState.FAILED, failure)
        self._supervisor.discard(standings.take_losers())
        return None

    def _gpu_hours_spent(self) -> Reason | None:
        study = self._ledger.study
        if study.budget.gpu_hours is None:
            return None
        return budgets.gpu_hours_spent(study, self._seconds_run())

    def _seconds_run(self) -> float:
        now, lives = self._ledger.clock(), self._ledger.live.values()
        return self._ledger.seconds_of_ended + sum(live.attempt.seconds_run(now) for live in lives)

    def _seconds_since_open(self) -> float:
        record = self._ledger.record
        return record.seconds_run(self._ledger.clock()) - record.seconds_before_open

    def _out_of_patience(self) -> bool:
        """A cluster may be out of reach. The stops are stored, and the next owner sends them."""
        if self._requests.leave is not Leave.KILL:
            return False
        self._kill_time = self._kill_time or self._ledger.clock()
        return self._ledger.clock() - self._kill_time > _KILL_SECONDS

    def _fill_slots(self) -> bool:
        ledger = self._ledger
        parallel = ledger.record.parallel
        # One at a time, as late as possible: a later point has more results to learn from.
        # Among many, a few at a time, since every step also looks at every job.
        added = False
        for _ in range(1 + len(ledger.live) // 10):
            if len(ledger.open) >= parallel or not self._planner.add_work():
                break
            added = True
        waiting = sorted(ledger.open - ledger.live.keys())
        running = len(ledger.live)
        for number in waiting[: max(parallel - running, 0)]:
            self._supervisor.start(number)
        return added or len(ledger.live) > running

    def _close(self, ending: _Ending) -> None:
        ledger = self._ledger
        for_good = ending.state is not StudyState.RUNNING and not ledger.live
        if for_good:
            # Unless it has run all its trials, it is likely to be resumed, paused ones and all.
            is_whole = ending.reason is not None and ending.reason.code in _WHOLE
            self._supervisor.give_up_on_paused(waits=not is_whole)
        if for_good and ending.state is StudyState.SUCCEEDED:
            self._standings.update()
            self._supervisor.discard(self._standings.take_losers())
        with ledger.transaction():
            if for_good:
                ends = (trial.end_time or 0 for trial in ledger.trials.values())
                end_time = max(ends, default=ledger.clock())
                ledger.update_study(state=ending.state, reason=ending.reason, end_time=end_time)
            ledger.release()
        self.finished = True
