"""Warnings about mistakes that would waste a whole study, given while its first trial runs."""

from typing import Literal

from hpt import _records
from hpt_orchestrator.engine.reports.sources import notes
from hpt_orchestrator.engine.study_state import Ledger, Live
from hpt_orchestrator.model import doubts, placeholders, ranking
from hpt_orchestrator.model.records import Attempt, Code
from hpt_orchestrator.model.wording import nearest, nearest_metric

ALL_PARAMS = "*"
"""In a note, this means that hpt.params() was called with no names."""

# A script may report val_acc_ema just before val_acc.
_NEAR_MISS_PATIENCE_SECONDS = 0.5
_TO_CHOOSE = "To choose, give each a name of its own, or collect with a regex that"
_WHOLE_NUMBER = r"Use (\S+) or ([-+.\deE]+) for a number."


def near_miss_is_due(live: Live, now: float) -> bool:
    since = live.near_miss_time
    return since is not None and now - since >= _NEAR_MISS_PATIENCE_SECONDS


def warn_of_near_miss(ledger: Ledger, live: Live) -> None:
    counts = live.progress.counts
    metric = next((name for name in live.progress.curves if name not in counts), None)
    if metric is None:
        live.near_miss_time = None
        return
    if live.near_miss_time is None:
        fresh = counts.keys() - live.checked_names - live.progress.curves.keys()
        live.checked_names |= fresh
        if nearest_metric(metric, fresh):
            live.near_miss_time = ledger.clock()
    elif near_miss_is_due(live, ledger.clock()):
        live.near_miss_time = None
        near = nearest_metric(metric, counts.keys() - live.progress.curves.keys())
        if near and all(metric not in trial.summary.metrics for trial in ledger.trials.values()):
            ledger.warn(
                f"near_miss:{metric}",
                f'Trial {live.attempt.trial} reports "{near}", but so far not the objective, '
                f'"{metric}". Did you mean objective.metric: {near}?',
            )


def warn_of_unused_parameters(ledger: Ledger, attempt: Attempt) -> None:
    """Call this once a script has reported or succeeded: it has read its parameters by then."""
    study, read = ledger.study, attempt.notes.get(_records.READS_PARAMS, ())
    if ALL_PARAMS in read or placeholders.ARGS in study.placeholders:
        return
    params = ledger.trials[attempt.trial].params
    for name in (*study.space.searched_names, *study.space.repeats[0]):
        if name in params and name not in study.placeholders and name not in (*read, ranking.RERUN):
            near = nearest(name, set(read) - set(study.space.names))
            ledger.warn(
                f"unused:{name}",
                f"The parameter {name} is varied, but does not seem to reach the script: no "
                "placeholder passes it and hpt.params() does not name it. "
                + (
                    f"The script asks for {near}; give both the same name."
                    if near
                    else f"Add {{{{{name}}}}} or {{{{args}}}} to the command, "
                    f"or {name}=... to hpt.params()."
                ),
            )


def warn_of_limit(ledger: Ledger, attempt: Attempt, what: Literal["log", "spool"]) -> None:
    effect = {
        "log": "so the middle of its output was left out. Print less",
        "spool": "so it now reports only the objective. Report less often",
    }[what]
    ledger.warn(
        f"{what}_size",
        f"Trial {attempt.trial} reached max_{what}_size, {effect}, or raise that key.",
    )


def warn_of_collector(ledger: Ledger, attempt: Attempt, note: _records.NoteRecord) -> None:
    key = note.kind
    match note.kind, note.names:
        case notes.CUT_SHORT, (printed, read):
            said = f"printed {printed}, but the pattern reads that as {read}. " + (
                "Print it without commas." if "," in printed else _WHOLE_NUMBER
            )
        case notes.MISPRINTED, (line,):
            said = (
                f'printed "#hpt1 {line}", which is no report. '
                "Write name=number with spaces between, as in #hpt1 loss=0.25 step=3."
            )
        case notes.TWICE, (name, earlier, last):
            key = f"{note.kind}:{name}"
            said = (
                f'printed "{name}" twice on one line, as {earlier} and {last}, and only the last '
                f"counts. {_TO_CHOOSE} includes the text before the one that you mean."
            )
        case notes.SPLITS, (name, *words):
            key = f"{doubts.SCORE}{note.kind}:{name}"
            kinds = " and ".join(f'"{word}"' if word else "plain" for word in words)
            said = (
                f'printed "{name}" on {kinds} lines, and all count as one curve. {_TO_CHOOSE} '
                r"includes the word, as in {regex: 'val loss: (\S+)'}."
            )
        case notes.ALSO_IN_DICTS, (name,):
            key = f"{doubts.SCORE}{note.kind}:{name}"
            said = (
                f'printed "{name}" first in Python dicts and then on other lines, and both count '
                f"as one curve. {_TO_CHOOSE} matches only the lines that you mean."
            )
        case notes.ENDS_UNREAD, (name, text):
            said = (
                f'last gave "{text}" for "{name}", which is not a number, so its score is from '
                "earlier lines. Print a plain number there, or collect with a narrower pattern."
            )
        case notes.DAMAGED, (file,):
            said = f"wrote a damaged event file, {file}. Some of its values are missing."
        case notes.AMBIGUOUS, (tag, one, other):
            said = (
                f'has the tag "{tag}" in two folders, {one} and {other}, and only the first to '
                f"be read counts. Choose one: name it {other}/{tag}, or point collect at it."
            )
        case _:
            return
    ledger.warn(key, f"Trial {attempt.trial} {said}")


def warn_of_changed_code(ledger: Ledger, attempt: Attempt, before: Code | None) -> None:
    code = attempt.code
    if before is None or before == code:
        return
    change = "its files were edited"
    if before.commit and code.commit and before.commit != code.commit:
        change = f"git commit {before.commit[:10]} became {code.commit[:10]}"
    ledger.warn(
        f"code:{code.commit}:{code.digest}",
        f"The code changed under this study, from trial {attempt.trial} on: {change}. "
        "Earlier results may not be comparable; `hpt exclude --outdated` leaves them out, and "
        "--name starts a separate study.",
    )
