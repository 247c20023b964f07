"""`hpt logs`."""

import codecs
import sys
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import typer

from hpt_orchestrator.cli import options, output
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.terminal import safe_log


def logs(
    study: options.StudyName = None,
    trial: options.TrialNumber = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it ends.")] = False,
    attempt: options.Attempt = 0,
    raw: Annotated[bool, typer.Option("--raw", help="Keep control characters.")] = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Print what a trial printed. With no number, every trial's log in turn."""
    client = options.connect(server, db)
    name = options.choose_study(client, study)
    if trial is not None:
        _print_log(client.log(name, trial, attempt, follow), raw)
        return
    if attempt:
        raise InputError("--attempt needs a trial's number too.")
    if not follow:
        for found in client.trials(name):
            output.say(f"==> trial {found.number} <==", "bold")
            _print_log(client.log(name, found.number, 0, False), raw)
        return
    # An attempt at a time, since a paused trial may not end before its study does.
    shown: Counter[int] = Counter()
    for found in (found for update in client.watch(name) for found in update.trials):
        for one in found.attempts[shown[found.number] :]:
            shown[found.number] += 1
            again = f", attempt {one.number}" if one.number > 1 else ""
            output.say(f"==> trial {found.number}{again} <==", "bold")
            _print_log(client.log(name, found.number, one.number, True), raw)


def _print_log(pieces: Iterable[tuple[int, bytes]], raw: bool) -> None:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    shown = None
    for attempt, data in pieces:
        if raw:
            sys.stdout.buffer.write(data)
        else:
            if shown not in (None, attempt):
                output.say(f"\n--- attempt {attempt} ---", "bold")
            sys.stdout.write(safe_log(decoder.decode(data), colours=sys.stdout.isatty()))
        shown = attempt
        sys.stdout.flush()
