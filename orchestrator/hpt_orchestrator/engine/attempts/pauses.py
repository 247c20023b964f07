"""What a pause costs, and whether a script goes on from where it was paused."""

from collections.abc import Collection

from hpt._records import ReportRecord
from hpt_orchestrator.engine.reports.progress import Progress
from hpt_orchestrator.engine.study_state import Ledger, Live

_SAVE_FIRST = "Save to hpt.trial().checkpoint_dir before each report, not after it"
_LOAD = "load that checkpoint when the script starts"


def restart_cost(live: Live, now: float) -> float | None:
    """Return the time that an ended attempt did not spend training, in units of its step time."""
    if live.progress.span is None:
        return None
    first, last = live.progress.span
    if last.step <= first.step or last.time <= first.time:
        return None
    pace = (last.time - first.time) / (last.step - first.step)
    began = min(live.resumed_from or 0, first.step)
    return round(max(live.attempt.seconds_run(now) / pace - (last.step - began), 0), 3)


def saved_late(save_times: Collection[float], progress: Progress) -> bool:
    """Return whether a paused trial's latest save is from before the step that it last trained.

    A script that saves after it reports did so just after the report before its last.
    """
    if not save_times:
        return True
    times = [report.time for report in progress.recent][-2:]
    return len(times) == 2 and max(save_times) < sum(times) / 2


def check_resumption(ledger: Ledger, live: Live, record: ReportRecord) -> None:
    """Warn if a resumed script's first reports show training that was done before."""
    paused, curve = live.resumed_from or 0, live.progress.curves.get(record.name)
    if curve is None or record.name != ledger.study.objectives[0].metric:
        return
    who = f"Trial {live.attempt.trial} was paused at step {paused}"
    # Its first report may be only an evaluation of its checkpoint.
    is_first = not live.progress.recent
    if record.step is None and not is_first and not live.gave_step:
        ledger.warn(
            "resume:steps",
            f"{who} and reports no steps, so hpt counts on and cannot tell whether it resumed. "
            "Give each report its step, as in step=epoch.",
        )
    elif record.step and (record.step < paused or (record.step == paused and live.saved_late)):
        earliest = min(filter(None, curve.values), default=paused)
        if record.step > earliest:
            kind, fix = "late", f"It saves after it reports. {_SAVE_FIRST}."
        elif paused > earliest:
            kind, fix = "ignored", f"It ignores its checkpoint. {_SAVE_FIRST}, and {_LOAD}."
        else:
            kind, fix = (
                "either",
                f"It found no checkpoint, or ignores it. {_SAVE_FIRST}, and {_LOAD}.",
            )
        if record.step == paused:  # Only the time of its save suggests that it trained.
            fix += " If it only evaluated its checkpoint there, nothing is wrong."
        ledger.warn(f"resume:{kind}", f"{who}, but has trained step {record.step} again. {fix}")
