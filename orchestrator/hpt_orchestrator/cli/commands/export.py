"""`hpt export`."""

import sys
from collections.abc import Iterable
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hpt_orchestrator.cli import exports, json_text, options, output
from hpt_orchestrator.client.views import StudyView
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
    for warning in view.best_warnings:
        output.warning(warning)
    if chosen is Format.OPTUNA:
        _write_optuna(client, view, target)
        return
    trials = client.trials(view.name)
    if chosen is Format.CSV:
        _write([exports.as_csv(view, trials)], target)
    elif chosen is Format.CMLE:
        _write(json_text.pieces(exports.as_cmle(view, trials)), target)
    else:
        _write(json_text.pieces(exports.as_json(view, trials, client.metrics(view.name))), target)


def _write(pieces: Iterable[str], target: str) -> None:
    if target == "-":
        sys.stdout.writelines(pieces)
        return
    try:
        with open(target, "w", encoding="utf-8", newline="") as file:
            file.writelines(pieces)
    except OSError as error:
        raise InputError(f"--output: cannot write {target}: {error.strerror}.") from None


def _write_optuna(client: "Client", view: StudyView, target: str) -> None:
    from hpt_orchestrator.client.optuna_trials import exported_trials
    from hpt_orchestrator.search.optuna_export import write_storage

    if target == "-":
        raise InputError("An Optuna storage is a database. Name one, as in --output study.db.")
    url = target if "://" in target else f"sqlite:///{Path(target).absolute()}"
    trials = exported_trials(client, view)
    write_storage(
        url, view.name, view.objectives, view.definition.space, trials, bool(view.best_warnings)
    )
