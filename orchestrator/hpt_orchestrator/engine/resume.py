"""What changes in a stored study when it is run again, and what may not."""

import os
import shlex
from collections.abc import Collection, Iterable
from dataclasses import fields, replace
from pathlib import Path

from hpt_orchestrator.engine import budgets, exclusion, relocation, revision, run_time
from hpt_orchestrator.engine.attempts import outcomes
from hpt_orchestrator.engine.attempts.retirement import (
    pending,
    retired,
    revived,
    why_left_behind,
    why_retired,
)
from hpt_orchestrator.engine.reports.progress import Progress
from hpt_orchestrator.formats.differences import settings
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model import doubts
from hpt_orchestrator.model.errors import ConflictError, OtherStudyError
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import (
    AttemptState,
    Event,
    FormerSite,
    StoredStudy,
    StudyRecord,
    StudyState,
    Template,
    Trial,
    TrialState,
    full_length,
    seconds_of_ended,
)
from hpt_orchestrator.model.study import Source, Study
from hpt_orchestrator.model.wording import WAYS_ON, count, listing, trials_named
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Changes

_SUCCEEDED = TrialState.SUCCEEDED


def _has_cause(trial: Trial, cause: Cause) -> bool:
    return trial.reason is not None and trial.reason.code is cause


def failed_trials(study: Study, trials: Iterable[Trial]) -> list[Trial]:
    """Return those that a retry runs again."""
    return [t for t in trials if t.state is TrialState.FAILED and not why_retired(study, t)]


def why_no_retry(snapshot: Snapshot, stored: StoredStudy, study: Study) -> Reason | None:
    if study.budget.gpu_hours is None:
        return None
    trials = snapshot.trials(stored.id)
    seconds = seconds_of_ended(snapshot.attempts(stored.id, trials))
    return budgets.stops_a_retry(study, trials, seconds)


def reopen(
    snapshot: Snapshot,
    stored: StoredStudy,
    study: Study,
    retry: bool,
    now: float,
    revise: bool = False,
    again: Collection[int] = (),
    is_running: bool = False,
) -> Changes:
    """Return the changes that let a stored study go on as `study`, or raise ConflictError.

    `retry` is for the failed trials, and those in `again` start from nothing.
    """
    before = read_record(stored.record)
    trials, points = snapshot.trials(stored.id), snapshot.points(stored.id)
    attempts = snapshot.attempts(stored.id, [t for t in trials if t.state is not _SUCCEEDED])
    live = {n for n, some in attempts.items() if some[-1].state is not AttemptState.ENDED}
    _refuse_differences(before, study, trials, revise)
    if live:
        _refuse_under_jobs(before, study, is_running)
    lineage = revision.lineage_of(study, before.lineage, points, revise)
    record = replace(
        stored.record, spec=study.long_form, dir=study.dir, source=study.source, lineage=lineage
    )
    has_moved = before.site != study.site or (
        before.settings.checkpoint_place not in (None, study.settings.checkpoint_place)
    )
    if has_moved and not before.shares_files:
        left = FormerSite(stored.record.spec, stored.record.pinned)
        record = replace(record, former_sites=(*record.former_sites, left))
    changed = [key for key, value in study.recipe.items() if before.recipe.get(key) != value]
    if {"command", "env", "config"}.intersection(changed):
        record = replace(record, max_step=None)  # Training may have another length now.
    changes = Changes(record)
    if revise:
        revision.revise(stored, before, study, points, len(trials), changes, now)
    study = replace(study, lineage=_record(changes).lineage)
    more_repeats = len(study.space.repeats) > len(before.space.repeats)
    if more_repeats:
        _refuse_uneven_repeats(study, trials)

    def current() -> list[Trial]:
        return [changes.trials.get(trial.number, trial) for trial in trials]

    def change(new: Iterable[Trial]) -> None:
        changes.trials |= {trial.number: trial for trial in new if trial != known[trial.number]}

    known = {trial.number: trial for trial in trials}
    change(revived(study, t, ()) for t in trials if t.state is TrialState.STOPPED)
    change(retired(study, t, now) for t in trials if t.number not in live and not t.state.ended)
    if before.objectives != study.objectives:
        _rescore(snapshot, stored, study, trials, changes)
        changes.study = replace(_record(changes), max_step=full_length(current()) or None)
    # A trial that failed under another command says nothing about its point.
    failed = failed_trials(study, current())
    if retry or changed:
        if why_no_retry(snapshot, stored, study):
            failed = []
        changes.trials |= {trial.number: pending(trial) for trial in failed}
    _lengthen(before, study, [t for t in trials if not why_retired(study, t)], changes, now)
    _warn_of_changes(before, study, changed, trials, changes, now)
    if again:
        exclusion.run_again(snapshot, stored, study, again, changes, now)

    done = sum(trial.state.ended for trial in current())
    pauses = study.pruner is not None and study.pruner.pause
    waiting = pauses and any(trial.waits and not why_retired(study, trial) for trial in trials)
    has_work = done < study.expected_trials(len(points), len(trials)) or more_repeats or waiting
    for trial in current() if has_work else ():
        if trial.state is TrialState.PRUNED and pauses:
            change([revived(study, trial, attempts[trial.number])])
        elif trial.state is TrialState.PAUSED and not pauses:
            change([pending(trial)])
    record = _record(changes)
    if has_work and record.state is not StudyState.RUNNING:
        record = replace(record, open_time=now)
    if not has_work:
        ways_on = "Raise --trials, or pass another --name."
        if failed:
            ways_on = "`hpt retry` reruns the failed ones."
        elif revise:
            ways_on = "Raise --trials to search it as it is now."
        said = f"Nothing is left to run: its {count(done, 'trial')} ran before. {ways_on}"
        changes.events.append(Event(now, "notice", said))
    elif not is_running:
        retried = f" and {len(failed)} to run again" if failed and (retry or changed) else ""
        said = f"Resuming, with {count(done, 'trial')} done{retried}."
        changes.events.append(Event(now, "notice", said))
    changes.study = replace(record, state=StudyState.RUNNING, reason=None, end_time=None)
    return changes


def _record(changes: Changes) -> StudyRecord:
    assert changes.study is not None
    return changes.study


def _warn_of_changes(
    before: Study,
    study: Study,
    in_recipe: list[str],
    trials: list[Trial],
    changes: Changes,
    now: float,
) -> None:
    others = (k for k in ("dir", "pruner", "seed") if getattr(before, k) != getattr(study, k))
    changed = [*in_recipe, *others]
    if changed and any(trial.state is _SUCCEEDED and not trial.excluded for trial in trials):
        message = f"The study's {listing(changed)} changed after {count(len(trials), 'trial')}."
        # Each attempt records these keys, so it shows when no trial of the former kind counts.
        is_recorded = {field.name for field in fields(Template)}.issuperset(changed)
        key = f"{doubts.COMMAND}{now}" if is_recorded else None
        changes.events.append(Event(now, "warning", f"{message} {doubts.RECIPE_CHANGED}", key))


def _lengthen(
    before: Study, study: Study, trials: list[Trial], changes: Changes, now: float
) -> None:
    """After `max_step` is raised, train the finished trials on, or say that they fall short."""
    was, pruner = before.max_step(None), study.pruner
    if pruner is None or pruner.max_step is None:
        return
    if was is None and before.recipe != study.recipe:
        longest = full_length(trials)
        was = longest if longest + 1 < pruner.max_step else None  # It may count from 0.
    if not was or pruner.max_step <= was:
        return
    finished = (t for t in trials if changes.trials.get(t.number, t).state is TrialState.SUCCEEDED)
    # One that its script stopped early would end there again.
    short = [t for t in finished if was - 1 <= t.length < pruner.max_step]
    # Only `pause` says that the script can go on from its checkpoint.
    lost = {t.point for t in short if t.discarded or not pruner.pause}
    going_on = {t.number: pending(t) for t in short if t.point not in lost}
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
        changes.events.append(Event(now, "warning", said, f"{doubts.LONGER}{now}"))


def refuse_namesake(stored: Source | None, study: Study) -> None:
    """Two files called sweep.yaml are two studies, though they get the same name."""
    new = study.source
    if stored is None or new is None or new.names_itself or not os.path.isfile(stored.file):
        return
    if not os.path.samefile(os.path.dirname(stored.file), study.dir):
        raise OtherStudyError(
            f"The study named {study.name} here came from {stored.file}, not {new.file}. "
            f"Pass another --name; or --name {shlex.quote(study.name)} if it is the same study."
        )


def _refuse_differences(before: Study, study: Study, trials: list[Trial], revise: bool) -> None:
    in_space = before.space.differences(study.space) if trials else []
    # A mean over other seeds, or a score of another kind, would not compare with those stored.
    final = [line for line in in_space if line == before.space.other_repeats(study.space)]
    parts = ["search space"] if (final if revise else in_space) else []
    # An objective that was never reported is a misspelling, and may be mended.
    scored = any(
        t.summary.values and len(t.summary.values) == len(before.objectives) for t in trials
    )
    if before.objectives != study.objectives and scored:
        was, now = (
            listing(one.objectives) if one.objectives else "absent" for one in (before, study)
        )
        parts.append("objective")
        final.append(f"objective: was {was}; now {now}")
    name = shlex.quote(study.name)
    if parts:
        ways = [] if final else ["pass --revise to `hpt run` or `hpt submit`, to keep its trials"]
        beside = f"--name {shlex.quote(study.name + '-2')}" + f" --warm-start {name}" * bool(final)
        ways += [
            "undo the change, to resume the study",
            f"pass {beside}, to start another beside it",
            f"run `hpt delete {name}`, to start over",
        ]
        raise OtherStudyError(
            "\n".join(
                [
                    f"Study {study.name} already has {count(len(trials), 'trial')}, "
                    f"and its {' and '.join(parts)} has changed:",
                    *(
                        f"  {line}"
                        for line in (final if revise else dict.fromkeys([*in_space, *final]))
                    ),
                    *(["A revision cannot change that: scores would not compare."] * revise),
                    WAYS_ON,
                    *(f"  {way}" for way in ways),
                ]
            )
        )


def _refuse_under_jobs(before: Study, study: Study, is_running: bool) -> None:
    """Jobs are found and read as the study now says, whatever it said at their launch."""
    stop = f"Run `hpt stop {shlex.quote(study.name)}` first."
    if before.site != study.site:
        raise ConflictError(
            f"Study {study.name} may still have jobs on {before.site}, so it cannot move to "
            f"{study.site}. {stop}"
        )
    kind = f"{study.backend}.kind"
    for key, has_changed in (
        (kind, settings(before).get(kind) != settings(study).get(kind)),
        ("collect", is_running and before.collectors != study.collectors),
    ):
        if has_changed:
            raise ConflictError(
                f"Study {study.name} may still have jobs, so `{key}` cannot change. {stop}"
            )


def _refuse_uneven_repeats(study: Study, trials: list[Trial]) -> None:
    """A point that cannot run the added seeds would rank behind all that can."""
    scored = (trial for trial in trials if trial.state is _SUCCEEDED and not trial.excluded)
    if left := {t.number: why for t in scored if (why := why_left_behind(study, t.params))}:
        raise ConflictError(
            f"repeats: the points of {trials_named([*left])} cannot run the added seeds, and would "
            f"drop out of the ranking. Trial {min(left)}: {left[min(left)]} "
            "Keep the seeds as they were, or leave those trials out with `hpt exclude`."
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
