"""A running study's records in memory, and the changes that the store has yet to get.

Threads change a Ledger only under its lock. A `transaction` commits before it lets go. The intake
uses `staging`, and leaves its changes to the next commit, whoever makes it; so nothing is answered
or acted on before a commit. After a failed one the Ledger is unusable, and is read anew.

Only the study's loop changes a trial's state or the set of live attempts, so it may read those
without the lock.
"""

import contextlib
import logging
import statistics
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from hpt_orchestrator.engine.attempts.retirement import why_retired
from hpt_orchestrator.engine.failures import point_outcome
from hpt_orchestrator.engine.reports.progress import Progress
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model import doubts, ranking
from hpt_orchestrator.model.errors import UnavailableError
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import (
    Attempt,
    AttemptState,
    Event,
    Lease,
    Point,
    Report,
    StudyRecord,
    Trial,
    TrialState,
    seconds_of_ended,
)
from hpt_orchestrator.model.step_scale import Law
from hpt_orchestrator.search.scheduler import Steps
from hpt_orchestrator.search.schedulers import build_scheduler
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Changes, Store

logger = logging.getLogger("hpt_events")  # Separate, since `hpt run` shows these itself.

_COSTS_KEPT = 9
_MOST_MEASURED = 12

Result = TypeVar("Result")


@dataclass
class Live:
    """An attempt that has not ended."""

    attempt: Attempt
    progress: Progress
    heard_time: float | None = None
    """When it last reported, or was last not running."""
    listened_time: float = 0.0
    """When its sources were last known to hold nothing new. Silence counts only up to then."""
    grpc_time: float | None = None
    """When its relay last called."""
    near_miss_time: float | None = None
    search_state: Mapping[str, Any] | None = None
    """Its point's state after a verdict, until that is staged with the reports behind it."""
    drained: bool = False
    """Its job has ended, and all that it wrote has been read."""
    checked_names: set[str] = field(default_factory=set)
    resumed_from: int | None = None
    """The step at which the attempt before this one was paused."""
    awaited_step: int | None = None
    """A step that cannot be judged until the other objectives come."""
    saved_late: bool | None = None
    """Whether its checkpoint is older than the step at which it was paused, if that shows."""
    unused_check_time: float | None = None
    """When its notes on the parameters that it reads will have arrived, by whatever road."""
    first_epoch: float | None = None
    """The epoch at its first step, where a collector has found that."""
    began_again: bool = False
    """Its scheduler has started its script again, or is about to."""
    gave_step: bool = False
    stepless: int = 0
    """How many reports of the first objective have had no step, since one had."""


class Ledger:
    def __init__(
        self,
        store: Store,
        lease: Lease,
        key: str,
        clock: Callable[[], float],
        steady_clock: Callable[[], float] | None = None,
    ) -> None:
        """`steady_clock` never steps, and stands still while the machine sleeps."""
        self.clock = clock
        self.steady_clock = steady_clock or clock
        self._store = store
        self._lease = lease
        self._lock = threading.Lock()
        self._failure: BaseException | None = None
        self._steps: tuple[StudyRecord, Steps] | None = None
        self._changes = Changes()
        self.live: dict[int, Live] = {}
        self.attempts_ended = 0
        self.verdicts = 0
        self.slot_awaits_verdict = False
        """The scheduler has left a slot free, and the next verdict may change its mind."""
        self.ended_points: list[Trial] = []
        """How points have turned out, until the scheduler is told."""
        self.seldom: set[str] = set()
        """Objectives that some trial has left out of a step, so that no verdict waits for them."""
        self._load(key)

    def _load(self, key: str) -> None:
        study_id = self._lease.study_id
        with self._store.snapshot() as snapshot:
            self.record = snapshot.study(key).record
            self.study = study = read_record(self.record)
            if study.warm_start:
                self.study = study = replace(study, priors=snapshot.priors(study_id))
            self.points = {point.number: point for point in snapshot.points(study_id)}
            self.trials = {trial.number: trial for trial in snapshot.trials(study_id)}
            self.attempts = snapshot.attempts(study_id, list(self.trials.values()))
            warnings = doubts.standing(self.record, snapshot.events(study_id, level="warning"))
            self._warned = {event.key for event in warnings}
            seed = self.record.seed(study.seed)
            self.scheduler = build_scheduler(study, seed, self.record.search_state)
            self.open: set[int] = set()
            """The trials that are pending or running."""
            self.paused: set[int] = set()
            self.failed: set[int] = set()
            self.by_point: dict[int, list[int]] = defaultdict(list)
            self.repeats_due: set[int] = set()
            """The points that have earned further repeats."""
            self.measured: list[int] = []
            """The first few trials that succeeded, whose lengths show how steps count."""
            self.law: Law | None = None
            """What they show, once that has been worked out."""
            self.resumed_in_silence: set[int] = set()
            """The trials whose last attempt succeeded without a report."""
            self.probes: set[int] = set()
            self.has_scaled = any(trial.scale for trial in self.trials.values())
            self.seconds_of_ended = seconds_of_ended(self.attempts)
            self._changed_points = set(self.points)
            self._concluded: set[int] = set()
            for trial in self.trials.values():
                self._index(trial)
            for trial in self.trials.values():
                self._restore(trial, snapshot)

    def _restore(self, trial: Trial, snapshot: Snapshot) -> None:
        study, study_id, attempts = self.study, self._lease.study_id, self.attempts[trial.number]
        progress = Progress(study.objectives)
        if attempts and attempts[-1].state is not AttemptState.ENDED:
            progress = Progress(study.objectives, snapshot.scored_reports(study_id, trial))
            self._go_live(attempts[-1], progress)
        elif study.pruner and trial.repeat == 0 and not trial.excluded:
            only = None if study.objectives[1:] else study.objectives[0].metric
            reports = snapshot.reports(study_id, trial.number, only, trial.first_attempt)
            progress = Progress(study.objectives, reports)
        if trial.repeat == 0 and any(one.excluded for one in self.result(trial.point).trials):
            self._concluded.add(trial.point)
            self.scheduler.restore_excluded(self.points[trial.point], self.steps)
        elif trial.repeat == 0:
            own = {} if self.min_step is None or trial.probes else progress.values_by_step()
            curve = {trial.common_step(step): values for step, values in own.items()}
            self.scheduler.restore(self.points[trial.point], curve, self.steps)
            self.conclude(trial.point)
            if self.ended_points:
                self.scheduler.on_end(self.ended_points.pop())

    def _index(self, trial: Trial) -> None:
        if trial.repeat == len(self.by_point[trial.point]):
            self.by_point[trial.point].append(trial.number)
        # A trial whose state stays the same never leaves its set, not even for a moment.
        for members, belongs in (
            (self.open, trial.state in (TrialState.PENDING, TrialState.RUNNING)),
            (self.paused, trial.state is TrialState.PAUSED),
            (self.failed, trial.state is TrialState.FAILED and not trial.excluded),
            (
                self.probes,
                trial.probes and trial.state is not TrialState.FAILED and not trial.excluded,
            ),
        ):
            (members.add if belongs else members.discard)(trial.number)
        if trial.excluded:
            return
        has_room = len(self.measured) < _MOST_MEASURED or trial.probes
        is_measured = trial.state is TrialState.SUCCEEDED and trial.summary.first_step
        if has_room and is_measured and trial.number not in self.measured:
            self.measured.append(trial.number)
            self.law = None

    def _go_live(self, attempt: Attempt, progress: Progress) -> None:
        progress.begin(attempt.number)
        earlier = self.trials[attempt.trial].counted(self.attempts[attempt.trial])[:-1]
        paused_at = earlier[-1].paused_at if earlier else None
        self.live[attempt.trial] = Live(attempt, progress, resumed_from=paused_at)

    def conclude(self, point: int) -> None:
        """Note the repeats that a point has earned, or its outcome once it has no more."""
        trials = [self.trials[number] for number in self.by_point[point]]
        first = trials[0].state
        # A study may have had a pruner earlier.
        earned = (
            first is TrialState.SUCCEEDED if self.study.pruner else first is not TrialState.PRUNED
        )
        is_short = len(trials) < len(self.study.space.repeats)
        if earned and is_short and not any(why_retired(self.study, trial) for trial in trials):
            self.repeats_due.add(point)
        elif point not in self._concluded and all(trial.state.ended for trial in trials):
            self._concluded.add(point)
            self.ended_points.append(point_outcome(trials))

    def results(self) -> list[ranking.Result[Trial]]:
        with self._lock:
            trials = list(self.trials.values())
        return ranking.results(trials, len(self.study.space.repeats))

    def result(self, point: int) -> ranking.Result[Trial]:
        trials = tuple(self.trials[number] for number in self.by_point[point])
        return ranking.Result(point, trials, len(self.study.space.repeats))

    @property
    def listed_points_left(self) -> int:
        """How many of the points that a revision listed have yet to start."""
        return max(self.study.lineage.least_points - len(self.points), 0)

    @property
    def has_asked_work(self) -> bool:
        """Whether a point or a trial that the user listed or retried has yet to finish."""
        listed = range(self.study.lineage.listed_from, self.study.lineage.least_points)
        trials = [self.trials[number] for number in self.open]
        # A retried point may be the best, so it also gets its repeats, and its turn after a pause.
        unfinished = {self.trials[n].point for n in self.open | self.paused} | self.repeats_due
        return (
            bool(self.listed_points_left or self.repeats_due.intersection(listed))
            or any(trial.first_attempt > 1 or trial.point in listed for trial in trials)
            or any(self._is_retried(self.trials[n]) for p in unfinished for n in self.by_point[p])
        )

    def _is_retried(self, trial: Trial) -> bool:
        """Whether it had failed when the study was last started again, and has been let run."""
        opened = self.record.open_time
        before = [a for a in self.attempts[trial.number] if a.end_time and a.end_time <= opened]
        if trial.state is TrialState.FAILED or not before or before[-1].reason is None:
            return False
        if before[-1].stop is not None:
            return before[-1].stop.outcome is TrialState.FAILED
        return before[-1].reason.code not in (Cause.PREEMPTED, Cause.LATE_NODE)

    def take_changed_points(self) -> set[int]:
        """Return the points with a trial whose state has changed since the last call."""
        changed, self._changed_points = self._changed_points, set()
        return changed

    def note_restart_cost(self, steps: float | None) -> None:
        if steps is not None:
            self.update_study(restart_costs=(*self.record.restart_costs, steps)[-_COSTS_KEPT:])

    def save_search_state(self, point: int, state: Mapping[str, Any]) -> None:
        self.put_point(replace(self.points[point], search_state=state))

    @property
    def min_step(self) -> int | None:
        stated = self.study.pruner.min_step if self.study.pruner else None
        return self.record.min_step if stated is None else stated

    @property
    def max_step(self) -> int | None:
        return self.study.max_step(self.record.max_step)

    def own_max_step(self, trial: Trial) -> int | None:
        """Return the step of this trial at which training is complete."""
        if self.max_step is None or trial.scale is None:
            return self.max_step
        # A stated one is not known to be the reference trial's, so a finished one counts first.
        common = self.record.max_step or self.max_step
        return trial.own_step(common)

    @property
    def steps(self) -> Steps:
        record, known = self.record, self._steps  # The loop reads this without the lock.
        if known is None or known[0] is not record:
            first = 1 if self.min_step is None else self.min_step
            cost = statistics.median(record.restart_costs) if record.restart_costs else None
            known = self._steps = record, Steps(first, self.max_step, cost)
        return known[1]

    @contextlib.contextmanager
    def staging(self) -> Iterator[None]:
        with self._lock:
            self._raise_if_invalid()
            try:
                yield
            except BaseException as error:
                self.invalidate(error)
                raise

    def unlocked(self, call: Callable[..., Result], *arguments: Any) -> Result:
        """Inside `staging`, let other threads in for a call. They may commit what is staged."""
        self._lock.release()
        try:
            return call(*arguments)
        finally:
            self._lock.acquire()

    @contextlib.contextmanager
    def transaction(self, prove_lease: bool = False) -> Iterator[None]:
        with self.staging():
            yield
            changes, self._changes = self._changes, Changes()
            if changes or prove_lease:
                self._store.commit(self._lease, changes)
        for event in changes.events:
            level = logging.WARNING if event.level == "warning" else logging.INFO
            logger.log(level, "%s", event.message, extra=self.record.in_log)

    def commit(self, prove_lease: bool = False) -> None:
        """Store what is staged. This also raises what another thread has failed with."""
        with self.transaction(prove_lease):
            pass

    def close(self) -> None:
        """Wait for a commit that is under way, and allow no other."""
        with self._lock:
            self.invalidate(UnavailableError("The study is no longer run from this reading of it."))

    def _raise_if_invalid(self) -> None:
        if self._failure is not None:
            raise self._failure

    def invalidate(self, error: BaseException) -> None:
        """Make every later transaction raise this error."""
        self._failure = self._failure or error

    def stored_progress(self, trial: Trial) -> Progress:
        if not self.attempts[trial.number]:
            return Progress(self.study.objectives)
        with self._store.snapshot() as snapshot:
            reports = snapshot.scored_reports(self._lease.study_id, trial)
            return Progress(self.study.objectives, reports)

    def update_study(self, **fields: Any) -> None:
        record = replace(self.record, **fields)
        if record != self.record:
            self.record = self._changes.study = record

    def put_point(self, point: Point) -> None:
        if point != self.points.get(point.number):
            self.points[point.number] = self._changes.points[point.number] = point

    def put_trial(self, trial: Trial) -> None:
        if (before := self.trials.get(trial.number)) is None or before.state is not trial.state:
            self._changed_points.add(trial.point)
        self.trials[trial.number] = self._changes.trials[trial.number] = trial
        self._index(trial)

    def update_trial(self, number: int, **fields: Any) -> None:
        if any(getattr(self.trials[number], name) != value for name, value in fields.items()):
            self.put_trial(replace(self.trials[number], **fields))

    def add_attempt(self, attempt: Attempt, progress: Progress) -> None:
        self.attempts[attempt.trial].append(attempt)
        self._go_live(attempt, progress)
        self._save(attempt)

    def update_attempt(self, live: Live, **fields: Any) -> None:
        if any(getattr(live.attempt, name) != value for name, value in fields.items()):
            live.attempt = self.attempts[live.attempt.trial][-1] = replace(live.attempt, **fields)
            self._save(live.attempt)
            if live.attempt.state is AttemptState.ENDED:
                del self.live[live.attempt.trial]
                self.attempts_ended += 1
                self.seconds_of_ended += live.attempt.seconds_run(0)

    def _save(self, attempt: Attempt) -> None:
        self._changes.attempts[attempt.trial, attempt.number] = attempt
        # Those who follow a study are sent trials that changed, with their attempts.
        self._changes.trials[attempt.trial] = self.trials[attempt.trial]

    def add_reports(self, reports: list[Report]) -> None:
        self._changes.reports += reports

    def tell(self, message: str, routine: bool = True) -> None:
        self._changes.events.append(Event(self.clock(), "info" if routine else "notice", message))

    def warn(self, key: str, message: str) -> None:
        if key not in self._warned:
            self._warned.add(key)
            self._changes.events.append(Event(self.clock(), "warning", message, key))

    def release(self) -> None:
        self._changes.release = True
