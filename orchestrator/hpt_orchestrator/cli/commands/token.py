"""`hpt token`."""

import os
import time
from typing import TYPE_CHECKING, Annotated

import typer

from hpt_orchestrator.cli import documents, options, output, tables
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import listing

if TYPE_CHECKING:
    from hpt_orchestrator.client.views import TokenView


def token(
    user: Annotated[
        str | None, typer.Option(metavar="NAME", help="Make a token for this user, and print it.")
    ] = None,
    namespaces: Annotated[
        list[str] | None, options.repeated("--namespace", "NAME", "It reaches only this namespace.")
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="It changes nothing.")] = False,
    expires: Annotated[
        str | None, typer.Option(metavar="AGE", help="It ends after this long, such as 90d.")
    ] = None,
    lists: Annotated[bool, typer.Option("--list", help="List users' tokens.")] = False,
    revoke: Annotated[str | None, typer.Option(metavar="ID", help="End this token.")] = None,
    as_json: options.Json = False,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Print this folder's admin token. With flags, make, list or revoke narrower ones."""
    if (user is not None) + lists + (revoke is not None) > 1:
        raise InputError("Pass only one of --user, --list and --revoke.")
    if user is None and (namespaces or read_only or expires is not None):
        raise InputError("A narrower token needs --user NAME, by which the log names its holder.")
    if as_json and not lists:
        raise InputError("--json goes with --list.")
    if user is not None:
        seconds = 0.0 if expires is None else options.age("--expires", expires)
        if expires is not None and not seconds:
            raise InputError("--expires: must be above 0. Without it, the token does not expire.")
        client = options.connect(server, db)
        secret, made, warnings = client.create_token(user, namespaces or (), read_only, seconds)
        print(secret, flush=True)
        output.on_stderr(f"It lets {user} {_rights(made)}. `hpt token --revoke {made.id}` ends it.")
        for warning in warnings:
            output.warning(warning)
    elif revoke is not None:
        ended = options.connect(server, db).revoke_token(revoke.strip())
        output.say(f"Revoked {ended.user}'s token {ended.id}.")
    elif lists:
        _print_all(options.connect(server, db).tokens(), as_json)
    else:
        from hpt_orchestrator.api.tokens import Tokens
        from hpt_orchestrator.engine.home import Home

        home = Home.find()
        if server and not (os.environ.get("HPT_ADMIN_TOKEN") or home.has_store()):
            output.warning(f"This is the token of {home.path}, where no service has run yet.")
        print(Tokens.of(home).admin)


def _rights(view: "TokenView") -> str:
    verb = "read" if view.read_only else "run, read and delete"
    return f"{verb} {f'studies in {listing(view.namespaces)}' if view.namespaces else 'any study'}"


def _moment(seconds: float | None) -> str:
    return "never" if seconds is None else time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def _print_all(views: "list[TokenView]", as_json: bool) -> None:
    if as_json:
        output.print_json([documents.token(view) for view in views])
    elif views:
        rows = ([v.id, v.user, v.state, _moment(v.expire_time), _rights(v)] for v in views)
        output.show(tables.table(["id", "user", "state", "expires", "may"], rows))
    else:
        output.say("No user has a token. `hpt token --user NAME` makes one.")
