"""`hpt ui`."""

import contextlib
import gc
import secrets
import signal
import time
from typing import Annotated

import typer

from hpt_orchestrator.cli import options, output
from hpt_orchestrator.model import addresses
from hpt_orchestrator.model.callers import Caller
from hpt_orchestrator.model.errors import InputError

Hosts = Annotated[
    list[str] | None,
    typer.Option("--ui-host", metavar="NAME", help="Another name that the dashboard goes by."),
]


def ui(
    listen: options.Listen = None,
    hosts: Hosts = None,
    server: options.Server = None,
    db: options.Db = None,
) -> None:
    """Serve the dashboard, on 127.0.0.1:7423 or a free port, and print a link that signs you in."""
    from hpt_orchestrator.api.tokens import Tokens
    from hpt_orchestrator.engine.home import Home
    from hpt_orchestrator.web.access import Access
    from hpt_orchestrator.web.server import own_names, serve_dashboard
    from hpt_orchestrator.web.source import FolderSource, ServiceSource

    home = Home.find(db)
    remote = None if server is None else options.connect(server, db)
    source = FolderSource(home) if remote is None else ServiceSource(lambda _: remote)
    source.client(Caller()).studies()  # A wrong address or token is better said here.
    # A link stays in scrollback and history, so its token is good for this process only.
    own = secrets.token_urlsafe(24)

    def tokens() -> list[str]:
        if server is None and home.has_store():
            with contextlib.suppress(InputError):  # A read-only folder may have no key for us.
                return [own, Tokens.of(home).admin]
        return [own]

    access = Access(tokens, [*own_names(listen, "--listen"), *(hosts or ())])
    # Reading a large study makes many objects and no cycles. Garbage collection took a quarter of
    # the time.
    gc.set_threshold(100_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        serve_dashboard(source, access, listen, "--listen") as url,
    ):
        output.say(f"The dashboard is at {url}#token={own}")
        output.say("Whoever has that link can read, stop, retry and exclude. Ctrl-C ends it.")
        if listen and not addresses.is_loopback(listen):
            output.warning("It has no TLS. On a network that you do not trust, use ssh -L instead.")
        while True:
            time.sleep(3600)
