"""`hpt report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hpt_orchestrator.cli import options, output
from hpt_orchestrator.model.errors import InputError


def report(
    study: options.StudyName = None,
    target: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Where to write it; - prints it.")
    ] = "report.html",
    private: Annotated[
        bool,
        typer.Option(
            "--private", help="Add commands, paths and failures' logs, which may hold secrets."
        ),
    ] = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Write a study's dashboard to one HTML file that opens offline."""
    from hpt_orchestrator.web import report as reports

    client = options.connect(server, db)
    page = reports.report(client, options.choose_study(client, study), private).encode()
    if target == "-":
        sys.stdout.buffer.write(page)
        return
    try:
        Path(target).write_bytes(page)
    except OSError as error:
        raise InputError(f"--output: cannot write {target}: {error.strerror}.") from None
    held = (
        "It holds commands with their variables, paths and failures' logs: mind who gets it."
        if private
        else "It holds parameters, metrics and times, but no command, variable, path or log."
    )
    output.say(f"Wrote {target} ({len(page) / 1e6:.1f} MB). {held}")
