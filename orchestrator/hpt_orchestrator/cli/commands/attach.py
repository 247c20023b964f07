"""`hpt attach`."""

import shlex
import time
from collections.abc import Iterator

from hpt_orchestrator.cli import advice, hydra_keys, options, output, summary


def attach(
    study: options.StudyName = None, server: options.Server = None, db: options.Db = None
) -> None:
    """Watch a running study, with its curves. Ctrl-C leaves it running."""
    from hpt_orchestrator.cli import live_view

    client = options.connect(server, db)
    view = client.study(options.choose_study(client, study))
    hydra_keys.advise_for(view)
    name, objective = view.name, view.objective

    def history(trial: int) -> Iterator[tuple[int, float]]:
        reports = client.curves(name, trial, objective.metric) if objective else ()
        return ((report.step, report.value) for report in reports)

    if view.state != "running":
        trials = client.trials(name)
    else:
        try:
            output.say(f"Study {name} is running. Ctrl-C detaches, and leaves it so.", "bold")
            followed = live_view.follow(client.watch(name), time.time(), history)
        except KeyboardInterrupt:
            output.say(f"\nDetached. `hpt stop {shlex.quote(name)}` would end the study.")
            return
        view, trials = followed.study, followed.trials
        output.say()
    summary.print_result(view, trials, client.pruning_risk(name))
    if view.state == "interrupted":
        summary.print_how_to_resume(view)
    else:
        advice.print_all(advice.gather(client, view, trials))
