"""`hpt run`, and how any command runs a study in this process."""

import contextlib
import os
import shlex
import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hpt_orchestrator.api.endpoint import Listening, Tls
from hpt_orchestrator.cli import advice, options, output, summary
from hpt_orchestrator.cli.background import Background
from hpt_orchestrator.cli.study_flags import StudyFlags, takes_study, warm_started
from hpt_orchestrator.model.errors import (
    AlreadyRunningError,
    ConflictError,
    HptError,
    InputError,
    NotFoundError,
    StateLostError,
    UnavailableError,
)

if TYPE_CHECKING:
    from hpt_orchestrator.cli.live_view import Followed
    from hpt_orchestrator.client.views import EventView
    from hpt_orchestrator.engine.home import Home
    from hpt_orchestrator.model.study import Study

_EXIT_CODES = {"failed": 1, "interrupted": 130}
_BAD_INPUT = (InputError, NotFoundError, ConflictError, AlreadyRunningError)
_LOG = "run.log"

Revise = Annotated[
    bool, typer.Option("--revise", help="Take a changed search space, or change a running study.")
]


@takes_study
def run(
    flags: StudyFlags,
    listen: options.Listen = None,
    advertise: options.Advertise = None,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
    tls_ca: options.TlsCa = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what the first trial would run, and stop.")
    ] = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Go on in the background, past the terminal's end.")
    ] = False,
    revise: Revise = False,
    db: options.Db = None,
) -> None:
    """Run a study to its end. Run again, it resumes."""
    options.require_posix("run")
    study = read_study(flags, revise)

    from hpt_orchestrator.client.amending import hand_over
    from hpt_orchestrator.engine.dry_run import preview
    from hpt_orchestrator.engine.home import Home

    # Before the store is opened, since a connection must not cross a fork.
    background = Background() if detach and not dry_run else None
    home = Home.find(db)
    study = warm_started(study, home, revise=revise or dry_run)
    if dry_run:
        output.say(preview(study, home, advertise or listen))
    elif revise and (update := hand_over(study, home)):
        print_events(update.events)
        name = shlex.quote(study.name)
        output.say(f"Its orchestrator has taken that over. `hpt attach {name}` follows it.")
    else:
        listening = Listening(listen, advertise, Tls.from_files(tls_cert, tls_key, tls_ca))
        followed = run_here(study, home, listening, background=background, revise=revise)
        raise typer.Exit(exit_code(followed))


def read_study(flags: StudyFlags, revise: bool) -> "Study":
    if revise and flags.name is None and flags.file_and_command()[0] is None:
        raise InputError(
            "--revise: a study with no file is named after its flags, so other flags would start "
            "another. Pass --name with the name that `hpt list` shows."
        )
    return flags.read()


def exit_code(followed: "Followed | None") -> int:
    return 0 if followed is None else _EXIT_CODES.get(followed.study.state, 0)


def exit_code_after(error: HptError) -> int:
    return 2 if isinstance(error, _BAD_INPUT) else 1


def run_here(
    study: "Study",
    home: "Home",
    listening: Listening,
    retry: bool = False,
    background: Background | None = None,
    frozen: bool = False,
    revise: bool = False,
    again: Collection[int] = (),
    with_result: bool = True,
) -> "Followed | None":
    """Run a study and print how it goes. Return how it ended, or None if it was deleted.

    With `frozen`, its upload is not sent anew.
    """
    from hpt_orchestrator.cli import live_view
    from hpt_orchestrator.client.background import events_since
    from hpt_orchestrator.client.embedded import embed
    from hpt_orchestrator.engine.uploads.packing import pack
    from hpt_orchestrator.service.signals import Signals

    output.never_fail()
    started = time.time()
    archive = None if frozen else pack(study, home)
    with embed(home, listening, only_study=study.name) as embedded:
        Signals(embedded.orchestrator)
        runner = embedded.orchestrator.submit(study, retry, archive, revise, again)
        study = replace(study, lineage=runner.record.lineage)
        summary.print_plan(study, runner.record.parallel)
        try:
            if background is not None:
                log = home.study_folder(runner.record) / _LOG
                print_events(
                    events_since(embedded.orchestrator.site.store, runner.record.key, started)
                )
                _say_detached(study.name, log)
                background.leave_terminal(log)
                summary.print_plan(study, runner.record.parallel)
            followed = live_view.follow(embedded.watch(runner), started)
        except NotFoundError:
            output.say(f"Study {study.name} was deleted.")
            return None
        except StateLostError:
            runner.wake()
            runner.wait()
            if runner.error is None:
                raise
        runner.wait()
        if runner.error is not None:
            raise SystemExit(1)  # The runner has logged it.
        risk, found = None, []
        # The result is printed even if the store has just gone away, or the study with it.
        with contextlib.suppress(NotFoundError, StateLostError, UnavailableError):
            risk = embedded.client.pruning_risk(runner.record.key)
            found = advice.gather(embedded.client, followed.study, followed.trials)
    output.say()
    if runner.unstored is not None:
        followed.study = replace(followed.study, state="interrupted")
        output.warning(f"{runner.unstored} The trials are stopped, but that is not stored yet.")
        output.say("Once that is mended, run the same command again to resume.")
        return followed
    if with_result or followed.study.state == "interrupted":
        summary.print_result(followed.study, followed.trials, risk)
    if followed.study.state == "interrupted":
        if any(a.end_time is None for trial in followed.trials for a in trial.attempts):
            stop = f"hpt stop {shlex.quote(study.name)}"
            output.say(f"\nIts trials are still training. `{stop}` would end them.")
        output.say("\nRun the same command again to resume.")
    elif with_result:
        advice.print_all(found)
    return followed


def print_events(events: Iterable["EventView"]) -> None:
    for event in events:
        if event.level != "info":
            (output.warning if event.level == "warning" else output.say)(event.message)


def _say_detached(study: str, log: Path) -> None:
    name = shlex.quote(study)
    output.say(f"\nIt runs in the background, as process {os.getpid()}.", "bold")
    output.say(f"  Follow it: hpt attach {name}")
    output.say(f"  Stop it:   hpt stop {name}")
    output.say(f"  Its log:   {log}")
