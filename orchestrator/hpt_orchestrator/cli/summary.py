"""Summaries of a study, before it starts and after it ends, and of one trial."""

import statistics
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hpt_orchestrator.cli import hydra_folders, points, tables
from hpt_orchestrator.cli.failures import print_failures
from hpt_orchestrator.cli.output import STATE_STYLES, say, show
from hpt_orchestrator.client import gpu_use
from hpt_orchestrator.client.shipping import score_step
from hpt_orchestrator.client.space_changes import beside_space
from hpt_orchestrator.client.views import PruningRiskView, StudyView, TrialView, shown_state
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.upload import Archive
from hpt_orchestrator.model.wording import count, duration, listing, size, trials_named

_TOP_TRIALS = 10


def print_plan(study: Study, parallel: int | None) -> None:
    at_once = f", {min(parallel, study.planned_trials)} at a time" if parallel else ""
    repeats = len(study.space.repeats)
    trials = count(study.planned_points, "trial" if repeats == 1 else "point")
    if "trials" in study.needs:
        trials = "any number of trials"
    elif repeats > 1:
        most = "up to " if study.pruner else ""
        trials += f" with {repeats} repeats, {most}{count(study.planned_trials, 'trial')}"
    say(f"Study {study.name}: {trials}{at_once}", "bold")
    method = ["the listed points" if study.space.is_list else f"{study.sampler.name} sampler"]
    if study.pruner:
        method.append(f"{study.pruner.name} pruner{' with pause' if study.pruner.pause else ''}")
    goals = listing(study.objectives) or "no objective"
    say(f"  {goals}; {', '.join(method)}; {study.backend} back end")
    width = max(map(len, study.space.names), default=0)
    for name, description in study.space.describe().items():
        say(f"  {name:{width}}  {textwrap.shorten(description, 200)}")
    for name in study.space.repeats[0]:
        values = listing(dict.fromkeys(str(repeat[name]) for repeat in study.space.repeats))
        say(f"  {name:{width}}  repeated over {values}")
    for rule in study.space.require:
        say(f"  only points where {rule.text}")
    if targets := [one.target for one in study.objectives if one.target is not None]:
        say(f"  ends once a {'trial' if repeats == 1 else 'point'} reaches {listing(targets)}")
    if study.budget.gpu_hours is not None:
        say(f"  ends after {study.budget.gpu_hours:g} GPU hours")
    if study.budget.patience is not None:
        say(f"  ends after {count(study.budget.patience, 'point')} with no progress")
    if study.space.points and not study.space.is_list:
        say(f"  {count(len(study.space.points), 'listed point')} first")


def print_upload(study: Study, archive: Archive | None, verb: str) -> None:
    if archive is not None:
        say(f"  {verb} {study.upload_folder} as it is now, {size(len(archive.data))} packed")
        for message in archive.warnings:
            say(f"  Note: {message}", "yellow")


def progress(study: StudyView, trials: Iterable[TrialView] = ()) -> str:
    states = Counter(study.trial_counts)
    for trial in trials:
        if trial.excluded:
            states.update({trial.state: -1, "excluded": 1})
    counts = ", ".join(f"{number} {state}" for state, number in (+states).items())
    done = f"{study.ended_trials} of {count(study.planned_trials, 'trial')} done"
    return f"{done} ({counts})" if counts else done


def seconds_left(study: StudyView, trials: Sequence[TrialView]) -> float | None:
    """Estimate from the mean time of the trials that have ended, pruned ones included."""
    ended = [trial.seconds for trial in trials if trial.state in ("succeeded", "pruned", "paused")]
    if not ended or study.state != "running" or study.ended_trials >= study.planned_trials:
        return None
    mean = statistics.fmean(ended)
    running = [trial.seconds for trial in trials if trial.state == "running"]
    # A trial that has outlasted the mean is one of the long ones.
    rests = [max((mean if seconds < mean else max(ended)) - seconds, 0) for seconds in running]
    resting = study.ended_trials + study.trial_counts.get("paused", 0)
    unstarted = max(study.planned_trials - resting - len(running), 0)
    return max([(unstarted * mean + sum(rests)) / study.parallel, *rests])


def pruning_saved(study: StudyView, trials: Sequence[TrialView]) -> str | None:
    pruned = [trial for trial in trials if shown_state(trial) == "pruned"]
    if not pruned:
        return None
    stopped = f"Pruning stopped {count(len(pruned), 'trial')} early"
    if study.max_step is None:
        return f"{stopped}."
    finished = [trial for trial in trials if shown_state(trial) == "succeeded"]
    saved = sum(max((t.max_step or study.max_step) - (t.steps_run or 0), 0) for t in pruned)
    whole = saved + sum(trial.steps_run or 0 for trial in (*pruned, *finished))
    if not saved:
        return f"Pruning saved nothing: {count(len(pruned), 'trial')} ended before the verdict."
    line = f"{stopped} and saved {saved:,} of {whole:,} steps ({saved / max(whole, 1):.0%})"
    full = statistics.fmean(trial.seconds for trial in finished) if finished else 0
    # Take the lower of two estimates: a full trial's time includes start-up, which is not saved,
    # and a short trial may just be a fast one.
    seconds = min(sum(max(full - t.seconds, 0) for t in pruned), full * saved / study.max_step)
    return f"{line}, about {duration(seconds)} of training." if seconds >= 1 else f"{line}."


def print_result(
    study: StudyView, trials: Sequence[TrialView], risk: PruningRiskView | None
) -> None:
    say(
        f"Study {study.name} {_verb(study.state)}: {progress(study, trials)}.",
        f"bold {STATE_STYLES.get(study.state, '')}",
    )
    if study.reason is not None and study.reason.code != "completed":
        say(study.reason.message)
    _print_tables(study, trials)
    hydra_folders.print_all(study, trials)
    print_failures(study, trials)
    if excluded := [trial.number for trial in trials if trial.excluded]:
        say(f"\nExcluded from the ranking and the search: {trials_named(excluded)}.")
    if study.best is not None:
        say()
        print_best(study, trials)
    elif study.objective is not None and study.state == "succeeded":
        say(f"\nNo {'other ' if excluded else ''}trial succeeded, so there is no best one.")
    if saved := pruning_saved(study, trials):
        say(f"\n{saved}")
    if risk is not None:
        say(risk.message)
        if risk.warning:
            say(f"\nWarning: {risk.warning}", "yellow")


def print_how_to_resume(study: StudyView) -> None:
    resumer = "`hpt serve`" if study.served else "`hpt run`"
    say(f"\nNo orchestrator has it, so these figures may be old. {resumer} resumes it.")


def _print_tables(study: StudyView, trials: Sequence[TrialView]) -> None:
    results = points.in_order(study, trials)
    top = results[:_TOP_TRIALS] if study.objectives else results
    shown = [trial for trial in trials if trial.state in ("pending", "running")]
    if study.repeats == 1 and not study.objectives:
        shown = list(trials)
    elif study.repeats == 1 and len(study.objectives) == 1:
        shown = [*(result.trials[0] for result in top), *shown]
    if shown:
        say()
        show(tables.trials(study, shown))
    if study.repeats > 1 and top and len(study.objectives) <= 1:
        say()
        show(points.table(study, top))
    if not study.objectives:
        # With no best trial to point at, every trial's files are of interest.
        tables.print_folders("Checkpoints", study, {t.number: t.checkpoint_dir for t in trials})


def _verb(state: str) -> str:
    return {"running": "is running", "interrupted": "was interrupted"}.get(state, state)


def _print_fields(fields: dict[str, str]) -> None:
    for label, value in fields.items():
        if value:
            say(f"  {label + ':':13}{value}")


def _parameters(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in params.items())


def _steps(study: StudyView, trial: TrialView) -> dict[str, str]:
    """Say which step the score is from, and give the best and the last step their own values."""
    metric, use = study.objectives[0].metric, study.objectives[0].use
    step = score_step(study, trial)
    ends = {
        "best": (trial.best_step, trial.best_step_value),
        "last": (trial.last_step, trial.metrics.get(metric)),
    }
    roles = [role for role, (at, _) in ends.items() if at == step]
    if step is None:
        fields = {"Scored on": f"the {use} of all its steps"}
    else:
        fields = {"Scored at": f"step {step}" + (f", its {listing(roles)}" if roles else "")}
    for role, (at, value) in ends.items():
        if at not in (None, step):
            there = "not the score" if value is None else f"{metric}={tables.number(value)}"
            fields[f"{role.title()} step"] = f"{at} ({there})"
    return fields


def print_best(study: StudyView, trials: Sequence[TrialView]) -> None:
    result = points.in_order(study, trials)[0]
    best, repeated = result.succeeded[0], study.repeats > 1
    if study.best is not None and study.best.point == best.point:
        best = study.best
    title = "Best"
    if study.objectives[1:]:
        points.print_front(study, trials)
        say()
        title = f"Best in {study.objectives[0].metric}"
    who = f"point {best.point}" if repeated else f"trial {best.number}"
    say(f"{title}: {who}, {points.describe(study, result)}", "bold green")
    numbers = listing(trial.number for trial in result.succeeded)
    _print_fields(
        {
            "Parameters": _parameters(study.point_params(best)),
            "Space": beside_space(study, best),
            "Trials": f"{numbers}; what follows is trial {best.number}'s" if repeated else "",
            "Tied with": points.ties(study, trials),
            **_steps(study, best),
            "Checkpoints": best.checkpoint_dir,
            "Hydra dir": hydra_folders.describe(study, best, trials),
            "Reproduce": best.command,
        }
    )
    print_doubts(study)


def print_doubts(study: StudyView) -> None:
    for warning in study.best_warnings:
        say(f"\nWarning: {warning}", "yellow")


def print_trial(trial: TrialView) -> None:
    mark = ", but excluded from the ranking and the search" if trial.excluded else ""
    style = f"bold {STATE_STYLES.get(shown_state(trial), '')}"
    say(f"Trial {trial.number}: {trial.state}{mark}", style)
    _print_fields(
        {
            "Reason": f"{trial.reason.message} ({trial.reason.code})" if trial.reason else "",
            "Parameters": _parameters(trial.params),
            "Value": ", ".join(map(tables.number, trial.values)),
            "Metrics": ", ".join(f"{k}={tables.number(v)}" for k, v in trial.metrics.items()),
            "Last step": "" if trial.last_step is None else str(trial.last_step),
            "Lost": count(trial.lost_reports, "report") if trial.lost_reports else "",
            "Checkpoints": trial.checkpoint_dir,
            "Hydra dir": trial.hydra_dir,
            "Reproduce": trial.command,
        }
    )
    for attempt in trial.attempts:
        own = attempt.reason if attempt.reason != trial.reason else None
        is_void = attempt.number < trial.first_attempt
        mark = " (before the trial was run again from nothing)" if is_void else ""
        say(f"\nAttempt {attempt.number}{mark}", "bold")
        _print_fields(
            {
                "Job": attempt.job + (f" on {attempt.place}" if attempt.place else ""),
                "Command": attempt.command,
                "Git commit": attempt.git_commit,
                "Upload": attempt.upload,
                "Time": duration(attempt.seconds) if attempt.start_time else "",
                "GPU memory": gpu_use.memory(attempt.gpu),
                "GPU use": gpu_use.utilization(attempt.gpu),
                "Exit code": "" if attempt.exit_code is None else str(attempt.exit_code),
                "Reason": own.message if own else "",
            }
        )
    if trial.reason is not None and trial.reason.log_tail:
        say("\nThe end of its log", "bold")
        say(textwrap.indent(trial.reason.log_tail, "  | "))
