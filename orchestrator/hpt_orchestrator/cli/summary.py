"""What is said of a study before it starts and after it ends, and of one trial."""

import shlex
import statistics
import textwrap
from collections import defaultdict
from collections.abc import Sequence

from hpt_orchestrator.cli import tables
from hpt_orchestrator.cli.output import STATE_STYLES, say, show
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count, duration, listing

_TOP_TRIALS = 10
_MOST_FAILURE_GROUPS = 5
_TAIL_LINES = 6


def print_plan(study: Study, parallel: int | None) -> None:
    at_once = f", {parallel} at a time" if parallel else ""
    trials = (
        "any number of trials" if "trials" in study.needs else count(study.planned_trials, "trial")
    )
    say(f"Study {study.name}: {trials}{at_once}", "bold")
    method = ["the listed points" if study.space.is_list else f"{study.sampler.name} sampler"]
    method += [f"{study.pruner.name} pruner"] if study.pruner else []
    say(f"  {study.objective or 'no objective'}; {', '.join(method)}; {study.backend} back end")
    width = max(map(len, study.space.names), default=0)
    for name, description in study.space.describe().items():
        say(f"  {name:{width}}  {textwrap.shorten(description, 200)}")
    for rule in study.space.require:
        say(f"  only points where {rule.text}")
    if study.objective is not None and study.objective.target is not None:
        say(f"  ends once a trial reaches {study.objective.target}")
    if study.space.points and not study.space.is_list:
        say(f"  {count(len(study.space.points), 'listed point')} first")


def progress(study: StudyView) -> str:
    counts = ", ".join(f"{number} {state}" for state, number in study.trial_counts.items())
    done = f"{study.ended_trials} of {count(study.planned_trials, 'trial')} done"
    return f"{done} ({counts})" if counts else done


def seconds_left(study: StudyView, trials: Sequence[TrialView]) -> float | None:
    """Estimate from the mean time of the trials that have ended, pruned ones included."""
    ended = [trial.seconds for trial in trials if trial.state in ("succeeded", "pruned")]
    if not ended or study.state != "running":
        return None
    mean = statistics.fmean(ended)
    running = [trial.seconds for trial in trials if trial.state == "running"]
    # A trial that has outlasted the mean is one of the long ones.
    rests = [max((mean if seconds < mean else max(ended)) - seconds, 0) for seconds in running]
    unstarted = max(study.planned_trials - study.ended_trials - len(running), 0)
    return max([(unstarted * mean + sum(rests)) / study.parallel, *rests])


def pruning_saved(study: StudyView, trials: Sequence[TrialView]) -> str | None:
    pruned = [trial for trial in trials if trial.state == "pruned"]
    if not pruned:
        return None
    stopped = f"Pruning stopped {count(len(pruned), 'trial')} early"
    if study.max_step is None:
        return f"{stopped}."
    finished = [trial for trial in trials if trial.state == "succeeded"]
    saved = sum(max(study.max_step - (trial.steps_run or 0), 0) for trial in pruned)
    whole = saved + sum(trial.steps_run or 0 for trial in (*pruned, *finished))
    if not saved:
        return f"Pruning saved nothing: {count(len(pruned), 'trial')} ended before the verdict."
    line = f"{stopped} and saved {saved:,} of {whole:,} steps ({saved / max(whole, 1):.0%})"
    full = statistics.fmean(trial.seconds for trial in finished) if finished else 0
    # Start-up is in a full trial's time but is not saved, and a short trial may just be a fast one.
    seconds = min(sum(max(full - t.seconds, 0) for t in pruned), full * saved / study.max_step)
    return f"{line}, about {duration(seconds)} of training." if seconds >= 1 else f"{line}."


def print_result(study: StudyView, trials: Sequence[TrialView]) -> None:
    say(
        f"Study {study.name} {_verb(study.state)}: {progress(study)}.",
        f"bold {STATE_STYLES.get(study.state, '')}",
    )
    if study.reason is not None and study.reason.code != "completed":
        say(study.reason.message)
    shown = trials
    if study.objective is not None:
        sign = -1 if study.objective.goal == "maximize" else 1
        scored = sorted(
            (t for t in trials if t.state == "succeeded"), key=lambda t: sign * (t.value or 0)
        )
        shown = [*scored[:_TOP_TRIALS], *(trial for trial in trials if not trial.ended)]
    if shown:
        say()
        show(tables.trials(study, shown))
    _print_failures(study, trials)
    if study.best is not None:
        say()
        print_best(study, study.best)
    elif study.objective is not None and study.state == "succeeded":
        say("\nNo trial succeeded, so there is no best one.")
    if saved := pruning_saved(study, trials):
        say(f"\n{saved}")


def _verb(state: str) -> str:
    return {"running": "is running", "interrupted": "was interrupted"}.get(state, state)


def _print_failures(study: StudyView, trials: Sequence[TrialView]) -> None:
    groups: dict[tuple[str, str], list[TrialView]] = defaultdict(list)
    for trial in trials:
        if trial.state == "failed" and trial.reason is not None:
            # Messages that differ only in their numbers have one cause.
            shape = "".join(char for char in trial.reason.message if not char.isdigit())
            groups[trial.reason.code, shape].append(trial)
    largest = sorted(groups.values(), key=len, reverse=True)
    for group in largest[:_MOST_FAILURE_GROUPS]:
        first, reason = group[0], group[0].reason
        assert reason is not None
        who = f"Trial{'s' if group[1:] else ''} {listing(trial.number for trial in group)}"
        say(f"\n{who} failed ({reason.code}): {reason.message}", "red")
        if reason.code not in ("metric_missing", "not_finite"):
            for line in reason.log_tail.splitlines()[-_TAIL_LINES:]:
                say(f"  | {line}", "dim")
        say(f"  Log: hpt logs {shlex.quote(study.name)} {first.number}")
    if rest := [trial.number for group in largest[_MOST_FAILURE_GROUPS:] for trial in group]:
        say(f"\nAlso failed: {listing(sorted(rest))}. `hpt show` with a number says why.", "red")
    if largest and study.state != "failed":
        say(f"\n`hpt retry {shlex.quote(study.name)}` runs the failed trials again.")


def _print_fields(fields: dict[str, str]) -> None:
    for label, value in fields.items():
        if value:
            say(f"  {label + ':':13}{value}")


def _parameters(trial: TrialView) -> str:
    return ", ".join(f"{name}={value}" for name, value in trial.params.items())


def print_best(study: StudyView, best: TrialView) -> None:
    assert study.objective is not None
    say(
        f"Best: trial {best.number}, {study.objective.metric}={tables.number(best.value)}",
        "bold green",
    )
    _print_fields(
        {
            "Parameters": _parameters(best),
            "Best step": "" if best.best_step is None else str(best.best_step),
            "Checkpoints": best.checkpoint_dir,
            "Reproduce": best.command,
        }
    )


def print_trial(trial: TrialView) -> None:
    say(f"Trial {trial.number}: {trial.state}", f"bold {STATE_STYLES.get(trial.state, '')}")
    _print_fields(
        {
            "Reason": f"{trial.reason.message} ({trial.reason.code})" if trial.reason else "",
            "Parameters": _parameters(trial),
            "Value": tables.number(trial.value),
            "Metrics": ", ".join(f"{k}={tables.number(v)}" for k, v in trial.metrics.items()),
            "Last step": "" if trial.last_step is None else str(trial.last_step),
            "Lost": count(trial.lost_reports, "report") if trial.lost_reports else "",
            "Checkpoints": trial.checkpoint_dir,
            "Reproduce": trial.command,
        }
    )
    for attempt in trial.attempts:
        own = attempt.reason if attempt.reason != trial.reason else None
        say(f"\nAttempt {attempt.number}", "bold")
        _print_fields(
            {
                "Job": attempt.job + (f" on {attempt.place}" if attempt.place else ""),
                "Command": attempt.command,
                "Git commit": attempt.git_commit,
                "Time": duration(attempt.seconds) if attempt.start_time else "",
                "Exit code": "" if attempt.exit_code is None else str(attempt.exit_code),
                "Reason": own.message if own else "",
            }
        )
    if trial.reason is not None and trial.reason.log_tail:
        say("\nThe end of its log", "bold")
        say(textwrap.indent(trial.reason.log_tail, "  | "))
