"""`hpt best`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from hpt_orchestrator.cli import (
    advice,
    documents,
    hydra_keys,
    options,
    output,
    points,
    summary,
    tables,
)
from hpt_orchestrator.client import shipping
from hpt_orchestrator.client.best_folder import CHECKPOINTS, PARAMS
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.errors import HptError, InputError
from hpt_orchestrator.model.wording import count, size


def best(
    study: options.StudyName = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Also list the N best points.")
    ] = None,
    folder: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="DIR", help="Save its parameters, config and checkpoints."
        ),
    ] = None,
    as_json: options.Json = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Show the best trial and the command that reproduces it, or save it in a folder."""
    if folder == "":
        raise InputError("-o: the folder's name is empty. For this folder, write `-o .`.")
    client = options.connect(server, db)
    view = client.study(options.choose_study(client, study))
    winner = shipping.best_of(view)
    hydra_keys.advise_for(view)
    needs_all = top or view.repeats > 1 or view.objectives[1:] or winner.hydra_dir
    trials = client.trials(view.name) if needs_all else [winner]
    if not as_json:
        if top:
            _print_top(view, trials, top)
        summary.print_best(view, trials)
    saved = None if folder is None else shipping.save(client, view, Path(folder), output.warning)
    advised = advice.gather(client, view, trials if needs_all else None)
    if as_json:
        found = documents.best_in_full(view, trials, advised)
        found["top"] = shipping.top_rows(view, trials, top or 1)
        output.print_json(found if saved is None else _with_saved(found, saved))
    else:
        if saved is not None:
            _print_saved(view, saved)
        advice.print_all(advised)
    if saved is not None and saved.error:
        raise HptError(saved.error)


def _with_saved(found: dict[str, Any], saved: shipping.Saved) -> dict[str, Any]:
    return {
        **found,
        "warnings": [*found["warnings"], *saved.warnings, *filter(None, [saved.error])],
        "saved": {
            "dir": str(saved.folder.absolute()),
            "config": saved.config or None,
            "checkpoint_files": saved.files,
            "checkpoint_bytes": saved.size,
        },
    }


def _print_top(view: StudyView, trials: Sequence[TrialView], most: int) -> None:
    results = shipping.top(view, trials, most)
    if view.repeats > 1:
        output.show(points.table(view, results))
    else:
        output.show(tables.trials(view, [result.succeeded[0] for result in results]))
    output.say()


def _print_saved(view: StudyView, saved: shipping.Saved) -> None:
    trial = saved.trial
    own = ", ".join(
        f"{k}={v}" for k, v in trial.params.items() if k not in view.point_params(trial)
    )
    repeat = f" ({own})" if own else ""
    replaced = f", in place of {saved.replaced}" if saved.replaced else ""
    output.say(f"\nSaved trial {trial.number}{repeat} in {saved.folder}{replaced}:", "bold")
    for name in filter(None, (PARAMS, saved.config)):
        output.say(f"  {name}")
    if saved.files:
        output.say(f"  {CHECKPOINTS}/ ({count(saved.files, 'file')}, {size(saved.size)})")
    for warning in saved.warnings:
        output.say(f"\nWarning: {warning}", "yellow")
