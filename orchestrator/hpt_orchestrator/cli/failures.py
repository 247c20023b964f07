"""A study's failed trials, in groups that have one cause."""

import shlex
from collections.abc import Sequence

from hpt_orchestrator.cli.output import say
from hpt_orchestrator.client import failures
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.failures.groups import Group
from hpt_orchestrator.model.upload import AFTER_AN_EDIT
from hpt_orchestrator.model.wording import listing

_MOST_FAILURE_GROUPS = 5
_TAIL_LINES = 6


def print_failures(study: StudyView, trials: Sequence[TrialView]) -> None:
    groups = failures.groups(trials)
    for group in groups[:_MOST_FAILURE_GROUPS]:
        _print_group(study, group, next(t for t in trials if t.number == group.trials[0]))
    if rest := [number for group in groups[_MOST_FAILURE_GROUPS:] for number in group.trials]:
        say(f"\nAlso failed: {listing(sorted(rest))}. `hpt show` with a number says why.", "red")
    # A failed study's reason, which is printed above, may have said the same.
    said = study.reason.message if study.reason else ""
    if shared := [line for line in failures.shared_values(study, trials) if line not in said]:
        say("\n" + "\n".join(shared), "yellow")
    if groups and study.state != "failed":
        say(f"\n`hpt retry {shlex.quote(study.name)}` runs the failed trials again.")
        if study.definition.upload_folder:
            say(AFTER_AN_EDIT)


def _print_group(study: StudyView, group: Group, first: TrialView) -> None:
    who = f"Trial{'s' if group.trials[1:] else ''} {listing(group.trials)}"
    say(f"\n{who} failed ({group.cause}): {group.message}", "red")
    if first.reason and group.cause not in ("metric_missing", "not_finite"):
        tail = first.reason.log_tail.splitlines()[-_TAIL_LINES:]
        if tail and group.trials[1:]:
            say(f"  The end of trial {first.number}'s log:")
        for line in tail:
            say(f"  | {line}", "dim")
    say(f"  Log: hpt logs {shlex.quote(study.name)} {first.number}")
