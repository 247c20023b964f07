"""The list of commands, and how their errors end the process."""

import contextlib
import errno
import logging
import os
import sys
from typing import Annotated

import typer

import hpt
from hpt_orchestrator.cli import options, output
from hpt_orchestrator.cli.commands import (
    attach,
    backup,
    best,
    check,
    compare,
    completion,
    confirm,
    delete,
    export,
    gpus,
    init,
    logs,
    report,
    retry,
    run,
    schema,
    serve,
    show,
    stop,
    submit,
    token,
    ui,
    wait,
)
from hpt_orchestrator.model.errors import HptError

app = typer.Typer(
    help="Tune hyperparameters. Start with `hpt init`, then `hpt run study.yaml`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.command()(init.init)
app.command()(check.check)
app.command()(check.convert)
app.command()(run.run)
app.command()(serve.serve)
app.command()(submit.submit)
app.command()(token.token)
app.command("list")(show.list_studies)
app.command()(show.show)
app.command()(show.trials)
app.command()(show.metrics)
app.command()(best.best)
app.command()(confirm.confirm)
app.command()(compare.compare)
app.command()(logs.logs)
app.command()(gpus.gpus)
app.command()(attach.attach)
app.command()(wait.wait)
app.command()(ui.ui)
app.command()(report.report)
app.command()(export.export)
app.command()(stop.stop)
app.command()(retry.retry)
app.command()(retry.exclude)
app.command()(delete.delete)
app.command()(backup.backup)
app.command()(backup.restore)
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
        try:
            app(prog_name="hpt")
        finally:
            with contextlib.suppress(BrokenPipeError, AttributeError):
                sys.stdout.flush()
    except HptError as error:
        output.error(str(error))
        sys.exit(run.exit_code_after(error))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
            raise
        with contextlib.suppress(OSError):
            output.error(f"Cannot write {error.filename or 'the output'}: {error.strerror}.")
        os._exit(1)  # Python's own exit would try to write it again.
