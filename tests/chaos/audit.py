"""Compares the store with the ledger that the scripts wrote."""

import contextlib
import json
from collections import Counter


def audit(project, ledger, planned):
    """Return what happened, and the counts that must all be 0."""
    entries = [json.loads(line) for line in (ledger / "entries").read_text().splitlines()]

    def of(kind):
        return [(trial, attempt, *rest) for trial, attempt, what, *rest in entries if what == kind]

    def reports(kind):
        return {
            (trial, attempt, name, step, value)
            for trial, attempt, step, metrics, *_ in of(kind)
            for name, value in metrics.items()
        }

    trials = project.trials()
    # The rows themselves: `hpt metrics` would show a duplicate only once.
    with contextlib.closing(project.home.open_store()) as store, store.snapshot() as snapshot:
        study = snapshot.study("s").id
        rows = [row for trial in trials for row in snapshot.reports(study, trial.number)]
    stored = Counter((row.trial, row.attempt, row.name, row.step, row.value) for row in rows)
    starts = Counter(of("start"))
    attempts = {(trial.number, attempt.number) for trial in trials for attempt in trial.attempts}
    happened = {
        **Counter(trial.state for trial in trials),
        "attempts": len(attempts),
        "forks": len(of("forked")),
        "trainers that killed themselves": len(of("dying")),
        "reports": len(rows),
        "longest report, seconds": round(max(entry[-1] for entry in of("reported")), 2),
    }
    faults = {
        "lost reports": len(reports("reported") - stored.keys()),
        "duplicates": stored.total() - len(stored),
        # A script that is killed inside the call may or may not have made its report.
        "reports from nowhere": len(stored.keys() - reports("about to report")),
        "double launches": starts.total() - len(starts) + len(of("overlap")),
        "unknown jobs": len(starts.keys() - attempts),
        "crashes of ours": len(of("crashed")),
        "trials too many or too few": abs(len({str(trial.params) for trial in trials}) - planned),
        "trials with no result": sum(
            trial.state not in ("succeeded", "pruned") for trial in trials
        ),
        "stray processes": len(project.processes()),
    }
    return happened, faults
