"""`hpt run` and `hpt retry`: the commands that run a study in this process."""

import shlex
import time
from typing import TYPE_CHECKING, Annotated

import typer

from hpt_orchestrator.api.listening import Listening, Tls
from hpt_orchestrator.cli import options, output
from hpt_orchestrator.model.errors import NotFoundError
from hpt_orchestrator.model.wording import listing

if TYPE_CHECKING:
    from hpt_orchestrator.engine.home import Home
    from hpt_orchestrator.model.study import Study

_EXIT_CODES = {"failed": 1, "interrupted": 130}


def run(
    file: options.File,
    command: options.Command = None,
    name: options.Name = None,
    backend: options.Backend = None,
    trials: options.Trials = None,
    parallel: options.Parallel = None,
    collect: options.Collect = None,
    job_dir: options.JobDir = None,
    settings: options.Settings = None,
    listen: options.Listen = None,
    advertise: options.Advertise = None,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
    tls_ca: options.TlsCa = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what the first trial would run, and stop.")
    ] = False,
    db: options.Db = None,
) -> None:
    """Run a study to its end. Run again, it resumes."""
    options.require_posix("run")
    study = options.read_study(
        file, command, name, backend, trials, parallel, collect, job_dir, settings
    )

    from hpt_orchestrator.engine.home import Home
    from hpt_orchestrator.engine.preview import preview

    if dry_run:
        output.say(preview(study, Home.find(db), advertise or listen))
    else:
        listening = Listening(listen, advertise, Tls.from_files(tls_cert, tls_key, tls_ca))
        _run_here(study, Home.find(db), listening, retry=False)


def retry(
    study: options.StudyName = None,
    listen: options.Listen = None,
    advertise: options.Advertise = None,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
    tls_ca: options.TlsCa = None,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Run a study's failed trials again, and whatever else it has left."""
    from hpt_orchestrator.client import connecting
    from hpt_orchestrator.engine.home import Home

    home = Home.find(db)
    client = connecting.connect(home, server)
    view = client.study(options.choose_study(client, study))
    if not view.trial_counts.get("failed"):
        output.say(f"Study {view.name} has no failed trials.")
    elif server or view.address or (view.served and connecting.service_address(home)):
        if not (server or view.address):
            client = connecting.connect_to_service(home, None)
        output.say(f"These trials will run again: {listing(client.retry(view.name))}.")
    else:
        from hpt_orchestrator.client.embedded import stored_study

        options.require_posix("retry")
        listening = Listening(listen, advertise, Tls.from_files(tls_cert, tls_key, tls_ca))
        _run_here(stored_study(home, view.name), home, listening, retry=True)


def _run_here(study: "Study", home: "Home", listening: Listening, retry: bool) -> None:
    from hpt_orchestrator.cli import following, summary
    from hpt_orchestrator.client.embedded import embed
    from hpt_orchestrator.service.signals import Signals

    output.never_fail()
    started = time.time()
    with embed(home, listening, only_study=study.name) as embedded:
        Signals(embedded.orchestrator)
        runner = embedded.orchestrator.submit(study, retry)
        summary.print_plan(study, runner.record.parallel)
        try:
            followed = following.follow(embedded.watch(runner), started)
        except NotFoundError:
            output.say(f"Study {study.name} was deleted.")
            return
        runner.wait()
        if runner.error is not None:
            raise typer.Exit(1)  # The runner has logged it.
    output.say()
    summary.print_result(followed.study, followed.trials)
    if followed.study.state == "interrupted":
        if any(a.end_time is None for trial in followed.trials for a in trial.attempts):
            stop = f"hpt stop {shlex.quote(study.name)}"
            output.say(f"\nIts trials are still training. `{stop}` would end them.")
        output.say("\nRun the same command again to resume.")
    raise typer.Exit(_EXIT_CODES.get(followed.study.state, 0))
