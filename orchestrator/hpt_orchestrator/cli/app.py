"""The list of commands, and how their errors end the process."""

import logging
import os
import sys
from typing import Annotated

import typer

import hpt
from hpt_orchestrator.cli import (
    acting,
    attaching,
    completion,
    exporting,
    files,
    looking,
    options,
    output,
    running,
    schema,
    serving,
    viewing,
)
from hpt_orchestrator.model import errors

_BAD_INPUT = (
    errors.InputError,
    errors.NotFoundError,
    errors.ConflictError,
    errors.AlreadyRunningError,
)

app = typer.Typer(
    help="Tune hyperparameters. Start with `hpt init`, then `hpt run study.yaml`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.command()(files.init)
app.command()(files.check)
app.command()(files.convert)
app.command()(running.run)
app.command()(serving.serve)
app.command()(serving.submit)
app.command()(serving.token)
app.command("list")(looking.list_studies)
app.command()(looking.show)
app.command()(looking.trials)
app.command()(looking.metrics)
app.command()(looking.best)
app.command()(looking.logs)
app.command()(attaching.attach)
app.command()(viewing.ui)
app.command()(viewing.report)
app.command()(exporting.export)
app.command()(acting.stop)
app.command()(running.retry)
app.command()(acting.delete)
app.command()(schema.schema)
app.command()(completion.completion)
app.command(hidden=True)(completion.complete_line)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hpt {hpt.__version__}")
        raise typer.Exit


@app.callback()
def _before_command(
    server: options.Server = None,
    db: options.Db = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    # These may stand before the command's name or after it, where they default to the variables.
    for variable, value in (("HPT_SERVER", server), ("HPT_DB", db)):
        if value:
            os.environ[variable] = value


def run_command_line() -> None:
    logging.getLogger("hpt_events").addHandler(logging.NullHandler())
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="hpt")
    except errors.HptError as error:
        output.error(str(error))
        sys.exit(2 if isinstance(error, _BAD_INPUT) else 1)
