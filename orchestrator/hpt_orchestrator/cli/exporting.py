"""The export command."""

import contextlib
import io
import sys
from collections import defaultdict
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hpt_orchestrator.cli import exports, options, output
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.errors import InputError

if TYPE_CHECKING:
    from hpt_orchestrator.client.client import Client


class Format(str, Enum):
    CSV = "csv"
    JSON = "json"
    CMLE = "cmle"
    OPTUNA = "optuna"


_BY_SUFFIX = {".json": Format.JSON, **dict.fromkeys((".db", ".sqlite", ".sqlite3"), Format.OPTUNA)}


def export(
    study: options.StudyName = None,
    chosen: Annotated[
        Format | None, typer.Option("--format", help="By default as the file is named, or csv.")
    ] = None,
    target: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="For optuna, also a URL.")
    ] = "-",
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Write a study's results as CSV, JSON, CMLE's trainingOutput or an Optuna storage."""
    if chosen is None:
        by_name = _BY_SUFFIX.get(Path(target).suffix.lower(), Format.CSV)
        chosen = Format.OPTUNA if "://" in target else by_name
    client = options.connect(server, db)
    view = client.study(options.choose_study(client, study))
    trials = client.trials(view.name)
    if chosen is Format.OPTUNA:
        _write_optuna(client, view, trials, target)
    elif chosen is Format.CSV:
        _write(exports.as_csv(trials), target)
    else:
        with contextlib.redirect_stdout(io.StringIO()) as text:
            output.print_json(
                exports.as_cmle(view, trials)
                if chosen is Format.CMLE
                else exports.as_json(view, trials, client.metrics(view.name))
            )
        _write(text.getvalue(), target)


def _write(text: str, target: str) -> None:
    if target == "-":
        sys.stdout.write(text)
        return
    try:
        Path(target).write_text(text, "utf-8", newline="")
    except OSError as error:
        raise InputError(f"--output: cannot write {target}: {error.strerror}.") from None


def _write_optuna(client: "Client", view: StudyView, trials: list[TrialView], target: str) -> None:
    from hpt_orchestrator.search.exporting import ExportedTrial, write_storage

    if target == "-":
        raise InputError("An Optuna storage is a database. Name one, as in --output study.db.")
    if view.objective is None:
        raise InputError(
            f"Study {view.name} has no objective, and Optuna needs one. Use --format csv or json."
        )
    curves: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for report in client.metrics(view.name, name=view.objective.metric):
        curves[report.trial][report.step] = report.value
    exported = [
        ExportedTrial(
            trial.state,
            trial.params,
            trial.value,
            # A pruned script may have gone on for a moment.
            {at: v for at, v in curves[trial.number].items() if at <= (trial.last_step or 0)},
            *exports.times(trial),
            {"hpt_state": trial.state, "hpt_reason": trial.reason and trial.reason.code},
        )
        for trial in trials
    ]
    url = target if "://" in target else f"sqlite:///{Path(target).absolute()}"
    write_storage(url, view.name, view.objective, view.spec.get("parameters", {}), exported)
