"""`hpt confirm`."""

import contextlib
import shlex
import sys
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hpt_orchestrator.api.endpoint import Listening, Tls
from hpt_orchestrator.cli import advice, options, output, summary
from hpt_orchestrator.cli.commands import run
from hpt_orchestrator.model.errors import InputError

if TYPE_CHECKING:
    from hpt_orchestrator.client.client import Client
    from hpt_orchestrator.client.confirming.plan import Plan
    from hpt_orchestrator.client.confirming.request import Request
    from hpt_orchestrator.engine.home import Home


def confirm(
    study: options.StudyName = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many of the best points.")] = 3,
    repeats: Annotated[
        list[str] | None,
        typer.Option(
            "--repeat",
            metavar="NAME=VALUES",
            help="Run each with these, as in seed=0..4. With no -p, by default five fresh seeds.",
        ),
    ] = None,
    parameters: Annotated[
        list[str] | None,
        typer.Option(
            "-p", "--parameter", metavar="NAME=VALUE", help="Give every point this: epochs=100"
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The new study's name, in place of STUDY-confirm.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the answer as JSON, and all else on stderr.")
    ] = False,
    listen: options.Listen = None,
    advertise: options.Advertise = None,
    tls_cert: options.TlsCert = None,
    tls_key: options.TlsKey = None,
    tls_ca: options.TlsCa = None,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Run the best points again, on fresh seeds or for longer, and say which to ship."""
    from hpt_orchestrator.cli import confirmation
    from hpt_orchestrator.client import connection
    from hpt_orchestrator.client.confirming.answer import answer_of
    from hpt_orchestrator.client.confirming.plan import make_plan, service_for
    from hpt_orchestrator.engine.home import Home

    request = _request(top, repeats or [], parameters or [], name)
    home = Home.find(db)
    client = connection.connect(home, server)
    plan = make_plan(client, home, server, options.choose_study(client, study), request)
    with contextlib.redirect_stdout(sys.stderr) if as_json else contextlib.nullcontext():
        confirmation.print_plan(plan)
        if plan.is_running:
            _follow(client, plan.reference, time.time())
        elif plan.is_done:
            output.say(f"Study {plan.study.name} has these runs already. --name runs them afresh.")
        elif service := service_for(plan, client, home, server):
            _submit(service, plan)
        else:
            _run(
                plan, home, Listening(listen, advertise, Tls.from_files(tls_cert, tls_key, tls_ca))
            )
    view, trials = client.study(plan.reference), client.trials(plan.reference)
    answer = answer_of(plan, view, trials, advice.reach(sys.argv[1:]))
    if as_json:
        output.print_json(asdict(answer))
    else:
        confirmation.print_answer(answer, view, trials)
    has_failed = view.state == "failed" or answer.outcome == "no_result"
    raise typer.Exit(130 if view.state == "interrupted" else int(has_failed))


def _request(top: int, repeats: list[str], parameters: list[str], name: str | None) -> "Request":
    from hpt_orchestrator.client.confirming.request import Request
    from hpt_orchestrator.formats import typed_values

    columns = [typed_values.read_repeat(text) for text in repeats]
    values: list[tuple[str, Any]] = []
    for text in parameters:
        key, form = typed_values.read_parameter(text)
        if form.keys() != {"value"}:
            raise InputError(f"-p {text}: takes one value here. For several, use --repeat.")
        values.append((key, form["value"]))
    names = [key for key, _ in (*columns, *values)]
    for key in (key for key in names if names.count(key) > 1):
        raise InputError(f"{key} is given twice with -p or --repeat. Give it once.")
    return Request(top, dict(columns), dict(values), name)


def _run(plan: "Plan", home: "Home", listening: Listening) -> None:
    options.require_posix("confirm")
    followed = run.run_here(plan.study, home, listening, with_result=False)
    if followed is None or followed.study.state == "interrupted":
        raise typer.Exit(run.exit_code(followed))


def _submit(service: "Client", plan: "Plan") -> None:
    started = time.time()
    summary.print_plan(plan.study, service.submit(plan.study, plan.archive).parallel)
    summary.print_upload(plan.study, plan.archive, "sent")
    _follow(service, plan.reference, started)


def _follow(client: "Client", name: str, since: float) -> None:
    from hpt_orchestrator.cli import live_view

    try:
        output.say(f"Study {name} is running. Ctrl-C detaches, and leaves it so.")
        live_view.follow(client.watch(name), since)
    except KeyboardInterrupt:
        stop = f"hpt stop {shlex.quote(name)}"
        output.say(f"\nDetached. The same command follows it again, and `{stop}` would end it.")
        raise typer.Exit(130) from None
    output.say()
