"""What changes in a stored study when it is run again, and what may not."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from hpt_orchestrator.engine import relocation, run_time
from hpt_orchestrator.engine.attempts import outcomes
from hpt_orchestrator.engine.reports.progress import Progress
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.model import doubts
from hpt_orchestrator.model.errors import ConflictError, OtherStudyError
from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.model.records import (
    AttemptState,
    Event,
    FormerSite,
    StoredStudy,
    StudyState,
    Trial,
    TrialState,
)
from hpt_orchestrator.model.study import Source, Study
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
    _refuse_namesake(stored.record.source, study)
    _refuse_differences(snapshot, stored, before, study, trials)
    changes = Changes()
    cut_short = (
        t for t in trials if t.state is TrialState.STOPPED and not _has_cause(t, Cause.STOPPED)
    )
    changes.trials = {trial.number: _pending(trial) for trial in cut_short}
    record = replace(stored.record, spec=study.long_form, dir=study.dir, source=study.source)
    if before.site != study.site and not before.shares_files:
        left = FormerSite(stored.record.spec, stored.record.pinned)
        record = replace(record, former_sites=(*record.former_sites, left))
    changed = [key for key, value in study.recipe.items() if before.recipe.get(key) != value]
    if "command" in changed or "env" in changed:
        record = replace(record, max_step=None)  # Training may have another length now.
    if before.objectives != study.objectives:
        _rescore(snapshot, stored, study, trials, changes)
        ends = (t.length for t in changes.trials.values() if t.state is TrialState.SUCCEEDED)
        record = replace(record, max_step=max(ends, default=0) or None)
    # A trial that failed under another command says nothing about its point.
    failed = [
        t for old in trials if (t := changes.trials.get(old.number, old)).state is TrialState.FAILED
    ]
    if retry or changed:
        changes.trials |= {trial.number: _pending(trial) for trial in failed}
    _lengthen(before, study, trials, changes, now)

    done = sum(changes.trials.get(t.number, t).state.ended for t in trials)
    points = sum(trial.repeat == 0 for trial in trials)
    more_repeats = len(study.space.repeats) > len(before.space.repeats)
    waiting = study.pruner and study.pruner.pause and any(trial.waits for trial in trials)
    if done < study.expected_trials(points, len(trials)) or more_repeats or waiting:
        changes.trials |= _paused(snapshot, stored, study, trials)
        if record.state is not StudyState.RUNNING:
            record = replace(record, open_time=now)
        again = f" and {len(failed)} to run again" if failed and (retry or changed) else ""
        said = f"Resuming, with {count(done, 'trial')} done{again}."
    else:
        ways_on = (
            "`hpt retry` reruns the failed ones."
            if failed
            else "Raise --trials, or pass another --name."
        )
        said = f"Nothing is left to run: its {count(done, 'trial')} ran before. {ways_on}"
    changes.events.append(Event(now, "notice", said))
    changed += [
        key for key in ("dir", "pruner", "seed") if getattr(before, key) != getattr(study, key)
    ]
    if changed and any(trial.state is TrialState.SUCCEEDED for trial in trials):
        message = f"The study's {listing(changed)} changed after {count(len(trials), 'trial')}."
        changes.events.append(Event(now, "warning", f"{message} Results may not be comparable."))
    changes.study = replace(record, state=StudyState.RUNNING, reason=None, end_time=None)
    return changes


def _lengthen(
    before: Study, study: Study, trials: list[Trial], changes: Changes, now: float
) -> None:
    """After `max_step` is raised, train the finished trials on, or say that they fall short."""
    was, pruner = before.max_step(None), study.pruner
    if pruner is None or pruner.max_step is None:
        return
    if was is None and before.recipe != study.recipe:
        longest = max((t.length for t in trials if t.state is TrialState.SUCCEEDED), default=0)
        was = longest if longest + 1 < pruner.max_step else None  # It may count from 0.
    if not was or pruner.max_step <= was:
        return
    finished = (t for t in trials if changes.trials.get(t.number, t).state is TrialState.SUCCEEDED)
    # One that its script stopped early would end there again.
    short = [t for t in finished if was - 1 <= t.length < pruner.max_step]
    # Only `pause` says that the script can go on from its checkpoint.
    lost = {t.point for t in short if t.discarded or not pruner.pause}
    going_on = {t.number: _pending(t) for t in short if t.point not in lost}
    changes.trials |= going_on
    rose = f"max_step rose from {was} to {pruner.max_step}"
    if going_on:
        said = f"{rose}, so training goes on for {count(len(going_on), 'finished trial')}."
        changes.events.append(Event(now, "notice", said))
    if left := [t.number for t in short if t.point in lost]:
        said = (
            f"{rose} after trial{'s' if left[1:] else ''} {listing(left, most=8)} had finished. "
            f"A score from step {was} does not compare with one from step {pruner.max_step}; "
            "--name starts a separate study."
        )
        changes.events.append(Event(now, "warning", said, f"{doubts.SCORE}longer:{now}"))


def _paused(
    snapshot: Snapshot, stored: StoredStudy, study: Study, trials: list[Trial]
) -> dict[int, Trial]:
    """Set trials pruned while paused back to paused; with no `pause`, make paused ones pending."""
    if study.pruner is None or not study.pruner.pause:
        return {t.number: _pending(t) for t in trials if t.state is TrialState.PAUSED}
    pruned = [t for t in trials if t.state is TrialState.PRUNED and not t.discarded]
    last = {number: found[-1] for number, found in snapshot.attempts(stored.id, pruned).items()}
    return {
        t.number: replace(
            t, state=TrialState.PAUSED, reason=last[t.number].reason, end_time=None, waits=False
        )
        for t in pruned
        if last[t.number].paused_at is not None
    }


def _refuse_namesake(stored: Source | None, study: Study) -> None:
    """Two files called sweep.yaml are two studies, though they get the same name."""
    new = study.source
    if stored is None or new is None or new.names_itself or not os.path.isfile(stored.file):
        return
    if not os.path.samefile(os.path.dirname(stored.file), study.dir):
        raise OtherStudyError(
            f"The study named {study.name} here came from {stored.file}, not {new.file}. "
            f"Pass another --name; or --name {shlex.quote(study.name)} if it is the same study."
        )


def _refuse_differences(
    snapshot: Snapshot, stored: StoredStudy, before: Study, study: Study, trials: list[Trial]
) -> None:
    differences = before.space.differences(study.space) if trials else []
    what = "search space"
    # An objective that was never reported is a misspelling, and may be mended.
    scored = any(
        t.summary.values and len(t.summary.values) == len(before.objectives) for t in trials
    )
    if before.objectives != study.objectives and scored:
        what = "search space and objective" if differences else "objective"
        was, now = (
            listing(one.objectives) if one.objectives else "absent" for one in (before, study)
        )
        differences.append(f"objective: was {was}; now {now}")
    if differences:
        raise OtherStudyError(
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
        progress = Progress(study.objectives, snapshot.scored_reports(stored.id, old))
        trial = replace(changes.trials.get(old.number, old), summary=progress.summary())
        if trial.state is TrialState.SUCCEEDED or _has_cause(trial, Cause.METRIC_MISSING):
            reason = outcomes.score(study, trial.summary, progress.counts, attempts[old.number][-1])
            state = TrialState.FAILED if reason else TrialState.SUCCEEDED
            trial = replace(trial, state=state, reason=reason)
        changes.trials[old.number] = trial


def take_up(
    snapshot: Snapshot, stored: StoredStudy, study: Study, home: Path, changes: Changes, now: float
) -> Changes:
    """Add what any new owner stores first: where the study now is, and how long it has run."""
    relocation.settle(snapshot, stored, study, home, changes, now)
    changes.study = run_time.resumed(stored, changes.study or stored.record, now)
    return changes
