"""`hpt retry` and `hpt exclude`: what is done about trials whose results are wrong."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from hpt_orchestrator.api.endpoint import Listening, Tls
from hpt_orchestrator.cli import options, output, summary
from hpt_orchestrator.cli.commands.run import exit_code, run_here
from hpt_orchestrator.cli.study_flags import warm_started
from hpt_orchestrator.model import ranking
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import listing, spans, trials_named

if TYPE_CHECKING:
    from hpt_orchestrator.client.views import StudyView, TrialView

Numbers = Annotated[
    list[str] | None, typer.Argument(metavar="[TRIAL]...", help="Numbers, or ranges such as 0..9.")
]
_MOST_NUMBERS = 100_000


def retry(
    study: options.StudyName = None,
    trials: Numbers = None,
    listen: options.Listen = None,
    advertise: options.Advertise = None,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
    tls_ca: options.TlsCa = None,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Run the failed trials again, or those named from nothing, and whatever else is left."""
    from hpt_orchestrator.client import amending, connection
    from hpt_orchestrator.engine.home import Home
    from hpt_orchestrator.engine.uploads.freezing import FROZEN

    home, again = Home.find(db), _numbers(trials or [])
    client = connection.connect(home, server)
    view = client.study(options.choose_study(client, study))
    if not again and not view.trial_counts.get("failed"):
        output.say(f"Study {view.name} has no failed trials.")
        return
    mended = amending.corrected(view, output.warning)
    service = amending.service_for(view, client, home, server)
    mended = mended and warm_started(mended, home, service)
    if service is not None:
        if numbers := service.retry(view.name, again, mended):
            output.say(f"These trials will run again: {listing(numbers)}.")
        else:
            output.say("Its failed trials are excluded, or a revision left them behind.")
        if numbers and view.definition.upload_folder is not None:
            output.say(FROZEN)
        return
    options.require_posix("retry")
    listening = Listening(listen, advertise, Tls.from_files(tls_cert, tls_key, tls_ca))
    mended = mended or amending.as_stored(view)
    frozen = amending.keeps_upload(view, mended)
    followed = run_here(mended, home, listening, retry=not again, frozen=frozen, again=again)
    raise typer.Exit(exit_code(followed))


def exclude(
    study: options.StudyName = None,
    trials: Numbers = None,
    outdated: Annotated[
        bool, typer.Option("--outdated", help="Those run under other code or another command.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Count them again. With none named, all of them.")
    ] = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Leave trials out of ranking, pruning and sampling. Nothing is deleted."""
    from hpt_orchestrator.client import amending

    numbers = _numbers(trials or [])
    if not (numbers or outdated or undo):
        raise InputError("Name the trials, as in `hpt exclude STUDY 3 5..9`, or pass --outdated.")
    client = options.connect(server, db)
    view = client.study(options.choose_study(client, study))
    changed = amending.exclude(client, view, numbers, outdated, undo, output.warning)
    if not changed:
        output.say(_why_none(view, numbers, undo))
        return
    output.say(f"{'Counted again:' if undo else 'Excluded'} {trials_named(changed)}.")
    view, found = client.study(view.name), client.trials(view.name)
    if view.best is not None:
        output.say()
        summary.print_best(view, found)
    elif view.objective is not None:
        output.say("No trial that counts has succeeded, so none is best now.")
    if not undo:
        name, ranges = shlex.quote(view.name), _as_ranges(changed)
        output.say(f"\nTo run them again: hpt retry {name} {ranges}")
        output.say(f"To undo this:      hpt exclude {name} {ranges} --undo")
        if beaten := _pruned_beside(view, found, set(changed)):
            output.say(
                f"They may be why {trials_named(beaten)} {'were' if beaten[1:] else 'was'} pruned. "
                f"For another chance: hpt retry {name} {_as_ranges(beaten)}"
            )


def _why_none(view: "StudyView", numbers: list[int], undo: bool) -> str:
    if undo:
        return "None of those trials is excluded."
    if numbers:
        return "Those trials are excluded already."
    said = "Every trial that counts ran the code and the command that a new one would.\n"
    if view.definition.upload_folder is not None:
        return f"{said}An edit of the upload counts once `hpt run` or `hpt submit` has sent it."
    return (
        f"{said}Code is the scripts that the command names, and the source files that git tracks.\n"
        f"After any other fix, name the trials: hpt exclude {shlex.quote(view.name)} 3 5..9"
    )


def _pruned_beside(view: "StudyView", trials: list["TrialView"], excluded: set[int]) -> list[int]:
    """Return the trials that were pruned after one of the excluded had set a high bar."""
    order = ranking.ranked(view.objectives, view.results(trials))
    middle = ranking.losses(view.objectives, order[len(order) // 2].values) if order else None
    strong = [
        trial
        for trial in trials
        if trial.number in excluded and trial.values
        if middle is None or ranking.losses(view.objectives, trial.values) <= middle
    ]
    starts = [a.start_time for trial in strong for a in trial.attempts if a.start_time]
    pruned = (trial for trial in trials if trial.state == "pruned" and not trial.excluded)
    first = min(starts, default=None)
    return [t.number for t in pruned if first and (t.attempts[-1].end_time or 0) > first]


def _numbers(words: list[str]) -> list[int]:
    found: set[int] = set()
    for word in " ".join(words).replace(",", " ").split():
        ends = word.replace("-", "..").split("..")
        if len(ends) > 2 or not all(end.isdecimal() and len(end) < 10 for end in ends):
            raise InputError(f"{word}: a trial is a number such as 3, or a range such as 0..9.")
        numbers = range(int(ends[0]), int(ends[-1]) + 1)
        if not 0 < len(numbers) <= _MOST_NUMBERS:
            raise InputError(
                f"{word}: a range goes upwards, over at most {_MOST_NUMBERS:,} trials."
            )
        found.update(numbers)
    return sorted(found)


def _as_ranges(numbers: list[int]) -> str:
    return " ".join(spans(numbers, ".."))
