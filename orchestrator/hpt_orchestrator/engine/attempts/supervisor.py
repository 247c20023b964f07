"""Looks after a study's live attempts: launches, watches, stops and finishes their jobs."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace

from hpt import _records
from hpt_orchestrator.backends.interface import LOG, Job, JobStatus, Phase
from hpt_orchestrator.engine import relocation
from hpt_orchestrator.engine.attempts import (
    checkpoints,
    deadlines,
    logs,
    outcomes,
    pauses,
    reconcile,
    retirement,
)
from hpt_orchestrator.engine.attempts.code_version import CodeWatch
from hpt_orchestrator.engine.attempts.job_spec import Jobs
from hpt_orchestrator.engine.attempts.save_holds import SaveHolds
from hpt_orchestrator.engine.messages import events, warnings
from hpt_orchestrator.engine.reports import scaling, strays
from hpt_orchestrator.engine.reports.sources import files
from hpt_orchestrator.engine.study_state import Ledger, Live
from hpt_orchestrator.engine.tasks import wait_or_wake
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import AttemptState, Stop, Trial, TrialState

_ROUTINE = (
    Cause.PRUNED,
    Cause.PAUSED,
    Cause.QUEUED,
    Cause.INTERRUPTED,
    Cause.STUDY_ENDED,
    Cause.EXCLUDED,
)
_UNSETTLED_SECONDS = 0.5
_VANISHED = Reason(Cause.LOST, "Its job disappeared, and left no result.")
_VERDICT_LOST = Reason(Cause.LOST, "Its job ended after the backup, perhaps because it was pruned.")


class Supervisor:
    """Back ends and a trial's files may be slow, so a transaction touches neither."""

    def __init__(
        self,
        ledger: Ledger,
        jobs: Jobs,
        drain: Callable[[Live], "Future[int]"],
        wake: Callable[[], None],
    ) -> None:
        self._ledger = ledger
        self._start_time = ledger.clock()
        self._drain = drain
        self._wake = wake
        self._jobs = jobs
        self._backend = jobs.backend
        self._code = CodeWatch(ledger.study, ledger.record)
        counted = (trial for trial in ledger.trials.values() if not trial.excluded)
        earlier = [a for trial in counted for a in trial.counted(ledger.attempts[trial.number])]
        self._last_code = max(earlier, key=lambda a: a.create_time).code if earlier else None
        self._holds = SaveHolds(ledger)
        self._graces_given: dict[int, float] = {}
        self._draining: dict[int, tuple[JobStatus, Future[int]]] = {}
        self._noted: dict[int, JobStatus | None] = {}
        self._running = {
            number: jobs.job(ledger.trials[number], live.attempt, ledger.attempts[number])
            for number, live in ledger.live.items()
        }
        self._unseen = set(self._running)
        """The jobs of an earlier orchestrator, until they are found to be alive."""
        self._backend.adopt(list(self._running.values()))

    def start(self, number: int) -> None:
        """Store a new attempt for a pending trial and launch it, or note what it waits for."""
        ledger = self._ledger
        earlier = ledger.attempts[number]
        placement = self._jobs.reserve(ledger.trials[number], earlier)
        if isinstance(placement, Reason):
            with ledger.transaction():
                self._note_waiting(number, placement)
            return
        trial = self._located(ledger.trials[number])
        last, is_set_aside = next(reversed(trial.counted(earlier)), None), False
        if last is None or last.backend != ledger.study.backend:
            trial = replace(trial, checkpoint_dir=self._own_folder(trial), borrowed=False)
        elif last.restore != ledger.record.restore and not self._is_in_home(trial.checkpoint_dir):
            # What is there may have been trained on since the backup, past all that is stored.
            folder = self._own_folder(trial, len(earlier) + 1)
            trial, is_set_aside = replace(trial, checkpoint_dir=folder, borrowed=False), True
        elif trial.borrowed:
            trial = relocation.own_copy(trial, self._own_folder(trial), ledger.study)
        trial = replace(trial, folder_lasts=ledger.study.folder_lasts(trial.checkpoint_dir))
        code, progress = self._code.look(), ledger.stored_progress(trial)
        attempt = self._jobs.attempt(trial, len(earlier) + 1, placement, code, ledger.clock())
        saved_late = None
        if last and last.paused_at is not None and ledger.study.shares_files:
            saves = checkpoints.saved_files(trial.checkpoint_dir).values()
            saved_late = pauses.saved_late([time for time, _ in saves], progress)
        with ledger.transaction():
            ledger.put_trial(replace(trial, reason=None, discarded=False, waits=False))
            ledger.add_attempt(attempt, progress)
            if is_set_aside and ledger.study.has_lasting_checkpoints:
                ledger.tell(
                    f"Trial {number} starts afresh: its checkpoint is not the backup's.", False
                )
            ledger.update_study(latest_trial=number)
            ledger.live[number].saved_late = saved_late
            warnings.warn_of_changed_code(ledger, attempt, self._last_code)
        self._last_code = code
        self._running[number] = self._jobs.job(trial, attempt, earlier)
        self._backend.launch(self._running[number])

    def stop(self, number: int, outcome: TrialState, reason: Reason) -> None:
        """Decide to end a trial. An existing verdict is kept."""
        ledger = self._ledger
        with ledger.transaction():
            live = ledger.live.get(number)
            # A job that has ended keeps its true result, though its reports are still being read.
            if live is not None and live.attempt.stop is None and number not in self._draining:
                ledger.update_attempt(live, stop=Stop(outcome, reason, ledger.clock()))
            elif live is None and not ledger.trials[number].state.ended:
                self._settle(number, outcomes.Outcome(outcome, reason))
        if live is None:
            self._jobs.withdraw(number, ledger.attempts[number])

    def give_up_on_paused(self, waits: bool) -> None:
        """With `waits`, they keep their folders for a run with a higher budget."""
        with self._ledger.transaction():
            for number in sorted(self._ledger.paused):
                self._settle(number, outcomes.not_promoted(self._ledger.trials[number], waits))

    def discard(self, losers: Sequence[Trial]) -> None:
        """Remove these trials' checkpoint folders."""
        if losers:
            # Stored first: a folder left over does less harm than a trial resumed without one.
            with self._ledger.transaction():
                for trial in losers:
                    self._ledger.update_trial(trial.number, discarded=True)
            self._backend.discard([self._located(trial).checkpoint_dir for trial in losers])

    def tend(self, hurried: frozenset[int] = frozenset(), grace: float | None = None) -> None:
        self._ledger.commit()
        for number, job in list(self._running.items()):
            if number in self._draining:
                self._finish_if_drained(number)
                continue
            status = self._backend.status(job)
            if self._runs_on(number, status):
                continue
            live, hurry = self._ledger.live[number], number in hurried
            # A verdict that comes after this look waits for the next one.
            is_signalled = hurry or number in self._graces_given
            saving = not is_signalled and (live.attempt.stop is None or self._holds.is_saving(live))
            with self._ledger.transaction():
                if status is not None:
                    self._note_status(live, status)
                    hurry |= self._note_deadlines(live, status)
                policy = replace(self._stop_policy(live, job, hurry, grace), saving=saving)
                action = reconcile.next_action(live.attempt, status, policy, self._ledger.clock())
            self._noted[number] = status
            match action:
                case reconcile.Start():
                    self._relaunch(job)
                case reconcile.Terminate(given) if given < self._graces_given.get(number, 1e18):
                    self._backend.stop(job, given)
                    self._graces_given[number] = given
                case reconcile.Finish(ended):
                    self._start_draining(live, ended)
                case reconcile.Abandon():
                    self._backend.stop(job, 0)
                    left = self._backend.status(job) or JobStatus(Phase.ENDED, _VANISHED)
                    if left.phase is Phase.ENDED:
                        self._start_draining(live, left)

    def seconds_to_deadline(self) -> float:
        """Return how long until time alone calls for `tend`."""
        soonest = math.inf
        for number, live in self._ledger.live.items():
            status = self._noted.get(number)
            if live.attempt.stop is not None:
                return 0
            if status is None or status.phase is Phase.UNKNOWN:
                soonest = min(soonest, _UNSETTLED_SECONDS)
            elif status.phase is Phase.RUNNING:
                soonest = min(
                    soonest, deadlines.seconds_left(self._ledger.study, *self._ages(live))
                )
        return soonest

    def _ages(self, live: Live) -> tuple[float, float]:
        """Return how long an attempt has run, and how long it has been silent."""
        attempt, now = live.attempt, self._ledger.clock()
        running = now - (attempt.start_time or now) - attempt.waited
        return running, live.listened_time - (live.heard_time or now)

    def _runs_on(self, number: int, status: JobStatus | None) -> bool:
        """Return whether the job runs as it did at the last look, with nothing to end it."""
        study = self._ledger.study
        return (
            status is not None
            and status.phase is Phase.RUNNING
            and status == self._noted.get(number)
            and self._ledger.live[number].attempt.stop is None
            and study.trial_timeout is None
            and study.stall_timeout is None
        )

    def _relaunch(self, job: Job) -> None:
        self._ledger.commit(prove_lease=True)
        self._backend.launch(job)

    def _stop_policy(
        self, live: Live, job: Job, hurry: bool, grace: float | None
    ) -> reconcile.StopPolicy:
        return reconcile.StopPolicy(
            grace=self._ledger.study.stop_grace if grace is None else grace,
            hears_verdict=live.grpc_time is not None
            or self._backend.spool_dir(job.folder) is not None,
            cooperates=_records.COOPERATES in live.attempt.notes,
            reached_end=self._reached_end(live),
            hurry=hurry,
        )

    def _reached_end(self, live: Live) -> bool:
        objective = self._ledger.study.objective
        step = live.progress.highest_step(objective.metric) if objective else None
        whole = self._ledger.own_max_step(self._ledger.trials[live.attempt.trial])
        return step is not None and whole is not None and step >= whole

    def _own_folder(self, trial: Trial, attempt: int | None = None) -> str:
        """A trial that runs again from nothing gets an empty one, and the former is kept."""
        folder, first = self._backend.checkpoint_dir(trial.number), attempt or trial.first_attempt
        if (restore := self._ledger.record.restore) and not self._is_in_home(folder):
            return f"{folder}-{restore}{first}"  # A trial that was lost may have had this number.
        return folder if first == 1 else f"{folder}-{first}"

    def _is_in_home(self, folder: str) -> bool:
        return self._jobs.home.holds(self._ledger.record, self._ledger.study, folder)

    def _located(self, trial: Trial) -> Trial:
        ledger = self._ledger
        return relocation.located(trial, ledger.record, ledger.study, self._jobs.home.path)

    def _note_waiting(self, number: int, reason: Reason | None) -> None:
        before = self._ledger.trials[number].reason
        if reason is not None and (before is None or before.code is not reason.code):
            self._ledger.tell(f"Trial {number} waits: {reason.message}", reason.code in _ROUTINE)
        self._ledger.update_trial(number, state=TrialState.PENDING, reason=reason)

    def _note_status(self, live: Live, status: JobStatus) -> None:
        ledger, attempt, now = self._ledger, live.attempt, self._ledger.clock()
        trial = ledger.trials[attempt.trial]
        if status.warning:
            ledger.warn(f"backend:{status.warning}", status.warning)
        if status.phase is Phase.UNKNOWN:
            if trial.state is TrialState.PENDING and status.reason is not None:
                self._note_waiting(trial.number, status.reason)
            return
        if status.phase is not Phase.ENDED:
            self._unseen.discard(trial.number)
        requeued = status.phase is Phase.WAITING and attempt.start_time is not None
        before = self._noted.get(trial.number)
        if status.restarts > (before.restarts if before else 0):
            ledger.tell(f"Trial {trial.number} crashed, and its job has started it again.")
        live.began_again |= requeued or status.restarts > 0
        ledger.update_attempt(
            live,
            state=AttemptState.LAUNCHED,
            start_time=attempt.start_time or status.start_time,
            place=status.place or attempt.place,
            gpu=status.gpu or attempt.gpu,
            waited=attempt.waited if requeued else attempt.seconds_waited(now),
            wait_time=(attempt.wait_time or now) if requeued else None,
        )
        if status.phase is Phase.WAITING:
            self._note_waiting(trial.number, status.reason)
        elif trial.state is TrialState.PENDING and status.start_time:
            ledger.update_trial(trial.number, state=TrialState.RUNNING, reason=None)
            ledger.tell(events.started(ledger.study, trial, live.attempt))

    def _note_deadlines(self, live: Live, status: JobStatus) -> bool:
        """Return whether the attempt is overdue. An existing verdict is kept."""
        attempt, now = live.attempt, self._ledger.clock()
        before = self._noted.get(attempt.trial)
        if status.phase is not Phase.RUNNING or before is None or before.phase is not Phase.RUNNING:
            live.heard_time = now
            return False
        reason = deadlines.overdue(self._ledger.study, *self._ages(live))
        if reason is not None and attempt.stop is None:
            self._ledger.update_attempt(live, stop=Stop(TrialState.FAILED, reason, now))
        return reason is not None

    def _start_draining(self, live: Live, status: JobStatus) -> None:
        """Have the rest of an ended job's reports read. A long backlog holds up no other job."""
        number, lost = live.attempt.trial, self._drain(live)
        self._draining[number] = status, lost
        wait_or_wake(lost, self._wake)
        self._finish_if_drained(number)

    def _finish_if_drained(self, number: int) -> None:
        status, lost = self._draining[number]
        if lost.done():
            self._ledger.commit()  # If the intake has failed, this raises the true cause.
            del self._draining[number]
            self._finish(self._ledger.live[number], self._running[number], status, lost.result())

    def _finish(self, live: Live, job: Job, status: JobStatus, lost: int) -> None:
        ledger, number = self._ledger, live.attempt.trial
        restore = live.attempt.restore if self._ended_unseen(status) else ledger.record.restore
        may_be_pruned = (
            ledger.study.pruner and status.exit_code == 0 and not self._reached_end(live)
        )
        if restore != ledger.record.restore and may_be_pruned:
            status = replace(status, reason=_VERDICT_LOST)
        # The attempt is drained, so nothing else changes what the outcome is made from.
        outcome = outcomes.trial_outcome(
            ledger.study,
            ledger.trials[number],
            ledger.attempts[number],
            status,
            live.progress.counts,
            lambda: logs.evidence(job.folder / LOG),
            self._reached_end(live),
            strays.has_only_placeholder(ledger, live),
        )
        sent = live.attempt.code if live.attempt.code.upload else None
        if outcome.state is TrialState.FAILED and sent and sent.digest != self._code.look().digest:
            # It ran an earlier upload, and a failure under other code says nothing about its point.
            outcome = replace(outcome, state=TrialState.PENDING)
        end_time = status.end_time or self._last_sign_of_life(live, job)
        log_is_full = files.size(job.folder / LOG) >= ledger.study.max_log_size
        with ledger.transaction():
            ledger.update_attempt(
                live,
                state=AttemptState.ENDED,
                end_time=end_time,
                exit_code=status.exit_code,
                reason=outcome.reason,
                lost_reports=lost,
                crowded_out=outcome.crowded_out,
                restore=restore,
            )
            if status.exit_code == 0 and live.attempt.stop is None:
                warnings.warn_of_unused_parameters(ledger, live.attempt)
            if log_is_full:
                warnings.warn_of_limit(ledger, live.attempt, "log")
            if lost:
                ledger.warn(f"lost:{job.name}", events.lost_reports(number, lost))
            if ledger.study.pruner and ledger.study.pruner.pause and status.exit_code == 0:
                ledger.note_restart_cost(pauses.restart_cost(live, ledger.clock()))
            self._settle(number, outcome)
            if outcome.state is TrialState.SUCCEEDED:
                scaling.learn_length(ledger, number)
                strays.warn_at_success(ledger, live)
        del self._running[number], self._noted[number]
        self._holds.forget(number)
        self._unseen.discard(number)
        self._graces_given.pop(number, None)
        self._backend.release(job)

    def _ended_unseen(self, status: JobStatus) -> bool:
        """After a restore, the lost orchestrator may have judged such a job and gone on."""
        is_lost = status.reason is not None and status.reason.code is Cause.LOST
        return is_lost or (status.end_time or math.inf) < self._start_time

    def _last_sign_of_life(self, live: Live, job: Job) -> float:
        """A job that died with no orchestrator there, as in a reboot, did not run until now."""
        now, began = self._ledger.clock(), live.attempt.start_time
        if live.attempt.trial not in self._unseen or began is None:
            return now
        return min(max(began + live.attempt.waited, logs.last_written(job.folder)), now)

    def _settle(self, number: int, outcome: outcomes.Outcome) -> None:
        ledger = self._ledger
        before = ledger.trials[number]
        trial = replace(
            before,
            state=outcome.state,
            reason=outcome.reason,
            waits=outcome.waits,
            failures=before.failures + outcome.uses_retry,
            end_time=ledger.clock() if outcome.state.ended else None,
        )
        if trial.reason == retirement.EXCLUDED:  # That may have been undone while its job ended.
            trial = retirement.revived(ledger.study, trial, ())
        trial = retirement.retired(ledger.study, trial, ledger.clock())
        if trial == before:
            return
        ledger.put_trial(trial)
        routine = trial.reason is None or trial.reason.code in _ROUTINE
        if before.state is not TrialState.PAUSED or trial.state is not TrialState.PRUNED:
            ledger.tell(events.ended(ledger.study, trial), routine)
        ledger.conclude(trial.point)
