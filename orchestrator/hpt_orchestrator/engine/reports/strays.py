"""Notices an objective's reports that may not be one training's curve."""

from hpt import _records
from hpt_orchestrator.engine.study_state import Ledger, Live
from hpt_orchestrator.model import doubts
from hpt_orchestrator.model.collector import source_of
from hpt_orchestrator.model.curve import PLACEHOLDERS, Curve
from hpt_orchestrator.model.records import Report
from hpt_orchestrator.model.study import Objective

_SHORT_INTERVAL = 4
_LIGHTNINGS = ("hp_metric", -1)
_IF_A_TEST = "If that was a test after training, report it under another name."


def has_only_placeholder(ledger: Ledger, live: Live) -> bool:
    """A true score of 0 at step 0 looks the same, but not among trials that have more steps."""
    if (objective := ledger.study.objective) is None:
        return False
    curve = live.progress.curves[objective.metric]
    is_likely = bool(ledger.max_step) or (objective.metric, curve.score()) == _LIGHTNINGS
    return curve.has_placeholder and curve.last_step == 0 and is_likely


def warn_of_restart(ledger: Ledger, live: Live, report: Report) -> None:
    """Call this before the report is added."""
    progress, name, step = live.progress, report.name, report.step
    if progress.starts_again(report):
        ledger.warn(
            f"{doubts.SCORE}again:{name}",
            f"Trial {report.trial} went back from step {progress.highest_step(name)} to step "
            f"{step} of {name}, and is scored only on what came after that. For folds, use "
            "`repeats`, or report their mean under a name of its own. Otherwise, give a step "
            "that never goes back.",
        )


def warn_of_counting_on(ledger: Ledger, live: Live, name: str) -> None:
    if ledger.study.pruner is not None:
        ledger.warn(
            f"{doubts.SCORE}counted_on:{name}",
            f"Trial {live.attempt.trial} was started again within its job, and gives no steps for "
            f"{name}, so hpt counts on. If it trained from the beginning, the pruner took its "
            "early values for late ones. Give each report its step.",
        )


def warn_at_success(ledger: Ledger, live: Live) -> None:
    """Warn if a trial's score may not be the one that it was meant to have."""
    objective, trial = ledger.study.objective, ledger.trials[live.attempt.trial]
    last = trial.summary.last_step
    if objective is None or last is None:
        return
    who, name = f"Trial {trial.number}", objective.metric
    if returned := live.attempt.notes.get(_records.RETURNED):
        ledger.warn(
            f"{doubts.SCORE}returned",
            f"{who} returned another {returned[0]} than it last reported, and is scored on the "
            "one that it returned. To score by its reports, return nothing; objective.use: best "
            "takes their best.",
        )
    elif said := _stray_end(ledger, live, objective):
        ledger.warn(f"{doubts.SCORE}stray:{name}", f"{who} {said}")
    is_resumed, is_silent = live.attempt.number > 1, live.progress.span is None
    if is_resumed and is_silent:
        ledger.resumed_in_silence.add(trial.number)
        if any(attempt.crowded_out for attempt in ledger.attempts[trial.number][-2:-1]):
            ledger.warn(
                f"{doubts.SCORE}crowded_out",
                f"{who} ran out of GPU memory, and reported no {name} when it ran again, so its "
                f"score is the crashed attempt's, from step {last}. If the script skips work when "
                f"it finds earlier output, remove that and run `hpt retry` on the trial.",
            )
    # The length of training may have become known only now.
    silent = (ledger.trials[number] for number in sorted(ledger.resumed_in_silence))
    short = [one for one in silent if one.length < (ledger.record.max_step or 0)]
    if is_resumed and _is_short(ledger, live) and (is_silent or not _stops_early_by_itself(ledger)):
        short.append(trial)
    for one in short[:1]:
        ledger.warn(
            f"{doubts.SCORE}short",
            f"Trial {one.number} was resumed and ended at step {one.summary.last_step}, short of "
            f"step {ledger.own_max_step(one)}, so its score may not be its saved model's. A script "
            "that is stopped between saving and reporting should report that step when it resumes.",
        )


def _stray_end(ledger: Ledger, live: Live, objective: Objective) -> str | None:
    progress, pruner, name = live.progress, ledger.study.pruner, objective.metric
    if not progress.recent:
        return None
    *before, last = progress.recent
    steps, highest = [report.step for report in before], progress.curves[name].last_step
    # A collector counts the reports once their steps have gone back.
    if live.stepless > 1 and source_of(last.writer):
        if objective.use == "last":
            return None
        return (
            f"printed steps of {name} that go back, so its {objective.use} is of all its reports. "
            "If those are folds, use `repeats`, or report their mean under a name of its own."
        )
    if objective.use == "last" and last.step != highest:
        return (
            f"last reported {name} for step {last.step}, but its score is from step {highest}, "
            "its highest. Give steps that never go back."
        )
    if said := _stray_start(progress.curves[name], objective):
        return said
    if live.stepless:
        return f"gave steps for {name}, but none for its last report. {_IF_A_TEST}"
    if len(steps) < 2 or last.value == before[-1].value:
        return None
    if last.step == steps[1] and progress.repeated == 1:
        return (
            f"ended by reporting {name} for step {last.step} again, in place of "
            f"{before[-1].value:.6g}. {_IF_A_TEST}"
        )
    # Lightning logs a validation after `fit` one batch past the last.
    is_past = steps[1] - steps[0] > _SHORT_INTERVAL or (pruner and steps[1] == pruner.max_step)
    if last.step == steps[1] + 1 and is_past:
        return f"reported {name} once more just after step {steps[1]}, its end. {_IF_A_TEST}"
    return None


def _stray_start(curve: Curve, objective: Objective) -> str | None:
    score, step = curve.scored()
    if step is None or step == curve.last_step or score not in PLACEHOLDERS:
        return None
    if step != next(iter(curve.values)) or curve.values[curve.last_step or 0] == score:
        return None
    return (
        f"is scored on its first value of {objective.metric}, which is exactly {score:g}. If that "
        "is a placeholder from before training, leave it out, or score by the last value."
    )


def _is_short(ledger: Ledger, live: Live) -> bool:
    trial = ledger.trials[live.attempt.trial]
    last, whole = trial.summary.last_step or 0, ledger.own_max_step(trial) or 0
    # A script that counts its epochs from 0 ends one short, each time.
    counts_from_0 = 0 in live.progress.curves[ledger.study.objectives[0].metric].values
    return last < whole - (counts_from_0 and (ledger.record.max_step or 0) < whole)


def _stops_early_by_itself(ledger: Ledger) -> bool:
    """Return whether a script that trained on after resuming may have meant to end short."""
    stated = ledger.study.max_step(None)
    unresumed = (ledger.trials[n] for n in ledger.measured if len(ledger.attempts[n]) == 1)
    return stated is None or any(trial.length < stated for trial in unresumed)
