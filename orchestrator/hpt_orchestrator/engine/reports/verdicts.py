"""Whether a report of an objective ends its attempt."""

import math

from hpt_orchestrator.engine.messages import reasons
from hpt_orchestrator.engine.reports import scaling
from hpt_orchestrator.engine.study_state import Ledger, Live
from hpt_orchestrator.model.records import Report, Stop, TrialState, Verdict
from hpt_orchestrator.model.wording import listing


def judge(ledger: Ledger, live: Live, report: Report) -> Stop | None:
    """Call this inside `staging`. The lock is let go while the scheduler decides."""
    pruner, step = ledger.study.pruner, report.step
    if pruner is None or live.attempt.stop is not None:
        return None
    values = _values(ledger, live, report)
    is_a_step = step > 0 and report.name == ledger.study.objectives[0].metric
    if is_a_step and not ledger.trials[report.trial].is_scaled:
        scaling.set_scale(ledger, live, live.progress.curves[report.name].first_step or step)
    trial = ledger.trials[report.trial]
    common = trial.common_step(step)
    if ledger.min_step is None:
        if not is_a_step:
            return None
        ledger.update_study(min_step=common)
    scheduler, steps = ledger.scheduler, ledger.steps
    if common < steps.min_step:
        return None
    is_complete = step >= (ledger.own_max_step(trial) or math.inf)
    if not math.isfinite(report.value):
        if is_complete:
            return None
        reason = reasons.not_finite(report.name, report.value, step)
        return Stop(TrialState.FAILED, reason, ledger.clock(), step)
    if values is None or not trial.is_judged:
        return None
    verdict = ledger.unlocked(scheduler.on_report, trial.point, common, [*values.values()], steps)
    if verdict is None:
        return None
    live.search_state = ledger.unlocked(scheduler.state, trial.point)
    if verdict is Verdict.CONTINUE or is_complete:
        return None
    why = ledger.unlocked(scheduler.explain, verdict)
    outcome = TrialState.PAUSED if verdict is Verdict.PAUSE else TrialState.PRUNED
    return Stop(outcome, reasons.verdict(outcome, values, step, why), ledger.clock(), step)


def _values(ledger: Ledger, live: Live, report: Report) -> dict[str, float] | None:
    """Return each objective's value, if this report is the last that its step was waiting for.

    An objective that skips steps, as a model's size does, counts with its latest value.
    """
    curves, step = live.progress.curves, report.step
    if len(curves) == 1:
        return {report.name: report.value}
    if report.name == next(iter(curves)):
        if live.awaited_step not in (None, step):
            late = (name for name, c in curves.items() if live.awaited_step not in c.values)
            ledger.seldom.update(late)
            _warn_of_absent(ledger, live)
        live.awaited_step = step
    if step != live.awaited_step:
        return None
    values = {}
    for name, curve in curves.items():
        at = curve.last_step if name in ledger.seldom and step not in curve.values else step
        if at is None or not math.isfinite(curve.values.get(at, math.nan)):
            return None
        values[name] = curve.values[at]
    live.awaited_step = None
    return values


def _warn_of_absent(ledger: Ledger, live: Live) -> None:
    if absent := [name for name, curve in live.progress.curves.items() if not curve.values]:
        ledger.warn(
            "objective_absent",
            f"Trial {live.attempt.trial} has not reported {listing(absent)} yet, and is not pruned "
            "until every objective has a value. Report each from the first step; once is enough.",
        )
