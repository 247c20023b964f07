"""Takes results out of a study: excluded trials, and those that are to run again from nothing."""

import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from hpt_orchestrator.engine import budgets
from hpt_orchestrator.engine.attempts import retirement
from hpt_orchestrator.engine.attempts.code_version import CodeWatch
from hpt_orchestrator.engine.attempts.setups import Setup, setups, template_of
from hpt_orchestrator.formats.stored import read_record
from hpt_orchestrator.model import doubts
from hpt_orchestrator.model.errors import ConflictError
from hpt_orchestrator.model.records import (
    Attempt,
    AttemptState,
    Event,
    Stop,
    StoredStudy,
    StudyState,
    Trial,
    TrialState,
    full_length,
    seconds_of_ended,
)
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import trials_named
from hpt_orchestrator.store.snapshot import Snapshot
from hpt_orchestrator.store.store import Changes

Attempts = Mapping[int, Sequence[Attempt]]


@dataclass(frozen=True)
class Exclusion:
    trials: Collection[int] = ()
    outdated: bool = False
    undo: bool = False
    corrected: Study | None = None
    """The study as its file has it now, which `outdated` compares with."""


def exclude(
    snapshot: Snapshot, stored: StoredStudy, asked: Exclusion, changes: Changes, now: float
) -> list[int]:
    """Add the exclusion to `changes`, and return the trials that it changes."""
    record = changes.study = changes.study or stored.record
    study = read_record(record)
    trials, attempts = _as_changed(snapshot, stored, changes)
    chosen = {snapshot.trial(stored, number).number for number in asked.trials}
    if asked.outdated:
        latest = asked.corrected or study
        # A folder that the file has named since has never been sent.
        coded = study if study.upload_folder or latest.upload_folder else latest
        present = Setup(CodeWatch(coded, record).look().digest, template_of(latest))
        for trial in trials:
            ran = setups(snapshot, stored.id, study, trial, attempts[trial.number])
            if any(setup != present for setup in ran):
                chosen.add(trial.number)
    changed = [t for t in trials if t.number in chosen and t.excluded == asked.undo]
    for trial in changed:
        trial, last = replace(trial, excluded=not asked.undo), attempts[trial.number][-1:]
        if last and last[0].state is not AttemptState.ENDED:
            if trial.excluded and (last[0].stop is None or last[0].paused_at is not None):
                stop = Stop(TrialState.STOPPED, retirement.EXCLUDED, now)
                changes.attempts[trial.number, last[0].number] = replace(last[0], stop=stop)
        elif trial.excluded:
            trial = retirement.retired(study, trial, now)
        elif record.state is StudyState.RUNNING:
            trial = retirement.revived(study, trial, last)
        changes.trials[trial.number] = trial
    numbers = [trial.number for trial in changed]
    if numbers:
        said = "Counted again: {}." if asked.undo else "Excluded {}."
        changes.events.append(Event(now, "notice", said.format(trials_named(numbers))))
        _reconsider(snapshot, stored, study, trials, attempts, changes, asked.undo)
    return numbers


def run_again(
    snapshot: Snapshot,
    stored: StoredStudy,
    study: Study,
    numbers: Collection[int],
    changes: Changes,
    now: float,
) -> None:
    """Add to `changes` what makes these trials start from nothing. What they stored is kept."""
    trials, attempts = _as_changed(snapshot, stored, changes)
    points = {point.number: point for point in snapshot.points(stored.id)} | changes.points
    repeated = {trial.point for trial in trials if trial.repeat}
    # With the budget spent, they would only lose their scores.
    budgets.refuse_rerun(study, budgets.gpu_hours_spent(study, seconds_of_ended(attempts)))
    for number in sorted(numbers):
        trial, earlier = snapshot.trial(stored, number), attempts[number]
        if earlier and earlier[-1].state is not AttemptState.ENDED:
            stop = f"hpt stop {shlex.quote(study.name)} {number}"
            raise ConflictError(f"Trial {number} still has a job. Run `{stop}` first.")
        if why := retirement.why_left_behind(study, trial.params):
            raise ConflictError(
                f"Trial {number} cannot run again. {why} To train its point again, list it "
                "under `points` and pass --revise."
            )
        changes.trials[number] = Trial(
            number,
            trial.point,
            trial.params,
            repeat=trial.repeat,
            first_attempt=len(earlier) + 1,
            # Its point has passed the pruner, and a mean must not lose a repeat to it.
            spared=trial.point in repeated,
        )
        if trial.point not in repeated:
            changes.points[trial.point] = replace(points[trial.point], search_state={})
    said = f"Running {trials_named(sorted(numbers))} again from nothing."
    changes.events.append(Event(now, "notice", said))
    _reconsider(snapshot, stored, study, trials, attempts, changes, False)


def _as_changed(
    snapshot: Snapshot, stored: StoredStudy, changes: Changes
) -> tuple[list[Trial], Attempts]:
    trials = [changes.trials.get(trial.number, trial) for trial in snapshot.trials(stored.id)]
    attempts = snapshot.attempts(stored.id, trials)
    for (trial, number), attempt in changes.attempts.items():
        attempts[trial][number - 1] = attempt
    return trials, attempts


def _reconsider(
    snapshot: Snapshot,
    stored: StoredStudy,
    study: Study,
    trials: Sequence[Trial],
    attempts: Attempts,
    changes: Changes,
    has_more: bool,
) -> None:
    """Bring what the study's record has learnt from its trials in line with those that count."""
    record, changes.is_new_format = changes.study, True
    assert record is not None
    counted = [t for old in trials if not (t := changes.trials.get(old.number, old)).excluded]
    launches = [a for trial in counted for a in trial.counted(attempts[trial.number])]
    ran = [s for t in counted for s in setups(snapshot, stored.id, study, t, attempts[t.number])]
    template = template_of(study)
    changes.study = replace(
        record,
        max_step=(max if has_more else min)(record.max_step or 0, full_length(counted)) or None,
        latest_trial=max(launches, key=lambda a: a.create_time).trial if launches else None,
        settled=doubts.settled(
            [*snapshot.events(stored.id, level="warning"), *changes.events],
            are_alike=all(setup == Setup(ran[0].digest, template) for setup in ran),
            since=min((attempt.create_time for attempt in launches), default=None),
        ),
    )
