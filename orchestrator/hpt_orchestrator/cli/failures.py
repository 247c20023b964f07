"""A study's failed trials, in groups that have one cause."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from hpt_orchestrator.cli.output import say
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.wording import listing

_MOST_FAILURE_GROUPS = 5
_TAIL_LINES = 6


def print_failures(study: StudyView, trials: Sequence[TrialView]) -> None:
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
