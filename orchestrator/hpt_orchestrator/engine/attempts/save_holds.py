"""Holds back the signal of a pause or a prune while the script is saving, up to a limit."""

from hpt_orchestrator.engine.attempts.checkpoints import SaveWatch
from hpt_orchestrator.engine.study_state import Ledger, Live
from hpt_orchestrator.model.wording import duration

_SHORTEST_LIMIT_SECONDS = 30.0


class SaveHolds:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._watches: dict[int, SaveWatch] = {}

    def is_saving(self, live: Live) -> bool:
        """This reads the trial's folder, so call it outside a transaction."""
        ledger, study, stop = self._ledger, self._ledger.study, live.attempt.stop
        if stop is None or stop.step is None:
            return False
        number, now = live.attempt.trial, ledger.clock()
        if not study.shares_files:
            # The folder is out of sight, and a script without the SDK cannot know to save first.
            may_save = study.has_lasting_checkpoints and bool(study.collectors)
            return may_save and now - stop.time < study.stop_grace
        watch = self._watches.setdefault(number, SaveWatch(ledger.trials[number].checkpoint_dir))
        if not watch.is_saving(live.progress.counts[study.objectives[0].metric], now):
            return False
        limit = max(study.stop_grace, _SHORTEST_LIMIT_SECONDS)
        if now - stop.time < limit:
            return True
        with ledger.transaction():
            ledger.warn(
                "long_save",
                f"Trial {number} was still writing to its checkpoint folder {duration(limit)} "
                "after its verdict, and was stopped. A save may have been cut short. Raise "
                "stop_grace, or keep files that grow all the time out of that folder.",
            )
        return False

    def forget(self, number: int) -> None:
        self._watches.pop(number, None)
