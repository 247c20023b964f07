"""One pass over a study: look after its jobs, fill its free slots, and end it when it is done."""

from dataclasses import dataclass, field
from enum import IntEnum

from hpt_orchestrator.engine import outcomes
from hpt_orchestrator.engine.ledger import Ledger
from hpt_orchestrator.engine.supervisor import Supervisor
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import StudyState, Trial, TrialState
from hpt_orchestrator.model.wording import duration

_KILL_SECONDS = 15.0
_BY_USER = Reason(Cause.STOPPED, "Someone ran `hpt stop`.")
_INTERRUPTED = Reason(Cause.INTERRUPTED, "The study was interrupted.")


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
    def __init__(self, ledger: Ledger, supervisor: Supervisor, requests: Requests) -> None:
        self._ledger = ledger
        self._supervisor = supervisor
        self._requests = requests
        self._exhausted = False
        self._ended_when_checked = -1
        self._ending: _Ending | None = None
        self._kill_time: float | None = None
        self.finished = False

    def step(self) -> bool:
        """Return whether there is more to do at once."""
        ledger, requests = self._ledger, self._requests
        # Jobs that have already ended get their true result before anything is stopped.
        self._supervisor.tend()
        stopping = requests.stop_trials & ledger.open
        for number in stopping:
            self._supervisor.stop(number, TrialState.STOPPED, _BY_USER)
        # Once chosen it stands: stopping the last trials must not make a study look complete.
        ending = self._ending = self._ending or self._find_ending()
        if ending is not None:
            stopping = frozenset(ledger.open)
            for number in sorted(stopping):
                self._supervisor.stop(number, ending.trial_state, ending.trial_reason)
        if stopping:
            self._supervisor.tend(stopping, 0 if requests.leave is Leave.KILL else None)
        if ending is None and requests.leave is Leave.NO:
            return self._fill_slots()
        if ending is None:
            self.finished = requests.leave is Leave.ONCE_STOPPED and not stopping
        elif not ledger.live or self._out_of_patience():
            self._close(ending)
        return False

    def _find_ending(self) -> _Ending | None:
        ledger, requests = self._ledger, self._requests
        ended = len(ledger.trials) - len(ledger.open)
        if ended != self._ended_when_checked:
            self._ended_when_checked = ended
            trials, since = ledger.trials.values(), ledger.record.open_time
            if success := self._target_reached():
                return _ending(StudyState.SUCCEEDED, success)
            if failure := outcomes.too_many_failures(ledger.study, trials, since):
                return _ending(StudyState.FAILED, failure)
        if not ledger.open and not self._wants_more():
            return _ending(StudyState.SUCCEEDED, outcomes.completion(ledger.study, ended))
        if requests.stop_study:
            return _ending(StudyState.STOPPED, _BY_USER)
        limit = ledger.study.study_timeout
        if limit is not None and ledger.clock() >= ledger.record.open_time + limit:
            reached = f"reached its study_timeout of {duration(limit)}. Run it again to go on."
            scored = any(trial.state is TrialState.SUCCEEDED for trial in ledger.trials.values())
            return _Ending(
                StudyState.SUCCEEDED if scored else StudyState.STOPPED,
                Reason(Cause.TIMEOUT, f"It {reached}"),
                TrialState.STOPPED,
                Reason(Cause.TIMEOUT, f"Its study {reached}"),
            )
        if requests.leave >= Leave.INTERRUPT:
            return _Ending(StudyState.RUNNING, None, TrialState.PENDING, _INTERRUPTED)
        return None

    def _target_reached(self) -> Reason | None:
        objective = self._ledger.study.objective
        if objective is None or objective.target is None:
            return None
        for trial in self._ledger.trials.values():
            if trial.state is TrialState.SUCCEEDED and objective.is_reached(trial.summary.value):
                reached = f"Trial {trial.number} reached the target of {objective.target}."
                return Reason(Cause.TARGET_REACHED, reached)
        return None

    def _out_of_patience(self) -> bool:
        """A cluster may be out of reach. The stops are stored, and the next owner sends them."""
        if self._requests.leave is not Leave.KILL:
            return False
        self._kill_time = self._kill_time or self._ledger.clock()
        return self._ledger.clock() - self._kill_time > _KILL_SECONDS

    def _wants_more(self) -> bool:
        return not self._exhausted and len(self._ledger.trials) < self._ledger.study.planned_trials

    def _fill_slots(self) -> bool:
        ledger = self._ledger
        parallel = ledger.record.parallel
        # One at a time, as late as possible: a later point has more results to learn from.
        proposing = len(ledger.open) < parallel and self._wants_more()
        if proposing:
            self._propose()
        waiting = sorted(ledger.open - ledger.live.keys())
        running = len(ledger.live)
        for number in waiting[: max(parallel - running, 0)]:
            self._supervisor.start(number)
        return proposing or len(ledger.live) > running

    def _propose(self) -> None:
        ledger = self._ledger
        point = ledger.search.propose()
        if point is None:
            self._exhausted = True
            return
        with ledger.transaction():
            ledger.update_study(search_state=ledger.search.state())
            ledger.put_point(point)
            ledger.put_trial(Trial(len(ledger.trials), point.number, point.params))

    def _close(self, ending: _Ending) -> None:
        ledger = self._ledger
        with ledger.transaction():
            if ending.state is not StudyState.RUNNING and not ledger.live:
                ends = (trial.end_time or 0 for trial in ledger.trials.values())
                end_time = max(ends, default=ledger.clock())
                ledger.update_study(state=ending.state, reason=ending.reason, end_time=end_time)
            ledger.release()
        self.finished = True
