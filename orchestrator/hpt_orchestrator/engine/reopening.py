"""What changes in a stored study when it is run again, and what may not."""

import shlex
from dataclasses import replace

from hpt_orchestrator.engine import outcomes
from hpt_orchestrator.engine.progress import Progress
from hpt_orchestrator.formats.reading import read_stored
from hpt_orchestrator.model.errors import ConflictError
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import (
    AttemptState,
    Event,
    StoredStudy,
    StudyState,
    Trial,
    TrialState,
)
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count, listing
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Changes


def _pending(trial: Trial) -> Trial:
    return replace(trial, state=TrialState.PENDING, reason=None, failures=0, end_time=None)


def _has_cause(trial: Trial, cause: Cause) -> bool:
    return trial.reason is not None and trial.reason.code is cause


def retry_failed(snapshot: Snapshot, study_id: int) -> dict[int, Trial]:
    failed = (t for t in snapshot.trials(study_id) if t.state is TrialState.FAILED)
    return {trial.number: _pending(trial) for trial in failed}


def reopen(
    snapshot: Snapshot, stored: StoredStudy, study: Study, retry: bool, now: float
) -> Changes:
    """Return the changes that let a stored study go on as `study`, or raise ConflictError."""
    before = read_stored(stored.record.spec, stored.record.dir)
    trials = snapshot.trials(stored.id)
    _refuse_differences(snapshot, stored, before, study, trials)
    changes = Changes()
    changes.trials = {t.number: _pending(t) for t in trials if _has_cause(t, Cause.STUDY_ENDED)}
    if retry:
        changes.trials |= retry_failed(snapshot, stored.id)
    record = replace(stored.record, spec=study.long_form, dir=study.dir)
    if before.objective != study.objective:
        _rescore(snapshot, stored, study, trials, changes)
        ends = (
            t.summary.last_step for t in changes.trials.values() if t.state is TrialState.SUCCEEDED
        )
        record = replace(record, max_step=next(ends, None))

    done = sum(changes.trials.get(t.number, t).state.ended for t in trials)
    if done < max(study.planned_trials, len(trials)):
        if record.state is not StudyState.RUNNING:
            record = replace(record, open_time=now)
        changes.events.append(Event(now, "notice", f"Resuming, with {count(done, 'trial')} done."))
    else:
        message = f"Its {count(done, 'trial')} ran before. Raise --trials, or pass another --name."
        changes.events.append(Event(now, "notice", f"Nothing is left to run. {message}"))
    keys = ("command", "env", "workdir", "pruner", "seed")
    changed = [key for key in keys if getattr(before, key) != getattr(study, key)]
    if changed and trials:
        message = f"The study's {listing(changed)} changed after {count(len(trials), 'trial')}."
        changes.events.append(Event(now, "warning", f"{message} Results may not be comparable."))
    changes.study = replace(record, state=StudyState.RUNNING, reason=None, end_time=None)
    return changes


def _refuse_differences(
    snapshot: Snapshot, stored: StoredStudy, before: Study, study: Study, trials: list[Trial]
) -> None:
    differences = before.space.differences(study.space) if trials else []
    what = "search space"
    # An objective that was never reported is a misspelling, and may be mended.
    if before.objective != study.objective and any(t.summary.value is not None for t in trials):
        what = "search space and objective" if differences else "objective"
        differences.append(f"objective: was {before.objective}; now {study.objective or 'absent'}")
    if differences:
        raise ConflictError(
            "\n".join(
                [
                    f"Study {study.name} already has {count(len(trials), 'trial')}, "
                    f"and its {what} has changed:",
                    *(f"  {line}" for line in differences),
                    "To go on, do one of these:",
                    "  undo the change, to resume the study",
                    f"  pass --name {shlex.quote(study.name + '-2')}, to start another beside it",
                    f"  run `hpt delete {shlex.quote(study.name)}`, to start over",
                ]
            )
        )
    attempts = snapshot.attempts(stored.id, [t for t in trials if not t.state.ended]).values()
    if before.site != study.site and any(a[-1].state is not AttemptState.ENDED for a in attempts):
        raise ConflictError(
            f"Study {study.name} may still have jobs on {before.site}, so it cannot move to "
            f"{study.site}. Run `hpt stop {shlex.quote(study.name)}` first."
        )


def _rescore(
    snapshot: Snapshot, stored: StoredStudy, study: Study, trials: list[Trial], changes: Changes
) -> None:
    """Score trials under a new objective, from the reports that they made under the old one."""
    attempts = snapshot.attempts(stored.id, trials)
    for old in trials:
        progress = Progress(study.objective, snapshot.reports(stored.id, old.number))
        trial = replace(changes.trials.get(old.number, old), summary=progress.summary())
        if trial.state is TrialState.SUCCEEDED or _has_cause(trial, Cause.METRIC_MISSING):
            reason = outcomes.score(study, trial.summary, progress.counts, attempts[old.number][-1])
            state = TrialState.FAILED if reason else TrialState.SUCCEEDED
            trial = replace(trial, state=state, reason=reason)
        changes.trials[old.number] = trial
