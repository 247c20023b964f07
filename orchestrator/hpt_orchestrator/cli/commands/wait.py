"""`hpt wait`."""

import math
import shlex
import time
from typing import TYPE_CHECKING, Annotated

import typer

from hpt_orchestrator.cli import advice, hydra_keys, options, output, summary
from hpt_orchestrator.cli.commands.run import exit_code
from hpt_orchestrator.model.errors import NotFoundError, UnavailableError

if TYPE_CHECKING:
    from hpt_orchestrator.client.client import Client
    from hpt_orchestrator.client.views import StudyView

_TIMED_OUT = 124  # As timeout(1) has it.
_INTERRUPTED = 130
_LONGEST_PAUSE = 1.0


def wait(
    study: options.StudyName = None,
    timeout: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Give up after this, such as 90s or 2h, with code 124."),
    ] = None,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Wait for a study's end, print its result, and exit as `hpt run` would have."""
    from hpt_orchestrator.cli.live_view import Followed

    deadline = time.monotonic() + (
        math.inf if timeout is None else options.seconds("--timeout", timeout)
    )
    client = options.connect(server, db)
    view = client.study(options.choose_study(client, study))
    name = view.name
    try:
        if _goes_on(view):
            output.on_stderr(f"Waiting for study {name}: {summary.progress(view)}.")
        view = _until_ended(client, view, deadline)
    except NotFoundError:
        output.say(f"Study {name} was deleted.")
        raise typer.Exit(exit_code(None)) from None
    except KeyboardInterrupt:
        output.say(f"\nStudy {name} goes on. `hpt stop {shlex.quote(name)}` would end it.")
        raise typer.Exit(_INTERRUPTED) from None
    if _goes_on(view):
        output.error(f"Study {name} has not ended after {timeout}: {summary.progress(view)}.")
        raise typer.Exit(_TIMED_OUT)
    hydra_keys.advise_for(view)
    trials = client.trials(view.name)
    summary.print_result(view, trials, client.pruning_risk(view.name))
    if view.state == "interrupted":
        summary.print_how_to_resume(view)
    else:
        advice.print_all(advice.gather(client, view, trials))
    raise typer.Exit(exit_code(Followed(view)))


def _goes_on(view: "StudyView") -> bool:
    """A service takes up its interrupted studies when it starts again."""
    return view.state == "running" or (view.state == "interrupted" and view.served)


def _until_ended(client: "Client", view: "StudyView", deadline: float) -> "StudyView":
    """Return the study as last seen, at its end or at the deadline."""
    pause, trouble, has_warned = 0.05, "", False
    while _goes_on(view) and (left := deadline - time.monotonic()) > 0:
        if view.state == "interrupted":
            trouble = trouble or "Its service has stopped, and resumes it at the next `hpt serve`."
        if trouble and not has_warned:
            output.warning(f"{trouble} hpt keeps waiting.")
        has_warned = bool(trouble)
        time.sleep(min(pause, left))
        pause = min(pause * 1.1, _LONGEST_PAUSE)
        try:
            view, trouble = client.study(view.lasting_name), ""
        except UnavailableError as error:
            trouble = str(error)
    return view
