"""A study's time counts only while it has an owner, whatever the clock does meanwhile."""

from dataclasses import replace

from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model.records import StoredStudy, StudyRecord

_SMALLEST_STEP_SECONDS = 1.0


def resumed(stored: StoredStudy, record: StudyRecord, now: float) -> StudyRecord:
    """Return the record for a new owner. The last one ran the study until it last wrote."""
    ran = stored.record.seconds_run(stored.owner_time)
    is_reopened = record.open_time != stored.record.open_time
    before = ran if is_reopened else stored.record.seconds_before_open
    return replace(record, ran=ran, run_time=now, ran_before_open=before)


class ClockSteps:
    """Takes steps of the clock, and time in which the machine slept, out of the running times."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._offset = self._read()

    def discount(self) -> None:
        ledger, offset = self._ledger, self._read()
        step = offset - self._offset
        if abs(step) < _SMALLEST_STEP_SECONDS:
            return
        self._offset = offset
        with ledger.transaction():
            record, now = ledger.record, ledger.clock()
            ledger.update_study(
                ran=record.seconds_run(now - step),
                run_time=now,
                ran_before_open=record.seconds_before_open,
                open_time=min(record.open_time, now),
            )
            for live in ledger.live.values():
                attempt = live.attempt
                live.heard_time = live.heard_time and now
                stop = attempt.stop and replace(attempt.stop, time=attempt.stop.time + step)
                # A cluster has its own clock, and does not sleep with this machine.
                is_ours = ledger.study.shares_files and attempt.start_time and not attempt.wait_time
                waited = attempt.waited + step if is_ours else attempt.waited
                ledger.update_attempt(live, waited=waited, stop=stop)

    def _read(self) -> float:
        return self._ledger.clock() - self._ledger.steady_clock()
