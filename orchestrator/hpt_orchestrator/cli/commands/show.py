"""`hpt list`, `hpt show`, `hpt trials` and `hpt metrics`."""

from typing import Annotated

import typer

from hpt_orchestrator.cli import (
    advice,
    documents,
    hydra_keys,
    lineage,
    options,
    output,
    points,
    summary,
    tables,
)


def list_studies(
    as_json: options.Json = False, server: options.Server = None, db: options.Db = None
) -> None:
    """List the studies."""
    studies = options.connect(server, db).studies()
    if as_json:
        output.print_json([documents.study(study) for study in studies])
    elif studies:
        output.show(tables.studies(studies))
        if any(study.best_warnings for study in studies):
            output.say("\n(?) marks a best that is in doubt. `hpt best` says why.", "yellow")
    else:
        output.say("There are no studies here yet. `hpt init` writes one to start from.")


def show(
    study: options.StudyName = None,
    trial: options.TrialNumber = None,
    as_json: options.Json = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Show a study, or one trial with its attempts."""
    client = options.connect(server, db)
    name = options.choose_study(client, study)
    view = client.study(name)
    hydra_keys.advise_for(view)
    if trial is not None:
        found = client.trial(name, trial)
        output.print_json(documents.trial_in_full(found)) if as_json else summary.print_trial(found)
        return
    warnings = [warning.message for warning in client.warnings(name)]
    risk = client.pruning_risk(name)
    versions = client.versions(name) if view.version > 1 else []
    if as_json:
        advised = advice.gather(client, view)
        output.print_json(documents.study_in_full(view, warnings, risk, advised, versions))
        return
    all_trials = client.trials(name)
    summary.print_result(view, all_trials, risk)
    lineage.print_lineage(view, versions)
    for waiting in all_trials:
        if waiting.state == "pending" and waiting.reason and view.state == "running":
            output.say(f"\nTrial {waiting.number} waits: {waiting.reason.message}", "yellow")
    for warning in warnings:
        if warning not in view.best_warnings:
            output.say(f"\nWarning: {warning}", "yellow")
    advice.print_all(advice.gather(client, view, all_trials))
    if view.state == "interrupted":
        summary.print_how_to_resume(view)
    if view.address:
        output.say(f"\nIts orchestrator listens on {view.address}.")


def trials(
    study: options.StudyName = None,
    as_json: options.Json = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """List a study's trials."""
    client = options.connect(server, db)
    name = options.choose_study(client, study)
    found = client.trials(name)
    if as_json:
        output.print_json(map(documents.trial, found))
        return
    view = client.study(name)
    output.show(tables.trials(view, found))
    if view.repeats > 1 and (results := points.in_order(view, found)):
        output.say()
        output.show(points.table(view, results))
    summary.print_doubts(view)


def metrics(
    study: options.StudyName = None,
    trial: options.TrialNumber = None,
    metric: Annotated[str, typer.Option(metavar="NAME", help="Only this metric.")] = "",
    as_json: options.Json = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """List what a study's trials reported."""
    client = options.connect(server, db)
    found = client.metrics(options.choose_study(client, study), trial, metric)
    if as_json:
        output.print_json(report._asdict() for report in found)
        return
    # Not a Rich table, which would take minutes over a million rows.
    print("trial  attempt        step  value           name")
    for m in found:
        print(f"{m.trial:5}  {m.attempt:7}  {m.step:10}  {m.value:<14.8g}  {m.name}")
