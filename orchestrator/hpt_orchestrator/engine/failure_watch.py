"""Warns of the values that a running study's failures share, and applies its failure limit."""

from hpt_orchestrator.engine.failures import too_many_failures
from hpt_orchestrator.engine.study_state import Ledger
from hpt_orchestrator.model.failures.endings import Ending
from hpt_orchestrator.model.failures.shared_values import CLEAR, findings
from hpt_orchestrator.model.reasons import Reason

_GROWTH = 1 + 1 / 16


class FailureWatch:
    """A look reads every trial. So the next waits until the failures or the trials that have ended
    have grown by a sixteenth, which keeps the mean cost of an ending the same in any study.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        since = ledger.record.open_time
        ends = (ledger.trials[number].end_time for number in ledger.failed)
        self._forgiven = sum(end is not None and end < since for end in ends)
        self._failed = self._ended = 0

    def review(self) -> Reason | None:
        """Return why the study must fail, if it must."""
        ledger, study = self._ledger, self._ledger.study
        failed = len(ledger.failed) - self._forgiven
        ended = len(ledger.trials) - len(ledger.open)
        is_due = failed > self._failed * _GROWTH or ended > self._ended * _GROWTH
        # These two are promised exactly.
        is_due |= study.max_failed_trials is not None and failed >= study.max_failed_trials
        is_due |= len(ledger.failed) == len(ledger.trials)
        if failed <= 0 or not is_due:
            return None
        self._failed, self._ended = failed, ended
        trials = [trial for trial in ledger.trials.values() if not trial.excluded]
        if reason := too_many_failures(study, trials, ledger.record.open_time):
            return reason
        for finding in findings(study.space, [*map(Ending.of, trials)]):
            if finding.region.evidence >= CLEAR:  # A warning cannot be taken back.
                with ledger.transaction():
                    ledger.warn(finding.key, finding.as_warning())
        return None
